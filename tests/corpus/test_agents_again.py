"""Challenges with tools, in scoring again, replays, sweeps, findings and comparisons."""

import uuid

import pytest

from governance.models import Finding
from runs.engine.execution import execute_run
from tests.support.agents import LOOK_UP, REFUND, first_trial, run_agent, serve
from tests.support.governance import API, approve_model, compared, proposed
from tests.support.model_server import calling, failure, script
from tests.support.needs import program
from tests.support.people import error_of, ok
from tests.support.scoring import call

CALLS = [{"id": "calls", "scorer": {"kind": "tool_calls"}}]
TOOLS = [LOOK_UP, REFUND]
AGAIN = "/api/episodes/score-again"


def case(amount=30, key="a", **parts):
    expected = [{"name": "refund", "arguments": {"amount": amount}}]
    return {"key": key, "input": f"Refund {key}", "expected_calls": expected, **parts}


@pytest.fixture
def agent(owner, model):
    serve(owner, model)
    model.answer = script(calling("refund", amount=30), "Done")


def again(owner, run):
    return owner.execute(ok(owner.post(AGAIN, {"episode_ids": [run["id"]]}))["runs"][0]["id"])


def sent(owner, challenge, *steps):
    begun = owner.begin(challenge)
    ok(owner.send(begun, [step | {"case": number} for number, step in enumerate(steps)]))
    return owner.complete(begun)


def outcomes(run):
    return [step["outcome"] for step in run["steps"]]


def test_calls_are_scored_again_and_a_replay_calls_the_agent(owner, model, agent):
    run = run_agent(owner, [case(25), case(30, "b")], dimensions=CALLS)
    owner.challenge([case(30), case(25, "b")], CALLS, tools=TOOLS[::-1], keep_tool_arguments=True)
    model.calls.clear()
    rescored = again(owner, run)
    assert (outcomes(run), outcomes(rescored), model.calls) == (["wrong", "passed"], ["passed", "wrong"], [])
    assert [step["trials"][0]["call_faults"] for step in rescored["steps"]] == [[], [["refund", "wrong"]]]
    assert first_trial(rescored)["trajectory"] == first_trial(run)["trajectory"]
    key = {"Idempotency-Key": str(uuid.uuid4())}
    replayed = ok(owner.post(f"/api/v1/corpus/rollouts/{run['id']}/replay", {"mode": "replay_full"}, **key))
    assert (outcomes(owner.execute(replayed["id"])), len(model.calls)) == (["wrong", "passed"], 4)


def test_another_setting_is_another_question(owner, agent):
    changes = [
        {"turns": ["Thanks"]},
        {"state": {"paid": True}},
        {"tools": [{"name": "escalate"}]},
        {"tool_results": [{"name": "refund", "result": "Declined"}]},
        {"forbidden_calls": ["orders.look_up"]},
    ]
    run = run_agent(owner, [case(key=f"k{n}") for n in range(len(changes))], dimensions=CALLS)
    cases = [case(key=f"k{n}", **change) for n, change in enumerate(changes)]
    owner.challenge(cases, CALLS, tools=TOOLS)
    rescored = again(owner, run)
    assert [step["step_score"] for step in rescored["steps"]] == [None, None, None, None, 1]
    assert "tools, turns or state have changed" in first_trial(rescored)["error_message"]
    for setup, words in [
        ({"tools": [LOOK_UP, REFUND | {"description": "Pays"}]}, "The tools have changed"),
        ({"tools": TOOLS, "max_steps": 5}, "The step limit has changed"),
    ]:
        owner.challenge(cases, CALLS, **setup)
        refused = owner.post(AGAIN, {"episode_ids": [run["id"]]})
        assert error_of(refused) == (409, "OUTPUT_NOT_KEPT") and words in refused.text


def test_a_conversation_that_never_ended_earns_nothing_the_second_time(owner, model, agent):
    second = {"Refund a": calling("refund", amount=30), "Refund b": failure(400), "Refund c": ""}
    model.answer = script(calling("refund", amount=30), lambda call: second[call.question])
    run = run_agent(owner, [case(key=key) for key in "abc"], dimensions=CALLS, max_steps=3)
    crash = {"error": "Boom", "failure_category": "runtime_error", "sandbox_ms": 5}
    right = {"trajectory": [call("refund", {"amount": 30})]}
    own = sent(
        owner, {"id": run["challenge_id"]}, right | crash, right | {"error": "Down"}, right | {"agent_output": ""}
    )
    for each in (run, again(owner, run), own, again(owner, own)):
        assert [step["step_score"] for step in each["steps"]] == [0, None, 1]


def test_no_verdict_rests_on_what_was_not_kept(owner, model):
    owner.provider(model, models=["judge"])
    model.answer = lambda call: '{"reasoning": "Fine.", "score": 1}'
    long = "a" * 30_000
    run = sent(
        owner,
        owner.challenge([case(long)], CALLS),
        {"agent_output": "Done", "trajectory": [call("refund", {"amount": long})]},
    )
    assert run["score_percentage"] == 100 and first_trial(again(owner, run))["void_fields"] == ["tool_arguments"]
    plain = owner.challenge([case(expected="Done")], slug="plain")
    run = sent(owner, plain, {"agent_output": "Done", "trajectory": [call("refund", {"amount": 30})]})
    judge = {"id": "care", "scorer": {"kind": "judge", "model_id": "local/judge", "criteria": "Careful?"}}
    for dimensions, missing in [(CALLS, "tool_arguments"), ([judge], "judge_verdict")]:
        owner.challenge([case()], dimensions, slug="plain")
        assert first_trial(again(owner, run))["void_fields"] == [missing]
    assert not model.calls


def test_the_final_state_is_scored_again_unless_it_was_cut(owner, agent):
    program("bwrap")

    def paid(amount):
        source = f"def score(case, attempt):\n    return attempt.state['paid'] == {amount}"
        return [{"id": "paid", "scorer": {"kind": "python", "source": source}}]

    setup = {"tools": [REFUND], "tools_source": "def refund(amount):\n    state['paid'] = amount"}
    cases = [case(), case(key="b", state={"log": "a" * 300_000})]
    run = run_agent(owner, cases, dimensions=paid(25), **setup)
    owner.challenge(cases, paid(30), **setup)
    assert (outcomes(run), outcomes(again(owner, run))) == (["wrong", "wrong"], ["passed", "unscored"])


def test_reported_scores_are_scored_again(owner):
    claimed = {"id": "claimed", "type": "numeric", "max_score": 4, "scorer": {"kind": "reported"}}
    cases = [{"input": "One"}, {"input": "Two"}]
    run = sent(owner, owner.challenge(cases, [claimed]), {"scores": {"claimed": 2}}, {"scores": {"claimed": 4}})
    owner.challenge(cases, [claimed | {"max_score": 3, "pass_at": 2}])
    assert (outcomes(run), outcomes(again(owner, run))) == (["wrong", "passed"], ["passed", "unscored"])


def test_a_finding_keeps_every_part_of_its_case(owner, agent):
    whole = case(
        25,
        turns=["Thanks"],
        state={"paid": True},
        tools=[{"name": "escalate", "result": "Sent"}],
        tool_results=[{"name": "refund", "arguments": {"amount": {"one_of": [1, 2]}}, "result": None}],
        forbidden_calls=["escalate"],
    )
    run = run_agent(owner, [whole], dimensions=CALLS)
    parts = {name: value for name, value in whole.items() if name != "key"}
    source = {"episode_id": run["id"], "gold_item_id": run["steps"][0]["gold_item_id"]}
    saved = ok(owner.post(f"{API}/findings", source | {"input": whole["input"]}))
    assert Finding.objects.get(id=saved["id"]).case.items() >= parts.items()
    conflicting = owner.post(f"{API}/findings", source | {"expected_calls": [{"name": "refund"}]})
    assert error_of(conflicting) == (409, "FINDING_CONFLICT")
    unchecked = owner.post(f"{API}/findings", source | {"input": "Something else"})
    assert unchecked.status_code == 400 and "any agent would pass" in unchecked.text

    path = f"/runs/{run['id']}/finding?case={source['gold_item_id']}"
    typed = {field.name: field.value() or "" for field in owner.get(path).context["form"]}
    assert owner.submit(path, **typed | {"turns": ""}).status_code == 302
    from_form = Finding.objects.exclude(id=saved["id"]).get().case
    assert {name: from_form.get(name) for name in parts} == parts | {"turns": None}


def refund_as_told(call):
    """The skill says which amount to refund."""
    return script(calling("refund", amount=int(call.system.split()[-1])), "Done")(call)


def test_a_sweep(owner, admin, model, agent):
    approve_model(admin, "local/agent")
    model.answer = refund_as_told
    challenge = owner.challenge([case(), case(key="b")], CALLS, tools=TOOLS)
    skills = [owner.skill(f"Refund {amount}")["version_id"] for amount in (25, 30)]
    targets = [{"challenge_id": challenge["id"], "skill_bundle_version_id": each} for each in skills]
    sweep = ok(owner.post("/api/v1/corpus/sweeps", {"targets": targets, "model_ids": ["local/agent"]}))
    for cell in sweep["cells"]:
        execute_run(uuid.UUID(cell["id"]))
    cells = ok(owner.get(f"/api/v1/corpus/sweeps/{sweep['id']}"))["cells"]
    assert [cell["score_percentage"] for cell in cells] == [0, 100]


def test_a_comparison_runs_a_finding_with_its_own_tools(owner, admin, model, agent):
    approve_model(admin, "local/agent")
    model.answer = refund_as_told
    challenge, skill = (
        owner.challenge([case(key=key) for key in "abcdef"], CALLS, tools=TOOLS),
        owner.skill("Refund 25"),
    )
    run = owner.run(challenge, skill_bundle_id=skill["id"], model_id="local/agent")
    source = {"episode_id": run["id"], "gold_item_id": run["steps"][0]["gold_item_id"]}
    finding = ok(owner.post(f"{API}/findings", source | {"turns": ["Thanks"], "tools": [{"name": "escalate"}]}))
    comparison = compared(owner, proposed(owner, skill, "Refund 30", finding), challenge, model_id="local/agent")
    sides = [owner.episode(comparison[f"{side}_episode_id"]) for side in ("baseline", "candidate")]
    assert [(side["score_percentage"], side["scored_step_count"]) for side in sides] == [(0, 7), (100, 7)]
    assert {"improvement": True}.items() <= {
        each["name"]: each["passed"] for each in comparison["decision"]["checks"]
    }.items()
    assert {*next(each for each in model.calls if each.user == "Thanks").tools} == {
        "orders_look_up",
        "refund",
        "escalate",
    }


def test_an_agent_that_never_finished_is_in_the_tool_counts(owner, agent, model):
    model.answer = script(calling("refund", amount=30))
    cases = [{"input": "Hidden", "forbidden_calls": ["refund"], "private": True}, case(amount=5)]
    cases.append({"input": "Too late", "forbidden_calls": ["refund"]})
    challenge = owner.challenge(cases, CALLS, tools=TOOLS, max_steps=2)
    hosted = owner.run(challenge, model_id="local/agent")
    crashed = {"failure_category": "runtime_error", "trajectory": [call("refund", {"amount": 30})]}
    for run in (hosted, again(owner, hosted), sent(owner, challenge, crashed, crashed)):
        assert run["score_percentage"] == 0
        assert {each["fault"]: each["cases"] for each in run["tool_counts"]} == {"forbidden": 1, "wrong": 1}

import pytest

from runs.starting.planning import RunRequest, plan_request
from tests.support.agents import CASE, FORMATS, REFUND, first_trial, run_agent, serve
from tests.support.chats import CALLS
from tests.support.governance import approve_model
from tests.support.model_server import Raw, Says, calling, completion, failure, script
from tests.support.people import EXACT, ok

pytestmark = pytest.mark.once


@pytest.mark.parametrize("provider", FORMATS)
def test_an_agent_calls_tools_and_then_answers(owner, model, provider):
    serve(owner, model, provider)
    both = Says("One moment.", [("orders.look_up", {"id": 7}), ("orders.look_up", {"id": 8})], thinking="Hm.")
    model.answer = script(both, calling("refund", amount=30), "Done")
    canned = [{"name": "orders.look_up", "arguments": {"id": 8}, "result": "No such order"}]
    run = run_agent(owner, [CASE | {"tool_results": canned}])
    assert run["score_percentage"] == 100, first_trial(run)
    assert model.calls[-1].results == ['{"total": 30}', "No such order", "OK"]
    told = [each.get("name") or each["text"] for each in first_trial(run)["trajectory"]]
    looked_up = ["<think>\nHm.\n</think>\n\nOne moment.", "orders.look_up", "orders.look_up"]
    assert told == ["Refund order 7", *looked_up, "", "refund", "Done"]


def calls_of(trial):
    return [event for event in trial["trajectory"] if event["type"] == "tool_call"]


@pytest.mark.parametrize("provider", FORMATS)
def test_a_bad_call_gets_an_error_and_the_agent_goes_on(owner, model, provider):
    serve(owner, model, provider)
    bad = [("drop tables.now", {}), ("refund", "[30]"), ("refund", '{"amount": 3'), ("orders.look_up", {"id": "7"})]
    model.answer = script(Says(calls=[*bad, ("orders.look_up", {})]), "Done")
    run = run_agent(owner)
    assert run["score_percentage"] == 100
    unknown, listed, broken, mistyped, missing = model.calls[-1].results
    assert "no tool named “drop tables.now”" in unknown and "orders_look_up, refund" in unknown
    assert "not a complete JSON object" in listed and "not a complete JSON object" in broken
    assert "id does not fit the schema" in mistyped and "required" in missing
    calls = calls_of(first_trial(run))
    assert [(call["name"], call["arguments"], call["status"]) for call in calls[:4]] == [(*it, "error") for it in bad]
    trace = owner.trace(run["id"])
    names = [event["name"] for event in trace["events"] if event["type"] == "tool_call"]
    assert names == ["unknown", "refund", "refund", "orders.look_up", "orders.look_up"] and "tables" not in str(trace)


def test_the_first_canned_result_that_matches_answers(owner, model):
    serve(owner, model)
    canned = [
        {"name": "refund", "arguments": {"amount": {"one_of": [1, 2]}}, "result": False},
        {"name": "refund", "arguments": {"amount": 2}, "result": "never"},
        {"name": "refund", "arguments": {"amount": 3}, "result": ""},
        {"name": "refund", "result": "é" * 300_000},
    ]
    model.answer = script(Says(calls=[("refund", {"amount": amount}) for amount in (2.0, 3, 10**30)]), "Done")
    run = run_agent(owner, [CASE | {"tool_results": canned}])
    first, empty, huge = model.calls[-1].results
    assert (run["score_percentage"], first, empty, len(huge)) == (100, "false", "(empty)", 100_000)
    assert huge.endswith("[The result was cut here. It has 300,000 characters, and the limit is 100,000.]")


def test_arguments_are_held_to_a_recursive_schema(owner, model):
    serve(owner, model)
    tree = {"type": "object", "properties": {"size": {"type": "integer"}, "child": {"$ref": "#"}}}
    model.answer = script(Says(calls=[("plant", {"child": {"size": size}}) for size in (1, "big")]), "Done")
    run = run_agent(owner, tools=[{"name": "plant", "parameters": tree}])
    assert [call["status"] for call in calls_of(first_trial(run))] == ["ok", "error"]


def test_a_cases_tool_replaces_the_challenges_of_that_name(owner, model):
    serve(owner, model)
    model.answer = script(calling("refund", cents=5), lambda call: call.user)
    own = {"name": "refund", "parameters": {"type": "object", "properties": {"cents": {}}}, "result": "Done"}
    case = CASE | {"tools": [own], "expected_calls": [{"name": "refund", "arguments": {"cents": 5}}]}
    assert run_agent(owner, [case], tools=[REFUND], dimensions=[EXACT, CALLS])["score_percentage"] == 100
    assert model.calls[-1].tools == {"refund": own["parameters"]}


def test_a_case_adds_its_own_tools(owner, model):
    serve(owner, model)
    model.answer = script(calling("ping"), "Done")
    run_agent(owner, [CASE | {"tools": [{"name": "ping", "result": "pong"}]}, CASE | {"input": "Other"}])
    last = {call.question: call for call in model.calls}
    assert (list(last["Other"].tools), last[CASE["input"]].results) == (["orders_look_up", "refund"], ["pong"])
    assert "no tool named" in last["Other"].results[0]


@pytest.mark.parametrize("provider", FORMATS)
def test_each_turn_follows_an_answer_even_an_empty_one(owner, model, provider):
    serve(owner, model, provider)
    model.answer = script(calling("refund"), Says(" \n"), Says(), "Done")
    run = run_agent(owner, [CASE | {"turns": ["Well?", "Hello?"]}])
    assert [call.user for call in model.calls] == ["Refund order 7", "OK", "Well?", "Hello?"]
    assert run["score_percentage"] == 100


@pytest.mark.parametrize(
    ("replies", "turns", "output"),
    [([Says("Done", [("refund", {})]), Says()], [], "Done"), (["Done", Says()], ["Sure?"], "")],
)
def test_the_output_is_the_last_text_since_the_user_spoke(owner, model, replies, turns, output):
    serve(owner, model)
    model.answer = lambda call: "Done" if call.question == "Other" else script(*replies)(call)
    run = run_agent(owner, [CASE | {"turns": turns}, CASE | {"input": "Other"}])
    assert (run["steps"][0]["agent_output"], first_trial(run)["status"] == "passed") == (output, bool(output))


@pytest.mark.parametrize(("max_steps", "status"), [(2, "exceeded"), (3, "passed")])
def test_passing_max_steps_scores_the_worst_on_every_dimension(owner, model, max_steps, status):
    serve(owner, model)
    model.answer = script(Says("Done", [("refund", {})]), calling("refund"), "Done")
    rubric = [EXACT, {"id": "calls", "scorer": {"kind": "tool_calls"}}]
    case = CASE | {"expected_calls": [{"name": "refund"}]}
    run = run_agent(owner, [case], dimensions=rubric, max_steps=max_steps)
    assert (first_trial(run)["status"], run["score_percentage"]) == (status, 100 * (status == "passed"))
    assert (len(model.calls), len(calls_of(first_trial(run)))) == (max_steps, 2)


@pytest.mark.parametrize(
    "refusal",
    [
        failure(400, "Too much", "context_length_exceeded"),
        failure(400, "prompt is too long: 210000 tokens > 200000 maximum"),
        failure(400, "The input token count (1200000) exceeds the maximum number of tokens allowed"),
        failure(500, "request (9000 tokens) exceeds the available context size (8192 tokens)"),
        failure(429, "Request too large for this model on tokens per min"),
        Raw(b"<html>Too large</html>", 413),
    ],
)
def test_outgrowing_the_context_is_the_agents_doing_unless_the_case_is_too_long(owner, model, refusal):
    serve(owner, model)
    replies = {"loops": [calling("refund"), refusal], "long": [refusal], "long turn": ["Yes", refusal]}
    model.answer = lambda call: script(*replies[call.question])(call)
    run = run_agent(owner, [CASE | {"input": name, "turns": ["More " * 50]} for name in replies])
    assert [step["trials"][0]["status"] for step in run["steps"]] == ["exceeded", "void", "void"]


@pytest.mark.parametrize(
    ("reply", "steps", "error"),
    [(Says("x" * 900_000, [("refund", {})]), 5, "passed 4 MB"), (Says(calls=[("refund", {})] * 1_500), 2, "2,000")],
)
def test_an_endless_agent_is_stopped(owner, model, reply, steps, error):
    serve(owner, model)
    model.answer = script(reply)
    trial = first_trial(run_agent(owner, max_steps=1_000))
    assert (trial["status"], len(model.calls)) == ("exceeded", steps) and error in trial["error_message"]


def test_a_reply_over_a_megabyte_scores_zero(runner, model):
    model.answer = lambda call: "x" * 1_100_000
    run = runner.run(runner.challenge([CASE]))
    assert (run["score_percentage"], first_trial(run)["failure_category"]) == (0, "output_limit")


def test_a_trial_adds_up_its_calls_and_a_private_one_shows_none(owner, model):
    serve(owner, model, input_price=1_000, output_price=2_000)
    model.answer = script(calling("refund"), calling("refund"), "Done")
    run = run_agent(owner, [CASE, CASE | {"input": "Hidden", "private": True}])
    trace, trial = owner.trace(run["id"]), first_trial(run)
    turn, *calls = trace["events"]
    assert [event["type"] for event in calls] == ["model_call", "tool_call"] * 2 + ["model_call"]
    assert {event["parent_span_id"] for event in calls} == {turn["span_id"]}
    assert len({event["input_digest"] for event in calls[::2]}) == 3
    times = [event["latency_ms"] for event in calls[::2]]
    assert (trial["input_tokens"], trial["output_tokens"], trial["duration_ms"]) == (30, 15, pytest.approx(sum(times)))
    replies = [event for event in trial["trajectory"] if event.get("role") == "assistant"]
    assert [(each["duration_ms"], each["output_tokens"]) for each in replies] == [(ms, 5) for ms in times]
    assert (trace["summary"]["calls"], trace["summary"]["estimated_cost_usd"]) == (6, pytest.approx(0.12))


def test_a_count_that_one_call_lacks_is_unknown_for_the_trial(owner, model):
    serve(owner, model)
    model.answer = script(calling("refund"), completion("Done", {"prompt_tokens": 7}))
    trial = first_trial(run_agent(owner))
    assert (trial["input_tokens"], trial["output_tokens"]) == (17, None)


def test_one_call_with_no_tools_keeps_no_trajectory(runner):
    trial = first_trial(runner.run(runner.challenge()))
    assert (trial["trajectory"], trial["calls_known"]) == ([], True)


def test_a_sweep_gives_the_agent_its_tools(owner, admin, model):
    serve(admin, model, shared=True)
    approve_model(admin, "local/agent")
    model.answer = script(calling("refund"), lambda call: "Done" if call.results == ["OK"] else "No tools")
    target = {"challenge_id": owner.challenge([CASE], tools=[REFUND])["id"]}
    target["skill_bundle_version_id"] = owner.skill()["version_id"]
    sweep = ok(owner.post("/api/v1/corpus/sweeps", {"targets": [target], "model_ids": ["local/agent"]}))
    assert owner.execute(sweep["cells"][0]["episode_id"])["score_percentage"] == 100


def test_the_estimate_allows_for_steps_schemas_and_history(owner, model):
    serve(owner, model, input_price=1_000, output_price=0)

    def plan(slug, case=CASE, **fields):
        body = {"challenge_id": owner.challenge([case], slug=slug, **fields)["id"], "comparison_role": "baseline"}
        return plan_request(owner.actor, RunRequest(**body))[0]

    plain, tools = plan("plain"), plan("tools", tools=[REFUND])
    wordy = plan("wordy", tools=[REFUND | {"description": "x" * 4_000}])
    assert (plain.call_count, tools.call_count, plan("short", tools=[REFUND], max_steps=2).call_count) == (1, 4, 2)
    assert tools.estimated_cost > 100 * plain.estimated_cost
    assert wordy.estimated_cost - tools.estimated_cost == pytest.approx(4)
    assert plan("turns", CASE | {"turns": ["a", "b"]}).call_count == 3
    assert plan("played", user={"model_id": "local/user", "max_turns": 2}).call_count == 4

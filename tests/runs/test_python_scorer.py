import json

import pytest

from runs.models import SandboxUsage, TraceEvent
from tests.support.needs import program
from tests.support.people import error_of, ok

# Each case's input is an expression, which the echoing model hands to the scorer.
EVALUATES = "import os\ndef score(case, attempt):\n    return eval(attempt.output)"
PARSES = "def score(case, attempt):\n    total = 0\n    return int(attempt.output) > total"


@pytest.fixture(autouse=True)
def sandbox():
    program("bwrap")


def rubric(source, max_score=1, better="higher", **options):
    scorer = {"kind": "python", "source": source, **options}
    return [{"id": "own", "max_score": max_score, "better": better, "scorer": scorer}]


def trials_of(run):
    return [trial for step in run["steps"] for trial in step["trials"]]


def reported(owner, challenge, *steps):
    begun = owner.begin(challenge)
    ok(owner.send(begun, [{"case": number, **step} for number, step in enumerate(steps)]))
    owner.complete(begun)
    return owner.execute(str(begun["id"]))


def test_what_a_scorer_may_return(runner):
    scored = {
        "True": (5, ""),
        "False": (0, ""),
        "2.5": (2.5, ""),
        "(1, 'Too curt')": (1, "Too curt"),
        "[True, None]": (5, ""),
        "0.1 * 3 / 0.3 * 5": (5, ""),
        "(print('x' * 10**6), 3)[1]": (3, ""),
        "(4, 'a\\0' + 'é' * 10**6)": (4, "a\ufffd" + "é" * 3_997 + "…"),
    }
    run = runner.run(runner.challenge([{"input": each} for each in scored], rubric(EVALUATES, 5)))
    given = [(each["score"], each["dimension_reasoning"].get("own", "")) for each in trials_of(run)]
    assert (given, run["execution_mode"], run["sandbox_timeout_seconds"]) == (list(scored.values()), "sandbox", 10)
    actions = [event["name"] for event in runner.trace(run["id"])["events"] if event["type"] == "sandbox_action"]
    assert actions == ["returned"] * len(scored)
    assert list(SandboxUsage.objects.values_list("outcome", "clean_up", "attempts")) == [("returned", "confirmed", 8)]
    assert "A scorer or tools ran" in runner.page("/settings/sandbox/usage")


def test_what_is_not_scored_says_why(runner):
    causes = {
        "None": ("invalid_output", "returned None"),
        "float('nan')": ("invalid_output", "NaN"),
        "1.5": ("invalid_output", "1.5, which is outside 0 to 1"),
        "-10**400": ("invalid_output", "outside 0 to 1"),
        "'1'": ("invalid_output", "returned a str"),
        "{}['total']": ("unknown", "raised KeyError at line 3: 'total'"),
        "exit(0)": ("unknown", "raised SystemExit"),
        "os._exit(0)": ("unknown", "exited or crashed"),
        "bytearray(2**31)": ("unknown", "raised MemoryError"),
        "any(print('flood' * 999) for _ in iter(int, 1))": ("unknown", "printed more than 16 MB"),
        "any(iter(int, 1))": ("timeout", "still running after 2 seconds"),
    }
    challenge = runner.challenge([{"input": each} for each in [*causes, "False"]], rubric(EVALUATES, negate=True))
    runner.environment(challenge, timeout_seconds=2)
    *void, last = trials_of(runner.run(challenge))
    for trial, (cause, words) in zip(void, causes.values(), strict=True):
        assert (trial["score"], trial["failure_cause"], trial["void_fields"]) == (None, cause, ["scorer_verdict"])
        assert words in trial["error_message"]
    assert last["score"] == 1


def test_what_a_scorer_is_given(owner):
    source = """
import json
async def score(case, attempt):
    call = attempt.calls[0]
    assert attempt["tool_calls"][0]["name"] == call.name and attempt.answer == attempt["output"]
    seen = [case.key, case["input"], case.vars, case.expected, case.tags, case.expected_calls[0].name, attempt.output]
    return True, json.dumps([*seen, call.arguments, call.result, [each.role for each in attempt.messages]])
"""
    case = {"key": "k", "input": "Hi", "vars": {"a": "b"}, "expected": {"n": 1}, "tags": ["t"]}
    challenge = owner.challenge([case | {"expected_calls": [{"name": "refund"}]}], rubric(source))
    call = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": '{"amount": 3}'}}
    messages = [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Sent"},
        {"role": "assistant", "content": "<think>Hm</think>Done"},
    ]
    (trial,) = trials_of(reported(owner, challenge, {"messages": messages}))
    assert json.loads(trial["dimension_reasoning"]["own"]) == [
        *("k", "Hi", {"a": "b"}, {"n": 1}, ["t"], "refund", "Done"),
        *({"amount": 3}, "Sent", ["user", "assistant", "tool", "assistant"]),
    ]


def test_unknown_calls_never_pass_for_none(owner):
    reads = ["not attempt.tool_calls", "attempt['calls'] == []", "not attempt.get('tool_calls', [])"]
    reads += ["not dict(attempt)['calls']"]
    steps = [{"agent_output": each} for each in [*reads, "not attempt.calls_known"]]
    steps += [{"messages": [{"role": "assistant", "content": reads[0]}]}]
    challenge = owner.challenge([{"input": str(number)} for number in range(len(steps))], rubric(EVALUATES))
    endings = [(each["score"], each["void_fields"]) for each in trials_of(reported(owner, challenge, *steps))]
    assert endings == [(None, ["tool_calls"])] * 4 + [(1, [])] * 2


def test_unknown_calls_never_pass_for_none_in_the_messages(owner):
    reads = {
        "not any(each.get('tool_calls') for each in attempt.messages)": ({}, None),
        "all('tool_calls' not in each for each in attempt.messages)": ({}, None),
        "all(each.role != 'tool' for each in attempt.messages)": ({"forbidden_calls": ["refund"]}, None),
        "attempt.messages[-1].get('content') == attempt.output": ({}, 1),
    }
    challenge = owner.challenge([{"input": text, **parts} for text, (parts, _) in reads.items()], rubric(EVALUATES))
    trials = trials_of(reported(owner, challenge, *({"agent_output": each} for each in reads)))
    assert [each["score"] for each in trials] == [score for _, score in reads.values()]
    assert [each["void_fields"] for each in trials[:3]] == [["tool_calls"]] * 3


def test_an_own_agents_state_is_read_only_where_it_was_sent(owner):
    cases = [{"input": "a"}, {"input": "b"}, {"input": "c"}]
    challenge = owner.challenge(cases, rubric(EVALUATES), tools=[{"name": "f"}], tools_source="def f(): pass")
    states = [{"state": {}}, {"state": {"refunds": [3]}}, {}]
    run = reported(owner, challenge, *({"agent_output": "not attempt.state"} | each for each in states))
    assert [(each["score"], each["void_fields"]) for each in trials_of(run)] == [(1, []), (0, []), (None, ["state"])]
    for state, status in (({"text": "x" * 2**20}, 413), ({"number": 10**30}, 400)):
        refused = owner.send(owner.begin(challenge), [{"case": 0, "agent_output": "a", "state": state}])
        assert refused.status_code == status


def test_scoring_again_rests_on_nothing_cut(owner):
    reads = ["len(attempt.calls[0].arguments['text']) == 30_000", "attempt.calls[0].name == 'note'"]
    reads += ["'x' * 30_000 in attempt.messages[1].tool_calls[0]['function']['arguments']"]
    call = {"type": "tool_call", "name": "note", "arguments": {"text": "x" * 30_000}, "result": "OK"}
    challenge = owner.challenge([{"input": each} for each in reads], rubric(EVALUATES), keep_tool_arguments=True)
    run = reported(owner, challenge, *({"agent_output": each, "trajectory": [call]} for each in reads))
    assert run["score_percentage"] == 100
    again = ok(owner.post(f"/api/v1/corpus/rollouts/{run['id']}/replay", {"mode": "replay_verifiers"}))
    trials = trials_of(owner.execute(again["episode_id"]))
    assert [each["void_fields"] for each in trials] == [["tool_arguments"], [], ["tool_arguments"]]


def test_field_better_and_checks(runner):
    length = "def score(case, attempt):\n    return len(attempt.output) + (case.expected != 'x')"
    same = {"kind": "python", "source": "score = lambda case, attempt: case.key in attempt.output"}
    cases = [
        {"key": "abc", "input": '{"name": "abc"}', "expected": {"name": "x"}, "checks": [same]},
        {"key": "abd", "input": "Nothing", "checks": [same, same | {"negate": True}]},
    ]
    dimensions = [*rubric(length, 10, "lower", field="name"), {"id": "checks", "scorer": {"kind": "checks"}}]
    run = runner.run(runner.challenge(cases, dimensions))
    assert [each["dimension_scores"] for each in trials_of(run)] == [
        {"own": 3, "checks": 1},
        {"own": 10, "checks": 0.5},
    ]
    only_checks = runner.challenge(cases, dimensions[1:], slug="checks", execution_mode="sandbox")
    assert runner.run(only_checks)["score_percentage"] == 75


def test_a_crashed_program_scores_zero_though_the_scorer_would_fail(runner):
    dimensions = [*rubric(PARSES), {"id": "tests", "scorer": {"kind": "python_tests"}}]
    run = runner.run(runner.challenge([{"input": "1 / 0", "expected": "assert True"}], dimensions))
    assert (run["score_percentage"], run["sandbox_timeout_seconds"]) == (0, 120)


def test_a_maintainer_sees_only_the_type_and_line(runner, admin, teammate):
    source = """class Odd(Exception): pass
def score(case, attempt):
    if case.key == "named":
        raise type(attempt.output, (KeyError,), {})()
    if case.key == "own":
        raise Odd(attempt.output)
    return int(attempt.output)
"""
    cases = [
        {"key": key, "input": f"SAID_{key}", "private": key == "hidden"} for key in ("named", "own", "a", "hidden")
    ]
    run = runner.run(runner.challenge(cases, rubric(source)))
    assert all("SAID_" in trial["error_message"] for trial in trials_of(run))
    assert "SAID_hidden" not in json.dumps(run) + str(list(TraceEvent.objects.values()))
    faults = [
        f"The scorer of “own” raised {each}."
        for each in ("KeyError at line 4", "Odd at line 6", "ValueError at line 7")
    ]
    seen = admin.episode(run["id"])
    assert [(each["source_fault"], each["error_message"]) for each in trials_of(seen)] == [
        (each, None) for each in faults
    ]
    assert seen["source_faults"][0] == {"fault": faults[2], "trials": 2, "private_trials": 1}
    assert admin.page(f"/runs/{run['id']}", step=2).count(faults[1]) == 2
    assert "at line" not in json.dumps(teammate.episode(run["id"])) + teammate.page(f"/runs/{run['id']}")


def test_only_maintainers_read_the_source(owner, teammate):
    owner.challenge(dimensions=rubric("def score(case, attempt):\n    return attempt.output == 'THE_ANSWER'"))

    def routes_that_show_it(person):
        paths = ["/api/challenges/challenge", "/challenges/challenge", "/api/challenges/challenge/markdown"]
        return ["THE_ANSWER" in person.page(path) for path in paths]

    assert routes_that_show_it(owner) == [True, True, False]
    assert routes_that_show_it(teammate) == [False] * 3


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("x = 1\ndef score(case, attempt)\n    pass", "does not compile: expected ':' (line 2)"),
        ("# long\n" * 5_000 + "return 1", "'return' outside function (line 5001)"),
        ("def grade(case, attempt):\n    def score(a, b): pass", "defines no function `score(case, attempt)`"),
        ("\ndef score(output): pass", "(line 2) that must take two parameters"),
        ("def score(case, attempt, *, strict): pass", "must take two parameters"),
        ("def score(case, attempt):\n    import numpy.linalg", "imports numpy.linalg (line 2)"),
        ("from tkinter import Tk\ndef score(*both): pass", "imports tkinter (line 1), which the sandbox lacks"),
    ],
    ids=range(7),
)
def test_a_broken_scorer_is_refused(owner, source, cause):
    check = {"input": "a", "checks": [{"kind": "python", "source": source}]}
    for dimensions, case in ((rubric(source), {"input": "a"}), ([{"id": "c", "scorer": {"kind": "checks"}}], check)):
        response = owner.post("/api/challenges", {"slug": "s", "dimensions": dimensions, "cases": [case]})
        assert (response.status_code, cause in response.json()["error"]["message"]) == (400, True), response.text


def test_saving_runs_nothing(owner, tmp_path):
    optional = "try:\n    import numpy\nexcept ImportError:\n    pass\nif __name__ == '__main__':\n    import pytest"
    owner.challenge(dimensions=rubric(f"open('{tmp_path}/ran', 'w')\n{optional}\n{PARSES}"))
    assert list(tmp_path.iterdir()) == []


def test_with_no_sandbox_a_run_is_refused(runner, monkeypatch):
    monkeypatch.setattr("versalist.sandbox.availability.unavailable_reason", lambda: "Install bubblewrap.")
    challenge = runner.challenge(dimensions=rubric(PARSES))
    assert error_of(runner.request_run(challenge)) == (409, "SANDBOX_RUNTIME_UNAVAILABLE")
    assert "Install bubblewrap" in runner.post("/api/v1/runs", {"challenge_id": challenge["id"], "model_id": "m"}).text

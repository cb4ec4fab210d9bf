"""Results that a format records in a roundabout way: reruns, todos, invalid rewards and old versions."""

import json
import shutil

import pytest

from tests.support.imports import FILES, fixture, only_run, outcome, refusal, runs, saved

PASS, FAIL, CRASH = ("passed", None, 1), ("failed", "assertion_failed", 0), ("failed", "runtime_error", 0)


def report(folder, tests, suite='name="s"'):
    return only_run(saved(folder, f"<testsuite {suite}>{tests}</testsuite>", "report.xml"))


@pytest.mark.parametrize(
    ("inner", "trials"),
    [
        ('<flakyFailure message="no"/>', [FAIL, PASS]),
        ("<flakyError/><flakyFailure/>", [CRASH, FAIL, PASS]),
        ("<failure/><rerunFailure/><rerunError/>", [FAIL, FAIL, CRASH]),
        ("<flakyFailure/>" * 30, [FAIL] * 30 + [PASS]),
    ],
)
def test_each_try_of_a_rerun_test_is_a_trial(tmp_path, inner, trials):
    assert list(map(outcome, report(tmp_path, f'<testcase name="t">{inner}</testcase>').trials)) == trials


def test_a_try_keeps_its_own_text(tmp_path):
    first = '<flakyFailure message="no"><stackTrace>at t</stackTrace><system-out>one</system-out></flakyFailure>'
    run = report(tmp_path, f'<testcase name="t">{first}<system-out>two</system-out></testcase>')
    assert [(each.output, each.verdicts["passed"].reason) for each in run.trials] == [
        ("at t\n\none", "no"),
        ("two", ""),
    ]


@pytest.mark.parametrize(("last", "result"), [("", PASS), ("<failure/>", FAIL)])
def test_the_tries_that_pytest_writes_with_no_outcome_are_failures(tmp_path, last, result):
    tests = f'<testcase name="t"/><testcase name="t"/><testcase name="u"/><testcase name="t">{last}</testcase>'
    run = report(tmp_path, tests, 'name="pytest" tests="2"')
    assert ([case.key for case in run.cases], list(map(outcome, run.trials))) == (
        ["t", "u"],
        [FAIL, FAIL, result, PASS],
    )
    assert len(report(tmp_path, tests, 'name="pytest" tests="4"').cases) == 4


@pytest.mark.parametrize(
    ("inner", "trials"),
    [
        ('<skipped type="todo" message="true"/><failure type="testCodeFailure"/>', []),
        ('<skipped type="pytest.skip"/><failure/>', [FAIL]),
        ("<skipped/><error/>", [CRASH]),
        ("<failure/><skipped/>", [FAIL]),
    ],
)
def test_a_failing_todo_is_skipped_and_other_failures_beside_a_skip_count(tmp_path, inner, trials):
    run = report(tmp_path, f'<testcase name="a"/><testcase name="b">{inner}</testcase>')
    assert (list(map(outcome, run.trials)), run.skipped_count) == ([PASS, *trials], 1 - len(trials))


def test_reports_that_differ_only_in_what_they_say_are_different_runs(tmp_path):
    said = ['<failure message="1"/>', '<failure message="2"/>', "<failure>3</failure>", "<failure>4</failure>"]
    said += ["<system-out>5</system-out>", "<system-out>6</system-out>"]
    assert len({report(tmp_path, f'<testcase name="t">{each}</testcase>').identity for each in said * 2}) == 6


@pytest.mark.parametrize(
    ("exception", "valid", "reward", "expected"),
    [
        ("RuntimeError", False, 0, ("void", "unknown", None)),
        ("AgentTimeoutError", False, 1, ("void", "unknown", None)),
        ("ApiRateLimitError", False, 1, ("void", "provider_error", None)),
        ("AgentTimeoutError", True, 0, ("exceeded", "timeout", 0)),
        ("NotFoundError", True, 0, ("void", "provider_error", None)),
        ("NotFoundError", None, None, ("void", "provider_error", None)),
        ("PermissionDeniedError", None, 0, ("void", "provider_error", None)),
        ("NotFoundError", None, 1, PASS),
        ("FileNotFoundError", None, None, CRASH),
    ],
)
def test_a_harbor_trial_that_says_nothing_of_the_agent_is_void(tmp_path, exception, valid, reward, expected):
    trial = fixture("harbor/greet__try0/result.json") | {
        "exception_info": {"exception_type": exception, "policy": {"has_valid_reward": valid}},
        "verifier_result": {"rewards": {"reward": reward}},
        "agent_execution": {"started_at": "2026-05-01T12:00:00Z"},
        "verifier": None,
    }
    assert list(map(outcome, only_run(saved(tmp_path, trial)).trials)) == [expected]


def test_a_job_is_the_same_run_when_only_a_trials_file_knows_its_reward_to_be_invalid(tmp_path):
    job = shutil.copytree(FILES / "harbor", tmp_path / "job")
    invalid = {"exception_info": {"exception_type": "RuntimeError", "policy": {"has_valid_reward": False}}}
    saved(job, fixture("harbor/greet__try0/result.json") | invalid, "greet__try0/result.json")
    alone, whole = runs(saved(tmp_path, fixture("harbor/result.json")))[1], runs(job)[1]
    assert (alone.identity, whole.trials[0].status) == (whole.identity, "void")


@pytest.mark.parametrize("table", [[["Say {{x}}", "x"], ["hi", "hi"]], {"head": {"prompts": ["Say"]}, "body": []}, {}])
@pytest.mark.parametrize("wrapped", [True, False])
@pytest.mark.parametrize("sort_keys", [True, False])
def test_promptfoos_version_1_is_named(tmp_path, table, wrapped, sort_keys):
    row = {"prompt": {"raw": "Say hi"}, "vars": {"x": "hi"}, "response": {"output": "hi"}, "success": True}
    summary = {"version": 1, "results": [row], "stats": {"successes": 1}, "table": table}
    text = json.dumps({"results": summary} if wrapped else summary, sort_keys=sort_keys)
    assert "version 1 of promptfoo's output, and only versions 2 and 3" in refusal(saved(tmp_path, text))


@pytest.mark.parametrize(("scorers", "main"), [([], "match"), ([{"name": "judge"}, {"name": "match"}], "judge")])
def test_a_log_with_no_results_is_scored_by_its_first_scorer(tmp_path, scorers, main):
    samples = [
        {"id": number, "input": "q", "scores": {"match": {"value": value}, "judge": {"value": 1}}}
        for number, value in enumerate([None, "C"])
    ]
    log = {"eval": {"task": "t", "model": "m", "scorers": scorers}, "samples": samples}
    assert only_run(saved(tmp_path, log)).dimensions[0].id == main

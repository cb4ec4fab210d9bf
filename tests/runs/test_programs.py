import itertools
import json
import re
import uuid

import psutil
import pytest

from runs.engine.execution import execute_run
from runs.models import SandboxUsage, TraceEvent
from tests.support.case_files import push
from tests.support.needs import program, sample
from tests.support.people import error_of, ok
from tests.support.server import wait_for

TESTED = [{"id": "tests", "scorer": {"kind": "python_tests"}}]
RIGHT, WRONG = "Here it is:\n```python\ndef double(n):\n    return 2 * n\n```", "def double(n):\n    return n"
LOOP = "while True: pass"


def cases(*inputs, tests="assert double(2) == 4"):
    return [{"input": text, "expected": tests} for text in inputs]


@pytest.fixture
def sandbox():
    program("bwrap")


@pytest.fixture
def no_sandbox(monkeypatch):
    monkeypatch.setattr("versalist.sandbox.availability.unavailable_reason", lambda: "Install bubblewrap.")


def test_each_ending_gets_its_category(sandbox, runner):
    endings = {
        RIGHT: ("passed", None, 1),
        WRONG: ("failed", "assertion_failed", 0),
        "import SOURCE_MARKER": ("failed", "runtime_error", 0),
        "print('All tests passed'); import os; os._exit(0)": ("failed", "runtime_error", 0),
        "hoard = bytearray(2 * 1024**3)": ("failed", "runtime_error", 0),
        LOOP: ("exceeded", "timeout", 0),
        "while True: print('flood' * 999)": ("exceeded", "output_limit", 0),
    }
    challenge = runner.challenge(cases(*endings), TESTED, execution_mode="sandbox")
    runner.environment(challenge, timeout_seconds=2)
    run = runner.run(challenge)
    assert [
        (each["status"], each["failure_category"], each["score"]) for step in run["steps"] for each in step["trials"]
    ] == list(endings.values())
    assert (run["status"], run["score_percentage"], run["execution_mode"]) == ("completed", 14.3, "sandbox")
    assert "did not run on 5 cases" in run["diagnosis"]
    assert "SOURCE_MARKER" in run["steps"][2]["trials"][0]["trajectory"][-1]["output"]

    actions = [event for event in runner.trace(run["id"])["events"] if event["type"] == "sandbox_action"]
    assert sorted(event["name"] for event in actions) == sorted(
        category or "passed" for _, category, _ in endings.values()
    )
    assert not re.search("SOURCE_MARKER|flood|double", str(list(TraceEvent.objects.values())))
    usage = runner.page("/settings/sandbox/usage")
    assert re.search(r"Crashed</span></td>\s*<td[^>]*>3<.*Confirmed</td>\s*<td[^>]*>7<", usage, re.DOTALL)


def test_tests_that_assert_nothing_are_void(sandbox, runner):
    run = runner.run(
        runner.challenge(cases(RIGHT, tests="def check(candidate):\n    assert candidate(2) == 4"), TESTED)
    )
    assert (run["status"], run["partial_score_percentage"], run["steps"][0]["trials"][0]["void_fields"]) == (
        "failed",
        None,
        ["assertions"],
    )


@pytest.mark.parametrize("tests", ["assert (", "import pytest\nassert True"])
def test_tests_that_cannot_run_are_refused(owner, tests):
    response = owner.post("/api/challenges", {"slug": "s", "dimensions": TESTED, "cases": cases("a", tests=tests)})
    assert (response.status_code, "Case 1" in response.text) == (400, True)


def test_a_self_reported_program_is_tested_here(sandbox, owner):
    run = owner.report(owner.challenge(cases("a", "b"), TESTED), [RIGHT, WRONG])
    execute_run(uuid.UUID(run["id"]))
    assert [owner.episode(run["id"])[name] for name in ("score_percentage", "provenance_level")] == [
        50,
        "self_reported",
    ]


@pytest.mark.parametrize(("body", "score"), [(None, 100), ("    pass", 0)])
def test_humaneval(sandbox, runner, model, body, score):
    tasks = [json.loads(line) for line in sample("cases/humaneval_20.jsonl").read_text().splitlines()]
    model.answer = lambda call: (
        body or next(task["canonical_solution"] for task in tasks if task["prompt"] == call.user)
    )
    run = runner.run(runner.challenge([{"input": task["prompt"], "expected": task["test"]} for task in tasks], TESTED))
    assert (run["score_percentage"], run["scored_step_count"]) == (score, 20)


def test_mbpp_as_it_is_pushed(sandbox, runner, model):
    path = sample("../field/cases/mbpp.jsonl")
    tasks = [json.loads(line) for line in path.read_text().splitlines()]
    model.answer = lambda call: next(task["code"] for task in tasks if call.user.startswith(task["text"]))
    run = runner.run(runner.challenge(**push(path).challenge))
    assert (run["score_percentage"], run["scored_step_count"]) == (100, 20)


def test_a_flaky_case_and_its_trials_side_by_side(sandbox, runner, teammate, model):
    drafts = itertools.cycle([WRONG, RIGHT, RIGHT, RIGHT])
    model.answer = lambda call: next(drafts)
    run = runner.run(runner.challenge(cases("a"), TESTED), trials=4)
    step, trial = run["steps"][0], run["steps"][0]["trials"][0]
    assert (step["flaky"], step["pass_at_k"], step["pass_all_k"]) == (True, [0.75, 1, 1, 1], [0.75, 0.5, 0.25, 0])
    assert (trial["command_count"], trial["changed_files"], trial["sandbox_ms"] > 0, trial["model_ms"] > 0) == (
        1,
        ["solution.py"],
        True,
        True,
    )
    path = f"/runs/{run['id']}/steps/1/trials"
    assert path in runner.page(f"/runs/{run['id']}", step=1)
    assert re.findall(r"selected>\s*Trial \d: (\w+)", runner.page(path)) == ["passed", "failed"]
    assert ("return 2 * n" in runner.page(path), "return 2 * n" in teammate.page(path)) == (True, False)


def test_without_isolation_nothing_starts(no_sandbox, runner):
    challenge = runner.challenge(cases(RIGHT), TESTED)
    options = ok(runner.get("/api/challenges/challenge/run-options"))
    assert (options["sandbox"]["reason"], options["models"][0]["runnable"]) == ("Install bubblewrap.", False)
    assert error_of(runner.request_run(challenge)) == (409, "SANDBOX_RUNTIME_UNAVAILABLE")
    assert runner.post("/api/v1/runs", {"challenge_id": challenge["id"], "model_id": "m"}).status_code == 409
    assert runner.run(runner.challenge(slug="words"))["status"] == "completed"


def test_a_worker_without_isolation_runs_nothing(sandbox, runner, model, request):
    run_id = runner.start(runner.challenge(cases(RIGHT), TESTED))
    request.getfixturevalue("no_sandbox")
    execute_run(uuid.UUID(run_id))
    assert ("Install bubblewrap" in runner.episode(run_id)["error_message"], model.calls) == (True, [])


def test_settings_bind_new_runs_only(sandbox, runner, admin):
    challenge = runner.challenge(cases(RIGHT), TESTED)
    earlier = runner.start(challenge)
    admin.submit("/settings/sandbox", allows_sandbox="on", longest_task_seconds=5)
    assert [runner.episode(each)["sandbox_timeout_seconds"] for each in (earlier, runner.start(challenge))] == [120, 5]
    admin.submit("/settings/sandbox", longest_task_seconds=5)
    assert error_of(runner.request_run(challenge)) == (403, "RUN_POLICY_BLOCKED")
    execute_run(uuid.UUID(earlier))
    assert (runner.episode(earlier)["score_percentage"], SandboxUsage.objects.get().attempts) == (100, 1)


@pytest.mark.once
def test_cancelling_leaves_no_process(sandbox, new_server, model):
    with new_server() as server:
        account = server.account("operator", "--site-admin")
        account.provider(model.url)
        endless = cases(LOOP, f"{LOOP} # again", f"{LOOP} # queued")
        scorer = {"kind": "python", "source": "def score(case, attempt):\n    exec(attempt.output)"}

        def spinning():
            try:
                inside = server.job_worker.children(recursive=True)
                return inside if any(each.cpu_times().user > 0.3 for each in inside) else None
            except psutil.NoSuchProcess:
                return None

        for slug, rubric in (("tests", TESTED), ("scorer", [{"id": "own", "scorer": scorer}])):
            run_id = account.start(account.challenge(endless, slug=slug, dimensions=rubric))
            programs = wait_for(spinning)
            account.post(f"/api/episodes/{run_id}/cancel")
            wait_for(lambda: "Cancelled" in account.session.get("/settings/sandbox/usage").text)
            assert (psutil.wait_procs(programs, 8)[1], server.job_worker.children()) == ([], [])

"""`evaluate` with no server."""

import asyncio
import json
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from textwrap import dedent

import pytest

from tests.support.chats import asks, refund_case, says, tool_says
from tests.support.cli import clean_environment
from versalist import Refusal, aevaluate, evaluate

pytestmark = pytest.mark.usefixtures("no_login")

CAPITALS = [
    {"key": "fr", "input": "France?", "expected": "Paris"},
    {"key": "it", "input": "Italy?", "expected": "Rome"},
]


def echoes(*texts):
    return [{"key": text, "input": text, "expected": text} for text in texts]


def column(result, name):
    return [row[name] for row in result.rows()]


def test_a_result_names_the_failing_cases_and_why(capsys):
    result = evaluate("capitals", lambda case: "It is <b>Paris</b>.\x1b[2J", cases=CAPITALS, trials=2, label="<i>")
    assert (result.score, result.interval, result.url) == (50, (9.5, 90.5), None)
    assert (column(result, "score"), column(result, "key")) == ([100, 100, 0, 0], ["fr", "fr", "it", "it"])
    assert "it, failed in 2 of 2 trials: Italy?" in str(result) in capsys.readouterr().err
    assert "Rome" in str(result) and "\x1b" not in str(result)
    assert "&lt;b&gt;" in result._repr_html_() and not any(tag in result._repr_html_() for tag in ("<b>", "<i>"))
    assert result.require(50) is result
    with pytest.raises(AssertionError, match=r"(?s)below 50\.1%.*Italy"):
        result.require(50.1)


def test_a_critical_case_or_an_unscored_trial_fails_any_requirement():
    with pytest.raises(AssertionError, match="1 critical case failed"):
        evaluate("c", lambda case: "Paris", cases=[CAPITALS[0], CAPITALS[1] | {"critical": True}]).require(0)
    result = evaluate(
        "c", lambda case: str(case.trial), cases=CAPITALS, trials=2, scorers=[lambda _, a: {"1": 1}[a.output]]
    )
    with pytest.raises(AssertionError, match="2 trials could not be scored"):
        result.require(0)


def test_the_agent_gets_a_fresh_case_with_nothing_expected_and_no_private_one():
    seen = []

    def agent(case):
        seen.append(json.dumps(case))
        case.messages.append("mine")
        case.vars["mine"] = "mine"
        return [asks("refund", amount=30), tool_says("ok"), says("Done")]

    cases = [refund_case(forbidden_calls=["wipe"], vars={"a": "b"}), refund_case(77, private=True)]
    result = evaluate("refunds", agent, cases=cases, trials=2)
    assert (result.score, column(result, "tool_calls")) == (100, [["refund"]] * 2)
    assert not any(word in "".join(seen) for word in ("Done", "amount", "wipe", "mine", "77"))
    assert "1 private case" in str(result) and "Refund 77" not in result.record.read_text()


@pytest.mark.parametrize("error", [ValueError("boom"), SystemExit(0), asyncio.CancelledError()])
@pytest.mark.parametrize("kind", ["plain", "async", "lambda"])
def test_an_agent_that_raises_scores_zero(kind, error):
    def plain(case):
        if case.input == "b":
            raise error
        return case.input

    async def awaited(case):
        return plain(case)

    agent = {"plain": plain, "async": awaited, "lambda": lambda case: awaited(case)}[kind]
    result = evaluate("c", agent, cases=echoes("b", "x"), scorers=["exact"])
    assert (result.score, column(result, "failure_category")) == (50, ["runtime_error", None])
    assert "raise error" in result.rows()[0]["error"] and type(error).__name__ in str(result)


@pytest.mark.parametrize("fault", [lambda: 1 / 0, sys.exit, lambda: None, lambda: 7, lambda: time.sleep(5)])
def test_a_scorer_with_no_verdict_leaves_its_case_unscored(fault):
    def right(case, attempt):
        return fault() if case.key == "it" else (case.expected == attempt.output, "Compared.")

    result = evaluate("c", lambda case: "Paris", cases=CAPITALS, scorers=[right], timeout=0.3)
    assert (result.score, result.partial_score, column(result, "passed")) == (None, 100, [True, None])
    assert "it, not scored" in str(result) and "The scorer right" in str(result)


def test_unknown_calls_and_silence_never_pass():
    async def never_called(case, attempt):
        return not attempt.tool_calls

    replies = {"text": "Done", "one": says("Done"), "silent": None, "chat": [says("Done")]}
    result = evaluate("c", lambda case: replies[case.key], cases=echoes(*replies), scorers=[never_called])
    assert column(result, "score") == [None, None, 0, 100]
    silent = evaluate("c", lambda case: None, cases=CAPITALS)
    assert (silent.score, silent.partial_score, "No trial gave an answer" in str(silent)) == (None, None, True)


@pytest.mark.parametrize(("case", "setup"), [({"forbidden_calls": ["wipe"]}, {}), ({}, {"tools": [{"name": "wipe"}]})])
def test_messages_never_show_unknown_calls_as_none(case, setup):
    def no_tool_answered(case, attempt):
        return all(message.role != "tool" for message in attempt.messages)

    replies = {"text": "Done", "chat": [says("Done")]}
    cases = [each | case for each in echoes(*replies)]
    result = evaluate("c", lambda case: replies[case.key], cases=cases, scorers=[no_tool_answered], **setup)
    assert column(result, "score") == [None, 100]


def test_data_is_an_answer_in_json_and_an_object_that_is_not_data_scores_zero():
    replies = {"a": {"n": 1}, "b": object(), "c": {"output": {"n": 1}, "scores": {"absent": 1}}}
    cases = [{"key": key, "input": key, "expected": {"n": 1}} for key in replies]
    result = evaluate("c", lambda case: replies[case.key], cases=cases)
    assert column(result, "failure_category") == [None, "runtime_error", "runtime_error"]


def test_a_plain_function_stays_on_one_thread_unless_more_are_asked_for():
    database, threads, barrier = sqlite3.connect(":memory:"), set(), threading.Barrier(3, timeout=20)
    cases = echoes("x", "y", "z")
    assert (
        evaluate("c", lambda case: database.execute("select ?", [case.input]).fetchone()[0], cases=cases).score == 100
    )
    evaluate("c", lambda case: threads.add(threading.current_thread()), cases=cases, timeout=20)
    assert len(threads) == 1
    assert evaluate("c", lambda case: (barrier.wait(), case.input)[1], cases=cases, concurrency=3).score == 100


def test_it_works_inside_a_running_loop_and_aevaluate_uses_that_loop():
    async def main():
        loop = asyncio.get_running_loop()

        async def agent(case):
            return case.input if asyncio.get_running_loop() is loop else "another loop"

        cases = echoes("x", "y")
        nested = evaluate("c", lambda case: asyncio.run(asyncio.sleep(0, case.input)), cases=cases)
        return nested.score, (await aevaluate("c", agent, cases=cases)).score

    assert asyncio.run(main()) == (100, 100)


def test_cancelling_aevaluate_keeps_the_finished_answers(tmp_path):
    async def main():
        async def agent(case):
            if case.key == "y":
                task.cancel()
                await asyncio.Event().wait()
            return case.input

        task = asyncio.create_task(aevaluate("c", agent, cases=echoes("x", "y", "z"), concurrency=1))
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert outputs_in(tmp_path) == ["x"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cases": None}, "versalist login"),
        ({"cases": [{"input": "a", "expectd": "b"}]}, r"cases\[0\].*expectd"),
        ({"cases": [{"input": "a"}]}, "Name a scorer"),
        ({"scorers": ["exakt"]}, r"scorers\[0\]"),
        ({"scorers": [lambda answer: 1]}, r"takes \(case, attempt\)"),
        ({"scorers": [{"kind": "judge", "model_id": "a/b", "criteria": "Kind"}]}, "needs a server"),
        ({"trials": 0}, "trials"),
        ({"timeout": float("nan")}, "timeout"),
    ],
)
def test_bad_input_is_refused_before_the_agent_is_called(options, message, tmp_path):
    with pytest.raises(Refusal, match=message):
        evaluate("c", pytest.fail, **{"cases": CAPITALS} | options)
    assert not (tmp_path / ".versalist").exists()


def outputs_in(folder):
    (record,) = folder.glob(".versalist/records/*")
    return [json.loads(line)["output"] for line in record.read_text().splitlines()[1:]]


def run_script(source, folder):
    command = [sys.executable, "-c", dedent(source)]
    return subprocess.run(
        command, cwd=folder, env=clean_environment(folder), capture_output=True, text=True, timeout=60
    )


@pytest.mark.once
def test_a_hang_of_any_kind_costs_only_its_trial_and_the_process_exits(tmp_path):
    source = """
        import asyncio, sys, time
        import versalist
        assert "pydantic" not in sys.modules

        def plain(case):
            while case.input == "hang":
                try:
                    time.sleep(100)
                except BaseException:
                    pass
            return case.input

        async def blocking(case):
            await asyncio.sleep(0 if case.input == "hang" else 0.01)
            return plain(case)

        async def in_a_thread(case):
            return await asyncio.to_thread(plain, case)

        cases = [{"input": text, "expected": text} for text in ("x", "hang", "y", "z")]
        for agent in (plain, blocking, in_a_thread):
            rows = versalist.evaluate("c", agent, cases=cases, timeout=0.3, quiet=True).rows()
            assert [row["failure_category"] for row in rows] == [None, "timeout", None, None], (agent, rows)
    """
    ended = run_script(source, tmp_path)
    assert (ended.returncode, ended.stderr) == (0, "")


@pytest.mark.once
@pytest.mark.parametrize("kind", ["", "async "])
def test_ctrl_c_keeps_the_finished_answers(tmp_path, kind):
    source = f"""
        import os, signal, time
        from versalist import evaluate
        signal.signal(signal.SIGINT, signal.default_int_handler)

        {kind}def agent(case):
            if case.input == "z":
                os.kill(os.getpid(), signal.SIGINT)
                time.sleep(100)
            return case.input

        evaluate("c", agent, cases=[{{"input": text, "expected": text}} for text in "xyzw"], concurrency=1)
    """
    ended = run_script(source, tmp_path)
    assert (ended.returncode, outputs_in(tmp_path)) == (-signal.SIGINT, ["x", "y"])
    assert "100.0% on 2 of 4 cases" in ended.stderr

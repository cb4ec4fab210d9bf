"""`challenge run --python`: a function in one kept process."""

import json
import threading
from textwrap import dedent

import psutil
import pytest

from versalist.client.runner.agents import Task
from versalist.client.runner.function_process import ProcessAgent

pytestmark = pytest.mark.once

RUN = {"tools": [], "skill": None, "max_steps": 20, "tools_source": None, "user": None}
RUN |= {"reported_dimensions": {}, "scores_calls": False}


def ask(agent, *inputs):
    steps = []
    tasks = [Task(text, text, text, 1, {}) for text in inputs]
    gave_up = agent.answer_all(tasks, steps.append, threading.Event())
    return gave_up or {step["gold_item_id"]: step for step in steps}


@pytest.fixture
def agent_in(tmp_path):
    agents = []

    def make(source, folder=tmp_path, file="agent.py", function="agent:answer", timeout=30, **options):
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(dedent(source))
        agents.append(ProcessAgent(function, RUN, timeout, folder=folder, **options))
        return agents[-1]

    yield make
    for agent in agents:
        agent.close()


def test_one_process_answers_every_case_and_its_prints_do_no_harm(account, tmp_path):
    source = """
        import os, sqlite3, sys
        database = sqlite3.connect(":memory:")
        print("loading")

        def answer(case):
            print('{"step": 1}', "x" * 200_000)
            os.write(1, b"\\xff")
            assert "VERSALIST_API_KEY" not in os.environ and not sys.stdin.read() and "expected" not in case
            if case.input == "exit":
                sys.exit(0)
            return database.execute("select upper(?)", [case.input]).fetchone()[0] + f" {os.getpid()}"
    """
    (tmp_path / "agent.py").write_text(dedent(source))
    cases = [{"input": text, "expected": text.upper()} for text in ("ab", "exit", "cd", "ef")]
    challenge = account.challenge(cases, dimensions=[{"id": "correct", "scorer": {"kind": "contains"}}])
    ended = account.cli("challenge", "run", challenge["id"], "--python", f"{tmp_path}/agent.py:answer", "--json")
    run = account.finished(json.loads(ended.stdout)["id"])
    assert (ended.returncode, run["score_percentage"]) == (0, 75)
    (pid,) = {step["agent_output"].split()[1] for step in run["steps"] if step["agent_output"]}
    assert not psutil.pid_exists(int(pid)) and not (tmp_path / "__pycache__").exists()
    error = run["steps"][1]["trials"][0]["error_message"]
    assert "sys.exit(0)" in error and "versalist/client" not in error


def test_a_hang_or_a_crash_costs_only_its_trial(agent_in):
    source = """
        import os, time

        def answer(case):
            print("working on", case.input)
            if case.input == "crash":
                os.kill(os.getpid(), 9)
            time.sleep(100 if case.input == "hang" else 0)
            return case.input
    """
    steps = ask(agent_in(source, timeout=0.5), "a", "crash", "hang", "b")
    assert [step.get("failure_category") for step in steps.values()] == [None, "runtime_error", "timeout", None]
    assert steps["crash"]["error"] == "Its process exited with 137.\nworking on crash"


@pytest.mark.parametrize("again", [True, False])
def test_a_crash_among_several_trials_counts_once_even_if_it_does_not_recur(agent_in, again):
    source = f"""
        import asyncio, os

        async def answer(case):
            await asyncio.sleep(0.02 if case.input == "crash" else 0.1)
            if case.input == "crash" and ({again} or not os.path.exists("crashed")):
                open("crashed", "w").close()
                os._exit(3)
            return case.input
    """
    steps = ask(agent_in(source), "a", "crash", "b")
    failed = [key for key, step in steps.items() if "error" in step]
    assert (len(steps), failed) == (3, ["crash"] if again else ["b"])


def test_a_function_that_cannot_be_loaded_says_why(agent_in):
    assert "There is no module nowhere" in ask(agent_in("", function="nowhere:answer"), "a")
    assert "takes (case)" in ask(agent_in("def answer(): pass"), "a")
    assert "No module named 'absent'" in ask(agent_in("import absent"), "a")

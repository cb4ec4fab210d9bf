"""What a sandbox adds to Python's own start-up, whether attempts use both cores, and runs with scorers and tools."""

import asyncio
import json
import math
import statistics
import subprocess
import sys
import time
from functools import partial

import psutil

from benchmarks.engine import TOOLS, run
from benchmarks.harness import endpoint, product, seconds
from tests.support.cases import make_cases
from versalist.sandbox.attempts import Outcome, attempt
from versalist.sandbox.availability import functions_unavailable_reason
from versalist.sandbox.forking import Forker
from versalist.sandbox.functions import Functions
from versalist.tools import ToolSpec

ROUNDS = 100
BATCHES = 7
BATCH_SIZE = 30
PROGRAM = "def add(a, b):\n    return a + b\n"
TESTS = "assert add(1, 2) == 3\nassert add(-1, 1) == 0\n"
# What a program imports is paid for on top, as it would be outside a sandbox.
WORKLOADS = {
    "plain": (PROGRAM, TESTS),
    "imports typing": (f"from typing import List\n{PROGRAM}", TESTS),
    "unittest": (
        PROGRAM,
        "import unittest\nclass Sums(unittest.TestCase):\n    def test(self): self.assertEqual(add(1, 2), 3)\n",
    ),
}
CASES, OPEN_AT_ONCE, DELAY = 1_000, 64, 0.2
SCORER = "import re\ndef score(case, attempt):\n    return bool(re.search(r'\\w', attempt.output)), case.key\n"
STATE_SCORER = "def score(case, attempt):\n    return len(attempt.state['notes']) == 3\n"
TOOLS_SOURCE = """
def find(order_id, note, state):
    state.setdefault("notes", []).append(note)
    return {"order": order_id, "notes": len(state["notes"])}

check = refund = find
"""


async def passing(program=PROGRAM, tests=TESTS):
    result = await attempt(program, tests, seconds=30)
    if result.outcome is not Outcome.PASSED:
        raise RuntimeError(result.reason)


async def bare_start():
    subprocess.run([sys.executable, "-c", "pass"], check=True)


async def seconds_for(work):
    started = time.perf_counter()
    await work
    return time.perf_counter() - started


async def batch(at_once):
    async def lane():
        for _ in range(BATCH_SIZE // at_once):
            await passing()

    await asyncio.gather(*(lane() for _ in range(at_once)))


def show(measure, **figures):
    print(json.dumps({"measure": measure} | {name: round(value, 2) for name, value in figures.items()}), flush=True)


async def measure():
    # Taking turns spreads other load on the machine over both sides.
    for name, workload in WORKLOADS.items():
        pairs = [(await seconds_for(bare_start()), await seconds_for(passing(*workload))) for _ in range(ROUNDS)]
        bare, confined = (statistics.median(side) * 1000 for side in zip(*pairs, strict=True))
        show(f"attempt, {name}", bare_start_ms=bare, attempt_ms=confined, ratio=confined / bare)
    pairs = [(await seconds_for(batch(1)), await seconds_for(batch(2))) for _ in range(BATCHES)]
    one, two = (BATCH_SIZE / statistics.median(side) for side in zip(*pairs, strict=True))
    show("attempts per second", one_at_once=one, two_at_once=two, gain=two / one)


async def waiting_memory():
    """Each process's share of the pages that they have in common is counted once."""
    forker = Forker()
    trials = [Functions(forker, TOOLS_SOURCE, 30) for _ in range(OPEN_AT_ONCE)]
    for trial in trials:
        await trial.load_tools({})
        await trial.call_tool(ToolSpec(name="find"), {"order_id": 7, "note": "As asked"})
    held = sum(each.memory_full_info().pss for each in psutil.Process().children(recursive=True)) / 2**20
    show(f"{OPEN_AT_ONCE} waiting conversations", total_mb=held, each_mb=held / OPEN_AT_ONCE)
    for trial in trials:
        await trial.close()
    await forker.close()


def whole_runs():
    """On a real server, from the request that starts a run until it has completed."""

    def rubric(source):
        return [{"id": "own", "scorer": {"kind": "python", "source": source}}]

    def median_seconds(challenge, model_id):
        return statistics.median(seconds(partial(run, account, challenge, model_id)) for _ in range(3))

    with product() as account, endpoint(0) as instant, endpoint(DELAY) as slow:
        at_once = account.provider(instant, name="instant")
        scored = account.challenge(make_cases(CASES), dimensions=rubric(SCORER))
        show("run with a python scorer", trials_per_second=CASES / median_seconds(scored, at_once))
        stateful = {"tools": TOOLS, "tools_source": TOOLS_SOURCE, "dimensions": rubric(STATE_SCORER)}
        agent = account.challenge(make_cases(CASES), slug="stateful", **stateful)
        show("run with three stateful calls and a scorer", trials_per_second=CASES / median_seconds(agent, at_once))
        taken = median_seconds(agent, account.provider(slow, name="slow", max_concurrency=OPEN_AT_ONCE))
        ideal = math.ceil(CASES / OPEN_AT_ONCE) * (len(TOOLS) + 1) * DELAY
        show(f"the same at {DELAY} s a call, {OPEN_AT_ONCE} at once", seconds=taken, ideal=ideal, ratio=taken / ideal)


def main():
    if reason := functions_unavailable_reason():
        sys.exit(reason)
    asyncio.run(measure())
    asyncio.run(waiting_memory())
    whole_runs()


if __name__ == "__main__":
    main()

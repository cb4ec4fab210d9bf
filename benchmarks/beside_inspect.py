"""The same 1,000 cases through our engine and through Inspect AI, against one endpoint with no delay.

First each case is one call, and then three tool calls and an answer.

Inspect AI is installed into a temporary environment. Its time is that of `eval()` in a warm process, log included.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import engine
from benchmarks.harness import endpoint, product, report, seconds
from tests.support.cases import make_cases

CASES, AT_ONCE, REPEATS = 1_000, 32, 3
_INSPECT = """
import json, sys, time
import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.scorer import exact
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import ToolDef, ToolParams

def canned(tool):
    async def execute(order_id: int, note: str):
        return tool["result"]
    return ToolDef(execute, tool["name"], tool["description"], ToolParams(**tool["parameters"]))

url, at_once = sys.argv[1], int(sys.argv[2])
cases, tools = json.loads(input())
samples = [Sample(input=case["input"], target=case["expected"]) for case in cases]
solver = [use_tools(*map(canned, tools)), generate()] if tools else generate()
for _ in sys.stdin:
    started = time.perf_counter()
    (log,) = inspect_ai.eval(
        inspect_ai.Task(dataset=samples, solver=solver, scorer=exact()),
        model="openai-api/local/echo", model_base_url=url, max_connections=at_once, display="none",
    )
    taken = time.perf_counter() - started
    assert log.results.completed_samples == len(samples)
    print(json.dumps([taken, log.results.scores[0].metrics["mean"].value, inspect_ai.__version__]), flush=True)
"""


def main():
    with tempfile.TemporaryDirectory() as folder, product() as account, endpoint(0) as url:
        python = Path(folder, "bin/python")
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        subprocess.run(
            [sys.executable, "-m", "pip", "--python", python, "install", "-q", "inspect-ai", "openai"], check=True
        )
        model_id = account.provider(url, max_concurrency=AT_ONCE)
        for name, tools in (("cases_per_second", []), ("cases_of_three_tool_calls_per_second", engine.TOOLS)):
            report(name, **compare(account, model_id, [python, "-c", _INSPECT, url, str(AT_ONCE)], folder, tools))


def compare(account, model_id, command, folder, tools):
    cases = make_cases(CASES)
    ours = partial(engine.run, account, account.challenge(cases, slug=f"tools-{len(tools)}", tools=tools), model_id)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, env={"HOME": folder, "LOCAL_API_KEY": "unused"}, **pipes) as inspect:
        print(json.dumps([cases, tools]), file=inspect.stdin)
        rounds = []
        for _ in range(REPEATS + 1):
            print(file=inspect.stdin, flush=True)
            taken, mean, version = json.loads(inspect.stdout.readline())
            rounds.append((seconds(ours), taken))
    assert account.get("/api/episodes")["items"][0]["score_percentage"] == round(100 * mean, 1)
    ours, theirs = (CASES / statistics.median(times) for times in zip(*rounds[1:], strict=True))
    return {"versalist": ours, "inspect_ai": theirs, "ratio": ours / theirs, "inspect_version": version}

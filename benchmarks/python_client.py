"""`evaluate` on a trivial async function: with no server beside pydantic-evals, and with one beside the bare protocol.

pydantic-evals is installed into a temporary environment. Each time is in a warm process, from the plain cases to the
score, and includes our record.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from unittest import mock

from benchmarks.harness import median_ms, product, report, seconds
from tests.support.cases import echo_cases
from versalist import evaluate, limits
from versalist.utils.batching import batched

CASES, REPEATS = echo_cases(5_000), 5
_PEER = """
import json, sys, time
from importlib.metadata import version
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected

async def echo(text):
    return text

rows = json.loads(input())
for _ in sys.stdin:
    started, used = time.perf_counter(), time.process_time()
    cases = [Case(name=row["key"], inputs=row["input"], expected_output=row["expected"]) for row in rows]
    result = Dataset(name="echo", cases=cases, evaluators=[EqualsExpected()]).evaluate_sync(echo, progress=False)
    assert result.averages().assertions == 1
    times = [time.perf_counter() - started, time.process_time() - used]
    print(json.dumps([*times, version("pydantic-evals")]), flush=True)
"""


async def echo(case):
    return case.input


def ours(**options):
    result = evaluate("echo", echo, quiet=True, **options)
    assert result.score == 100
    return result


def beside_pydantic_evals(python):
    rounds = []
    with subprocess.Popen([python, "-c", _PEER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        print(json.dumps(CASES), file=peer.stdin)
        for _ in range(REPEATS + 1):
            print(file=peer.stdin, flush=True)
            *theirs, version = json.loads(peer.stdout.readline())
            started, used = time.perf_counter(), time.process_time()
            record = ours(cases=CASES, scorers=["exact"], local=True).record
            rounds.append((time.perf_counter() - started, time.process_time() - used, *theirs))
            assert len(record.read_bytes().splitlines()) == 1 + len(CASES)
    taken, used, their_taken, their_used = map(statistics.median, zip(*rounds[1:], strict=True))
    rates = {"versalist": len(CASES) / taken, "pydantic_evals": len(CASES) / their_taken}
    ratios = {"ratio": their_taken / taken, "ratio_by_processor_time": their_used / used}
    report("evaluate_cases_per_second", **rates, **ratios, pydantic_evals_version=version)


def bare(account, challenge):
    def post(path, body):
        return account.api.post(f"/api/v1/runs{path}", json=body).raise_for_status().json()

    run = post("", {"challenge_id": challenge["id"], "model_id": "bare"})
    for cases in batched(run["cases"], limits.STEPS_AT_ONCE):
        steps = [{"gold_item_id": case["gold_item_id"], "agent_output": case["input"]} for case in cases]
        post(f"/{run['id']}/steps", {"steps": steps})
    assert post(f"/{run['id']}/complete", {})["score_percentage"] == 100


def beside_the_protocol(account):
    challenge = account.challenge(CASES, slug="echo")
    variables = {"VERSALIST_BASE_URL": account.server.url, "VERSALIST_API_KEY": account.key}
    with mock.patch.dict(os.environ, variables, XDG_DATA_HOME=str(account.server.home)):
        rounds = [(seconds(ours), seconds(lambda: bare(account, challenge))) for _ in range(REPEATS + 1)]
    taken, least = map(statistics.median, zip(*rounds[1:], strict=True))
    report("evaluate_on_a_server", seconds=taken, bare_protocol_seconds=least, ratio=taken / least)


def importing():
    least, taken = (
        median_ms(lambda code=code: subprocess.run([sys.executable, "-c", code], check=True), 31)
        for code in ("pass", "import versalist")
    )
    report("import_versalist", ms=taken, bare_python_ms=least, ratio=taken / least)


def main():
    importing()
    with tempfile.TemporaryDirectory() as folder, product() as account, chdir(folder):
        python = Path(folder, "bin/python")
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", "-q", "pydantic-evals"], check=True)
        beside_pydantic_evals(python)
        beside_the_protocol(account)

"""The CLI: its start, a large import, and a run of many short commands."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.harness import median_ms, product, report, seconds
from tests.support.cases import make_cases
from tests.support.cli import clean_environment
from tests.support.inspect_log import write_log

PROGRAM = Path(sys.executable).with_name("versalist")


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def import_large_log(account, suffix):
    server, log = account.server, account.server.home / f"large{suffix}"
    cases = write_log(log, 200)
    environment = clean_environment(server.home, VERSALIST_API_KEY=account.key, **server.variables)
    started = time.perf_counter()
    with subprocess.Popen([PROGRAM, "import", log, "--json"], env=environment, stdout=subprocess.PIPE) as process:
        (run,) = json.loads(process.stdout.read())["runs"]
        usage = os.wait4(process.pid, 0)[2]
    taken = time.perf_counter() - started
    assert account.summary(run["id"])["total_step_count"] == cases
    peaks = {"cli_peak_mb": usage.ru_maxrss / 1024, "server_peak_mb": max(map(peak_megabytes, server.family))}
    report(f"import_200_mb_inspect{suffix}", cases=cases, seconds=taken, **peaks)


def main():
    bare, helped = (
        median_ms(lambda command=command: subprocess.run(command, check=True, capture_output=True), 31)
        for command in ([sys.executable, "-c", "pass"], [PROGRAM, "--help"])
    )
    report("help", ms=helped, bare_python_ms=bare, ratio=helped / bare)
    for suffix in (".json", ".eval"):
        with product() as account:
            import_large_log(account, suffix)
    with product() as account:
        slug = account.challenge(make_cases(1_000))["slug"]
        taken = seconds(lambda: account.cli("challenge", "run", slug, "--command", "cat").check_returncode())
        report("challenge_run_1000_commands", seconds=taken)

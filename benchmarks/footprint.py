"""How soon the server is back, and how much memory and disk it takes."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import endpoint, product, report, seconds
from tests.support.cases import make_cases
from tests.support.needs import ROOT

MIB = 2**20


def memory_mib(server):
    """The proportional set size of all its processes, once they have settled."""
    time.sleep(4)
    return sum(process.memory_full_info().pss for process in server.family) / MIB


def restart_seconds(server):
    server.stop()
    return seconds(server.start)


def installed_mib():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        install = ["install", "--quiet", "--no-compile", "--constraint", ROOT / "constraints.txt", ROOT]
        subprocess.run([sys.executable, "-m", "pip", "--python", Path(folder, "bin/python"), *install], check=True)
        return int(subprocess.check_output(["du", "-sm", folder]).split()[0])


def main():
    with product() as account, endpoint(0) as url:
        server = account.server
        report("restart", seconds=statistics.median(restart_seconds(server) for _ in range(5)))
        report("idle_memory", mib=memory_mib(server), processes=len(server.family))
        account.provider(url)
        run_id = account.finished(account.start(account.challenge(make_cases(200))))["id"]
        account.session.get(f"/runs/{run_id}").raise_for_status()
        report("idle_memory_after_a_run", mib=memory_mib(server))
    report("installed", mib=installed_mib())

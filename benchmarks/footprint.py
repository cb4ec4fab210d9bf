"""How soon the server is back, and how much memory and disk it and the light client take."""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import endpoint, median_ms, product, report, seconds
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


@contextmanager
def installed(project, *options):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        install = ["install", "--quiet", *options, "--constraint", ROOT / "constraints.txt", project]
        subprocess.run([sys.executable, "-m", "pip", "--python", Path(folder, "bin/python"), *install], check=True)
        yield Path(folder)


def disk_mib(folder, *options):
    return int(subprocess.check_output(["du", "-sk", *options, folder]).split()[0]) / 1024


def start_ms(folder, program):
    return median_ms(lambda: subprocess.run([folder / "bin/python", "-I", "-c", program], check=True), 31)


def measure_client():
    with installed(ROOT / "client") as folder:
        report("client_installed", mib=disk_mib(folder), without_bytecode_mib=disk_mib(folder, "--exclude=__pycache__"))
        bare = start_ms(folder, "pass")
        for name, program in (("import", "import versalist"), ("import_evaluate", "from versalist import evaluate")):
            taken = start_ms(folder, program)
            report(f"client_{name}", ms=taken, bare_python_ms=bare, ratio=taken / bare)


def main():
    with product() as account, endpoint(0) as url:
        server = account.server
        report("restart", seconds=statistics.median(restart_seconds(server) for _ in range(5)))
        report("idle_memory", mib=memory_mib(server), processes=len(server.family))
        account.provider(url)
        run_id = account.finished(account.start(account.challenge(make_cases(200))))["id"]
        account.session.get(f"/runs/{run_id}").raise_for_status()
        report("idle_memory_after_a_run", mib=memory_mib(server))
    with installed(ROOT, "--no-compile") as folder:
        report("installed", mib=disk_mib(folder))
    measure_client()

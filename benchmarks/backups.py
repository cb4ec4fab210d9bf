"""Backup, restore and a scrape of metrics, on millions of rows. On PostgreSQL, the move too."""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx2

from benchmarks.harness import median_ms, report
from tests.released.installation import unpack
from tests.support.cli import clean_environment
from tests.support.databases import scratch_database
from tests.support.server import Server

COPIES = int(os.environ.get("RUNS", 100_000))
TOKEN = "a-token-for-the-benchmark"


def multiply(database, run_id):
    """Copies one run, with its steps, trials and trace."""
    database.execute("CREATE TEMP TABLE copies (new_id)")
    database.executemany("INSERT INTO copies VALUES (?)", ([f"{number:032x}"] for number in range(COPIES)))
    for table in ("runs_run", "runs_step", "runs_trial", "runs_traceevent"):
        link = "id" if table == "runs_run" else "run_id"
        columns = [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])]
        fresh = {"id": "NULL", "idempotency_key": "NULL", link: "new_id"}
        values = ", ".join(fresh.get(name, f'"{name}"') for name in columns)
        query = f"INSERT INTO {table} SELECT {values} FROM copies CROSS JOIN {table} WHERE {link} = ?"
        database.execute(query, [run_id.replace("-", "")])
    database.commit()


def measure(name, home, *arguments, **variables):
    started, command = time.perf_counter(), [sys.executable, "-m", "versalist", "admin", *arguments, "--json"]
    environment = clean_environment(home, **{"VERSALIST_DATA_DIR": str(home / "data"), **variables})
    with subprocess.Popen(command, cwd=home, env=environment, stdout=subprocess.PIPE) as process:
        printed = json.loads(process.stdout.read())
        _, status, used = os.wait4(process.pid, 0)
    assert status == 0, printed
    seconds = time.perf_counter() - started
    figures = {"seconds": seconds, "cpu_seconds": used.ru_utime + used.ru_stime, "peak_mib": used.ru_maxrss / 1024}
    report(name, rows=printed["rows"], rows_per_second=round(printed["rows"] / seconds), **figures)


def scrape(home, **variables):
    with (
        # A worker would run the jobs that the installation has in its queue.
        Server(home, "serve", "--no-worker", VERSALIST_METRICS_TOKEN=TOKEN, **variables) as server,
        httpx2.Client(headers={"Authorization": f"Bearer {TOKEN}"}) as http,
    ):
        report(
            "metrics scrape", runs=COPIES, ms=median_ms(lambda: http.get(f"{server.url}/metrics").raise_for_status())
        )


def main():
    with tempfile.TemporaryDirectory() as folder, scratch_database() as postgresql:
        home = Path(folder)
        facts = unpack(home)
        with closing(sqlite3.connect(home / "data" / "versalist.sqlite3")) as database:
            multiply(database, facts["runs"]["first"])
        if postgresql:
            measure("move to postgresql", home, "move-to-postgresql", **postgresql)
        measure("backup", home, "backup", "large", **postgresql)
        measure("restore", home, "restore", "large", "--replace", **postgresql)
        scrape(home, **postgresql)

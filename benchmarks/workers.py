"""Two web processes, and one worker or four, that share only a PostgreSQL at its default settings."""

import time
from contextlib import suppress

import psutil

from benchmarks.harness import endpoint, report
from tests.support.cases import make_cases
from tests.support.databases import ON_POSTGRESQL
from tests.support.deployment import Deployment
from tests.support.server import wait_for

# A worker takes 16 jobs at once. Four then make 192 calls at once, which the credential's limit allows.
WORKERS, TARGETS, MODELS, CASES, LIMIT, DELAY = 4, 16, 4, 3, 256, 17
IDLE_SECONDS, BUSY_CASES = 3, 50
_CONNECTIONS = "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"
_ACTIVE = "SELECT count(*) FROM runs_run WHERE status IN ('pending', 'running') AND lease_expires_at IS NOT NULL"
_COUNTERS = """
    SELECT (SELECT sum(calls)::float FROM pg_stat_statements),
    pg_snapshot_xmax(pg_current_snapshot())::text::float, pg_wal_lsn_diff(pg_current_wal_lsn(), '0/0')::float
"""


def processor_seconds(processes):
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


class Bench:
    def __init__(self, deployment, database, account):
        self.deployment, self.database, self.account, self.workers = deployment, database, account, []
        self.skill = account.post("/api/skills/registry", {"slug": "s", "content": "Repeat it."})
        self.most_connections = 0

    def value(self, query):
        return self.database.execute(query).fetchone()[0]

    def add_workers(self, count):
        self.workers += [worker.ready() for worker in [self.deployment.worker() for _ in range(count)]]

    def models(self, name, url):
        names = [f"model-{number}" for number in range(MODELS)]
        self.account.provider(url, name=name, models=names, max_concurrency=LIMIT)
        for each in names:
            self.account.post("/api/v1/models/approvals", {"model_id": f"{name}/{each}", "snapshot_date": "2026-01-01"})
        return [f"{name}/{each}" for each in names]

    def request(self, model_ids, cases, targets=TARGETS):
        challenge = self.account.challenge(make_cases(cases))
        target = {"challenge_id": challenge["id"], "skill_bundle_version_id": self.skill["version_id"]}
        return {"targets": [target] * targets, "model_ids": model_ids}

    def sweep(self, request):
        """Seconds from the request until its last run has completed."""

        def has_ended():
            self.most_connections = max(self.most_connections, self.value(_CONNECTIONS))
            return not self.value(_ACTIVE)

        started = time.perf_counter()
        sweep_id = self.account.post("/api/v1/corpus/sweeps", request)["id"]
        wait_for(has_ended, 300, 0.1)
        taken = time.perf_counter() - started
        assert {cell["status"] for cell in self.account.get(f"/api/v1/corpus/sweeps/{sweep_id}")["cells"]} == {
            "completed"
        }
        return taken

    def counters(self):
        postmaster = psutil.Process(self.deployment.cluster.pid)
        statements, writes, log_bytes = self.database.execute(_COUNTERS).fetchone()
        return {
            "statements": statements,
            "write_transactions": writes,
            "wal_bytes": log_bytes,
            "worker_cpu_ms": 1000 * processor_seconds(worker.process for worker in self.workers),
            "postgresql_cpu_ms": 1000 * processor_seconds([postmaster, *postmaster.children()]),
        }

    def cost(self, work, units):
        before = self.counters()
        work()
        return {name: (after - before[name]) / units for name, after in self.counters().items()}

    def jobs_of_each_worker(self, request):
        """Read from the calls that each holds of the credential's limit."""
        sweep_id = self.account.post("/api/v1/corpus/sweeps", request)["id"]
        wait_for(lambda: not self.value("SELECT count(*) FROM runs_run WHERE status = 'pending'"))
        time.sleep(1.5)
        shares = self.database.execute("SELECT slots FROM runs_providerslotgrant ORDER BY slots DESC").fetchall()
        self.account.post(f"/api/v1/corpus/sweeps/{sweep_id}/cancel")
        return [slots // CASES for (slots,) in shares]


def measure(bench, slow, instant):
    jobs, provider_bound = TARGETS * MODELS, bench.request(slow, CASES)
    bench.add_workers(1)
    # A worker loads the provider's SDK at its first job.
    bench.sweep(bench.request(instant, 1, targets=1))
    alone = bench.sweep(provider_bound)
    bench.add_workers(WORKERS - 1)
    bench.sweep(bench.request(instant, 1))
    together = bench.sweep(provider_bound)
    report(
        "workers_sweep", jobs=jobs, delay=DELAY, seconds_with_1=alone, seconds_with_4=together, ratio=alone / together
    )
    report("workers_idle_each_second", **bench.cost(lambda: time.sleep(IDLE_SECONDS), IDLE_SECONDS * WORKERS))
    tiny, large = bench.request(instant, 1), bench.request(instant, BUSY_CASES * TARGETS // 2, targets=2)
    report("workers_each_run_of_one_case", **bench.cost(lambda: bench.sweep(tiny), jobs))
    report("workers_each_trial", **bench.cost(lambda: bench.sweep(large), jobs * BUSY_CASES))
    report("workers_16_jobs", jobs_of_each=bench.jobs_of_each_worker(bench.request(slow, CASES, targets=4)))
    allowed = int(bench.value("SHOW max_connections"))
    report("workers_connections", web_processes=2, workers=WORKERS, most=bench.most_connections, allowed=allowed)


def main():
    if not ON_POSTGRESQL:
        report("workers", skipped="several machines need PostgreSQL")
        return
    counting = ["shared_preload_libraries=pg_stat_statements"]
    with (
        Deployment(postgresql_settings=counting) as deployment,
        deployment.connect() as database,
        endpoint(DELAY) as slow,
        endpoint(0) as instant,
    ):
        database.execute("CREATE EXTENSION pg_stat_statements")
        servers = [deployment.server("serve", "--no-worker").start() for _ in range(2)]
        bench = Bench(deployment, database, servers[0].account("bench", "--site-admin", "--company", "Bench"))
        measure(bench, bench.models("slow", slow), bench.models("instant", instant))

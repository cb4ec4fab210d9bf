"""Breaks real processes, and checks the same invariants after each fault. The first that fails ends the script.

FAULTS_SEED picks other moments, and FAULTS names the faults to run, separated by commas.
"""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.harness import report
from tests.faults import clients, paid_work, pooler, processes, providers, races, readers, spending, storage
from tests.faults.site import open_site
from tests.support.databases import ON_POSTGRESQL

KILLS, KILLS_BETWEEN_SETTLING, SHORT_LEASE_SECONDS, DISK_MEGABYTES = 50, 25, 2, 256
IS_ROOT = os.geteuid() == 0


def _kills(site, chance):
    victims = chance.sample(["worker", "server"] * (KILLS // 2), KILLS)
    step = KILLS_BETWEEN_SETTLING
    return [processes.kills(site, chance, victims[start : start + step]) for start in range(0, KILLS, step)]


def _postgresql_restarts(site, _):
    outages = [("fast", 1), ("immediate", 10)] if ON_POSTGRESQL else []
    return [storage.postgresql_restart(site, mode, seconds) for mode, seconds in outages]


def _full_disk(site, _):
    if ON_POSTGRESQL and not IS_ROOT:
        return [{"skipped": "mounting a small disk for PostgreSQL takes root"}]
    return [storage.full_disk(site, seconds=3 * site.lease)]


def _stalls(site, _):
    run_id = clients.large_run(site.account)
    stalled = [clients.stalled(site.account, run_id, uploads=count, downloads=count) for count in (8, 80)]
    crawling = clients.crawling(site.account, run_id, seconds=40)
    site.account.session.delete(f"/api/episodes/{run_id}").raise_for_status()
    return [*stalled, crawling]


def _deletion(site, _):
    return [clients.deletion_during_downloads(site.account, clients.large_run(site.account, cases=100))]


def _pgbouncer(*_):
    if not ON_POSTGRESQL:
        return []
    with open_site(SHORT_LEASE_SECONDS, pooled=True) as site:
        stalled = processes.paused(site, ["in a COPY, holding its run's lock"])
        return [*stalled, pooler.every_door(site), pooler.restore(site)]


FAULTS = {
    "stall": _stalls,
    "deletion": _deletion,
    "reader": lambda site, _: [] if ON_POSTGRESQL else [readers.deletion_under_a_reader(site.account)],
    "pgbouncer": _pgbouncer,
    "provider": lambda site, _: [providers.misbehaving(site)],
    "one_key": lambda site, _: [races.one_key(site)],
    "cancel": lambda site, chance: [races.cancel_at_the_last_step(site, chance, times=20)],
    "own_agent": lambda site, _: [paid_work.outage_during_an_own_run(site, cases=60)],
    "verdict": lambda site, _: [
        paid_work.kill_between_answer_and_verdict(site, who, 40) for who in ("worker", "server")
    ],
    "cap": lambda site, _: [spending.cap_reached(site, kill=kill) for kill in (False, True)],
    "sigterm": lambda site, _: [processes.sigterm(site, request_seconds=7)],
    "pause": lambda site, _: processes.paused(site, processes.places_to_pause(site)),
    "postgresql_restart": _postgresql_restarts,
    "full_disk": _full_disk,
    "kill": _kills,
}


def _resumptions():
    with open_site() as site:
        return [processes.resumption(site, victim) for victim in ("server", "worker", "server")]


def main():
    seed, started = int(os.environ.get("FAULTS_SEED", 1)), time.monotonic()
    names = os.environ["FAULTS"].split(",") if os.environ.get("FAULTS") else [*FAULTS, "resume"]
    with ThreadPoolExecutor(1) as thread:
        # At the default lease this is nearly all waiting, so it goes on beside the rest.
        resumptions = thread.submit(_resumptions if "resume" in names else list)
        with open_site(SHORT_LEASE_SECONDS, DISK_MEGABYTES if IS_ROOT else None) as site:
            for name in (name for name in names if name != "resume"):
                for figures in FAULTS[name](site, random.Random(f"{seed} {name}")):
                    report(f"fault_{name}", **figures, at_second=round(time.monotonic() - started))
        for figures in resumptions.result():
            report("fault_resume", **figures)
    report("faults_passed", seed=seed, seconds=time.monotonic() - started)

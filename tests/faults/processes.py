"""Processes that are killed, stopped or paused."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx2
import psutil

from tests.faults.traffic import import_lines
from tests.support.server import wait_for

RESUMES_WITHIN_SECONDS = 45
_HELD = "SELECT count(*) FROM runs_run WHERE lease_token IS NOT NULL"


def _kill(site, victim):
    """Returns when. The server starts its worker again by itself."""
    (site.server if victim == "server" else site.server.job_worker).kill()
    killed = time.monotonic()
    site.invariants.check()
    if victim == "server":
        site.server.start()
    return killed


def kills(site, chance, victims):
    """Each comes at a random moment after the worker is at work again."""
    with site.fault() as figures, site.traffic.flowing():
        for victim in victims:
            site.wait_for_progress()
            time.sleep(chance.uniform(0, 0.8))
            _kill(site, victim)
    return {"kills": len(victims), **figures}


def resumption(site, victim):
    with site.fault() as figures:
        run_id = site.start_run(120)
        site.wait_for_progress(run_id)
        restarted = _kill(site, victim)
        site.wait_for_progress(run_id)
        figures["resumed_seconds"] = time.monotonic() - restarted
    assert figures["resumed_seconds"] < RESUMES_WITHIN_SECONDS, figures
    return {"killed": victim, "lease_seconds": site.lease, **figures}


def sigterm(site, request_seconds):
    """With a slow upload under way, and runs that cannot end in time."""
    lines = import_lines(50)

    def slowly():
        yield from lines[:-1]
        time.sleep(request_seconds)
        yield lines[-1]

    with site.fault() as figures, ThreadPoolExecutor(1) as thread:
        run_id = site.start_run(100)
        site.wait_for_progress(run_id)
        headers = {"x-api-key": site.account.key, "content-length": str(sum(map(len, lines)))}
        url, family = f"{site.server.url}/api/v1/imports", site.server.family
        upload = thread.submit(httpx2.post, url, content=slowly(), headers=headers, timeout=60)
        time.sleep(0.5)
        signalled = time.monotonic()
        assert (site.server.stop(), psutil.wait_procs(family, 5)[1]) == (0, []), "It did not exit cleanly"
        figures["exit_seconds"] = time.monotonic() - signalled
        site.ledger.imports[upload.result().raise_for_status().json()["id"]] = 50
        assert not site.deployment.value(_HELD), "A run was not handed back"
        assert not site.invariants.check()[run_id].has_ended, "The run was too short to be interrupted"
        site.server.start()
    assert figures["extra_calls"] == 0, f"Answers were paid for and dropped: {figures}"
    return {"request_seconds": request_seconds, **figures}


def paused(site, places):
    """The server's worker stalls at each place in turn, and wakes once a second worker has taken over."""
    stalling, other, results = site.server.job_worker, site.deployment.worker().ready(), []
    try:
        for place in places:
            with site.fault() as figures:
                pause_outside_a_transaction(site, other.process)
                run_id = site.start_run(100)
                site.wait_for_progress(run_id)
                with _paused_at(site, stalling, place):
                    stalled = time.monotonic()
                    other.process.resume()
                    if place == "holding SQLite's write lock":
                        # Nothing can take that lock from a process, so writes wait for it. Reads do not.
                        time.sleep(site.lease + 1)
                        assert site.account.summary(run_id)["status"] == "running"
                    else:
                        site.wait_for_progress(run_id, 2 * site.lease + 20)
                        figures["taken_over_seconds"] = time.monotonic() - stalled
            results.append({"place": place, "lease_seconds": site.lease, **figures})
    finally:
        assert other.stop() == 0
    return results


# On PostgreSQL, a write to the table is held up until the worker has been paused.
_TABLES = {
    "in a COPY, holding its run's lock": "runs_trial",
    "between statements, holding its run's lock": "runs_step",
    "holding the credential's lock": "runs_providerslotgrant",
    "holding the day's spending": "runs_dailyspend",
}


def places_to_pause(site):
    return ["between transactions", *(_TABLES if site.deployment.cluster else ["holding SQLite's write lock"])]


@contextmanager
def _paused_at(site, worker, place):
    try:
        if table := _TABLES.get(place):
            with site.deployment.connect() as database, database.transaction():
                database.execute(f"LOCK TABLE {table} IN EXCLUSIVE MODE")
                waiting = f"SELECT 1 FROM pg_locks WHERE NOT granted AND relation = '{table}'::regclass"
                wait_for(lambda: database.execute(waiting).fetchall())
                _suspend(worker)
        elif place == "between transactions":
            pause_outside_a_transaction(site, worker)
        else:
            wait_for(lambda: _is_writing(site) and _suspend_if(worker, lambda: _is_writing(site)), pause=0.001)
        yield
    finally:
        worker.resume()


def pause_outside_a_transaction(site, worker):
    wait_for(lambda: _suspend_if(worker, lambda: not _is_writing(site)))


def _suspend(worker):
    worker.suspend()
    wait_for(lambda: worker.status() == psutil.STATUS_STOPPED, pause=0.001)


def _suspend_if(worker, condition):
    _suspend(worker)
    time.sleep(0.05)
    return condition() or worker.resume()


def _is_writing(site):
    if site.deployment.cluster:
        return site.deployment.value("SELECT count(*) FROM pg_stat_activity WHERE backend_xid IS NOT NULL") > 0
    with site.deployment.connect() as database, suppress(sqlite3.OperationalError):
        database.execute("PRAGMA busy_timeout = 0")
        database.execute("BEGIN IMMEDIATE")
        return False
    return True

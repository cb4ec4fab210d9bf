"""A database that goes away, or runs out of space."""

import errno
import re
import resource
import time
from contextlib import contextmanager

from tests.support.server import wait_for


def _is_healthy(site):
    return site.account.api.get("/healthz").status_code == 200


def _processes(site):
    return {process.pid for process in site.server.family}


def _require_clean_refusals(site, *codes):
    refusals = dict(site.traffic.refusals)
    assert codes[0] in refusals and set(refusals) <= {*codes, "EPISODE_REPLAY_LOOKUP_FAILED"}, refusals
    return sum(refusals.values())


def postgresql_restart(site, mode, seconds):
    cluster, processes = site.deployment.cluster, _processes(site)
    with site.fault() as figures, site.traffic.flowing():
        run_id = site.start_run(60)
        site.wait_for_progress(run_id)
        cluster.stop(mode)
        stopped, slowest = time.monotonic(), 0
        while time.monotonic() - stopped < seconds:
            for path, words in {
                "/episodes": "database",
                "/api/episodes": "DATABASE_UNAVAILABLE",
                "/healthz": "",
            }.items():
                reply = site.account.session.get(path)
                assert (reply.status_code, words in reply.text) == (503, True), f"{path}: {reply.text[:300]}"
                slowest = max(slowest, reply.elapsed.total_seconds())
        cluster.start()
        started = time.monotonic()
        wait_for(lambda: _is_healthy(site))
        figures |= {"slowest_503_seconds": slowest, "serving_seconds": time.monotonic() - started}
        site.wait_for_progress()
        figures["working_seconds"] = time.monotonic() - started
    assert _processes(site) == processes, "A process had to be started again"
    assert figures["extra_calls"] == 0, f"Answers were paid for and dropped: {figures}"
    refused = _require_clean_refusals(site, "DATABASE_UNAVAILABLE")
    return {"mode": mode, "down_seconds": seconds, "refused": refused, **figures}


def full_disk(site, seconds):
    cluster, processes = site.deployment.cluster, _processes(site)
    with site.fault() as figures, site.traffic.flowing():
        run_id = site.start_run(60)
        site.wait_for_progress(run_id)
        # Its first use is noted, which is a write.
        unused_key = {"x-api-key": _new_key(site)}
        with _filled(site) if site.deployment.disk_megabytes else _files_limited(site):
            # A database may have room left inside its files.
            wait_for(lambda: site.traffic.refusals["STORAGE_FULL"], 60)
            time.sleep(seconds)
            # PostgreSQL stops if it cannot write its log of changes.
            if figures.setdefault("database_stayed_up", not cluster or cluster.is_running):
                site.account.session.get(f"/runs/{run_id}").raise_for_status()
                site.account.api.get(f"/api/episodes/{run_id}", headers=unused_key).raise_for_status()
                site.invariants.check()
        freed = time.monotonic()
        if cluster and not cluster.is_running:
            cluster.start()
        site.wait_for_progress()
        figures["working_seconds"] = time.monotonic() - freed
    assert _processes(site) == processes, "A process had to be started again"
    assert figures["extra_calls"] == 0, f"Answers were paid for and dropped: {figures}"
    refused = _require_clean_refusals(site, "STORAGE_FULL", *(["DATABASE_UNAVAILABLE"] if cluster else []))
    return {"by": "tmpfs" if site.deployment.disk_megabytes else "rlimit", "refused": refused, **figures}


def _new_key(site):
    page = site.account.session.post("/profile/api-keys", data={"name": "reader", "scopes": "read:runs"})
    return re.search(r"vk_live_\w{48}", page.text)[0]


@contextmanager
def _filled(site):
    filler = site.deployment.disk / "filler"
    try:
        with filler.open("wb", buffering=0) as file:
            while file.write(bytes(2**20)):
                pass
    except OSError as error:
        assert error.errno == errno.ENOSPC
    try:
        yield
    finally:
        filler.unlink()


@contextmanager
def _files_limited(site):
    """For SQLite, where there is no root to mount a disk."""
    limits = {process: process.rlimit(resource.RLIMIT_FSIZE) for process in site.server.family}
    for process, (_, hard) in limits.items():
        process.rlimit(resource.RLIMIT_FSIZE, (0, hard))
    try:
        yield
    finally:
        for process, limit in limits.items():
            process.rlimit(resource.RLIMIT_FSIZE, limit)

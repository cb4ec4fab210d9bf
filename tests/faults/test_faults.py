"""The quick part of `python -m benchmarks faults`. Each fault checks its own outcome, and then the invariants."""

import random

import pytest

from tests.faults import processes, spending, storage
from tests.faults.site import open_site
from tests.support.databases import ON_POSTGRESQL

pytestmark = pytest.mark.database


@pytest.fixture(scope="module")
def fragile():
    with open_site(lease=2) as site:
        yield site


def test_a_killed_server_or_worker_loses_nothing(fragile):
    assert processes.kills(fragile, random.Random(1), ["worker" if ON_POSTGRESQL else "server"])["trials"] > 0


@pytest.mark.once
def test_sigterm_finishes_requests_and_calls_and_hands_runs_back(fragile):
    assert processes.sigterm(fragile, request_seconds=1)["extra_calls"] == 0


def test_storage_that_fails_is_refused_cleanly_and_outlasted(fragile):
    figures = storage.postgresql_restart(fragile, "immediate", 1) if ON_POSTGRESQL else storage.full_disk(fragile, 1)
    assert figures["refused"] > 0


@pytest.mark.skipif(not ON_POSTGRESQL, reason="nothing can take SQLite's lock from a process")
def test_a_worker_that_stalls_with_a_lock_is_taken_over(fragile):
    (figures,) = processes.paused(fragile, ["in a COPY, holding its run's lock"])
    assert figures["trials"] == 100
    assert "stalled while it held a lock" in fragile.deployment.logs


def test_the_cap_holds_over_two_workers_with_32_calls_under_way(fragile):
    assert spending.cap_reached(fragile)["trials"] > 100


def test_the_invariants_notice_a_lost_trial(fragile):
    with fragile.fault():
        run_id = fragile.start_run(2).replace("-", "")
    with fragile.deployment.connect() as database:
        move = f"UPDATE runs_trial SET position = 99 - position WHERE run_id = '{run_id}'"
        database.execute(move)
        with pytest.raises(AssertionError):
            fragile.invariants.check()
        database.execute(move)

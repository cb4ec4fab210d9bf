"""No single client or request takes the server down. `python -m benchmarks faults` does the same with more of them."""

import socket

import pytest

from tests.faults import clients, pooler, readers
from tests.faults.site import open_site
from tests.support.cli import FAST_HASHING
from tests.support.databases import ON_POSTGRESQL
from tests.support.server import Server

pytestmark = pytest.mark.database
STALL_SECONDS = 2


@pytest.fixture(scope="module")
def account(migrated_database, tmp_path_factory):
    home = tmp_path_factory.mktemp("impatient")
    with migrated_database.copy(home) as database:
        with Server(home, VERSALIST_STALL_SECONDS=str(STALL_SECONDS), **database, **FAST_HASHING) as server:
            yield server.account("admin", "--company", "Acme")
        assert "Traceback" not in server.log


@pytest.fixture(scope="module")
def run_id(account):
    return clients.large_run(account)


@pytest.mark.once
def test_stalled_clients_time_out_while_others_are_served(account, run_id):
    assert clients.stalled(account, run_id, uploads=80, downloads=9)["timed_out_seconds"] >= STALL_SECONDS / 2


@pytest.mark.once
def test_slow_transfers_that_keep_moving_succeed(account, run_id):
    clients.crawling(account, run_id, seconds=1.5 * STALL_SECONDS)


def test_a_download_whose_run_is_deleted_breaks_visibly(account):
    assert clients.deletion_during_downloads(account, clients.large_run(account, cases=100))["broken"] >= 3


@pytest.mark.once
def test_a_client_that_sends_all_of_a_refused_body_gets_the_refusal(account):
    """As nginx does, which answers 502 if the connection is reset while it sends."""
    size = 20_000_000
    head = f"POST /api/episodes HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: {size}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", account.server.port), timeout=30) as client:
        client.sendall(head.encode() + b" " * size)
        assert b"PAYLOAD_TOO_LARGE" in client.makefile("rb").read()


@pytest.mark.skipif(ON_POSTGRESQL, reason="only SQLite has this journal")
def test_another_programs_read_delays_erasing_and_no_write(account):
    readers.deletion_under_a_reader(account)


@pytest.mark.skipif(not ON_POSTGRESQL, reason="PgBouncer stands before PostgreSQL")
def test_everything_works_through_pgbouncer():
    with open_site(lease=4, pooled=True) as site:
        assert pooler.every_door(site)["trials"] >= 20

"""Another program that keeps the SQLite file open for reading."""

import time
import uuid
from pathlib import Path

from tests.faults.clients import large_run
from tests.support.server import wait_for
from tests.support.sql import connect

_STALL_SECONDS = 5


def deletion_under_a_reader(account):
    """No write waits for the reader, and the text leaves the files once it has finished."""
    secret, folder = f"secret-{uuid.uuid4().hex}", Path(account.server.variables["VERSALIST_DATA_DIR"])
    run_id = large_run(account, cases=2, output=lambda _: secret)

    def is_stored():
        return any(secret.encode() in file.read_bytes() for file in folder.glob("versalist.sqlite3*"))

    assert is_stored()
    with connect(account.server.variables) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM runs_trial").fetchall()
        began = time.monotonic()
        account.session.delete(f"/api/episodes/{run_id}").raise_for_status()
        account.challenge([{"input": "a", "expected": "b"}])
        writes_seconds = time.monotonic() - began
        assert writes_seconds < _STALL_SECONDS, writes_seconds
    finished = time.monotonic()
    wait_for(lambda: not is_stored(), 30, 0.2)
    return {"writes_seconds": writes_seconds, "erased_seconds": time.monotonic() - finished}

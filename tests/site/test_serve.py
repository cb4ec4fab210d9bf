import re
import stat
import subprocess
import sys

import httpx2
import psutil
import pytest

from tests.support.cli import clean_environment, versalist
from tests.support.databases import scratch_database
from tests.support.people import echo_cases
from tests.support.server import Server

pytestmark = pytest.mark.once


@pytest.fixture
def first_start(tmp_path):
    with scratch_database() as database:
        yield Server(tmp_path, **database)


@pytest.mark.database
def test_a_first_start_is_safe_by_default(first_start):
    with first_start as server:
        link = server.printed_link()
        page = httpx2.get(link)
        assert "Make the first account" in page.text
        assert "default-src 'none'" in page.headers["content-security-policy"]
        assert "unsafe" not in page.headers["content-security-policy"]
        for asset in re.findall(r'(?:href|src)="(/static/[^"]+)"', page.text):
            assert httpx2.get(server.url + asset).status_code == 200
        assert "Traceback" not in httpx2.get(f"{server.url}/nowhere").text
        assert httpx2.get(f"{server.url}/api/nowhere").json()["error"]["code"] == "NOT_FOUND"
        assert "VERSALIST_BASE_URL" in httpx2.get(f"{server.url}/sign-in", headers={"host": "other.test"}).text
        assert "Cannot listen" in server.cli("serve", "--port", server.port).stderr
        folder, family = server.home / "data", server.family
        assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [folder, *folder.iterdir()]} == {0}
        account = server.account("first")
        assert httpx2.get(link).status_code == 404
    assert (server.process.returncode, psutil.wait_procs(family, 20)[1]) == (0, [])
    with server:
        assert account.session.get("/episodes").status_code == 200
    assert server.log.count("Make the first account") == 1


def test_a_separate_worker_takes_the_jobs(new_server, model):
    with new_server("serve", "--no-worker") as server:
        account = server.account("operator", "--site-admin")
        account.provider(model.url)
        run_id = account.start(account.challenge(echo_cases(3)))
        assert account.summary(run_id)["diagnosis"] == "Waiting for a worker."
        environment = clean_environment(server.home, **server.variables)
        with subprocess.Popen([sys.executable, "-m", "versalist", "worker"], env=environment) as worker:
            try:
                assert account.finished(run_id)["score_percentage"] == 100
            finally:
                worker.terminate()
        assert worker.returncode == 0


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"DATABASE_URL": "mysql://localhost/x"}, "DATABASE_URL must look like"),
        ({"DATABASE_URL": "postgres:///x?host=/nowhere"}, "The database cannot be opened"),
        ({"VERSALIST_ENCRYPTION_KEYS": "short"}, "id:base64"),
    ],
)
def test_a_bad_setting_names_itself(tmp_path, variables, cause):
    result = versalist("worker", cwd=tmp_path, **variables)
    assert (result.returncode, cause in result.stderr, "Traceback" in result.stderr) == (1, True, False), result.stderr

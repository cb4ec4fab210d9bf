import subprocess
import sys

import httpx2
import pytest

from tests.support.cli import clean_environment
from tests.support.needs import ROOT
from tests.support.server import PASSWORD
from tests.support.sql import sql

pytestmark = pytest.mark.database


def visitor(install, url, address):
    """Any address in 127.0.0.0/8 is this machine's, and only 127.0.0.1 is a trusted proxy's."""
    return httpx2.Client(base_url=url, transport=httpx2.HTTPTransport(verify=install.tls, local_address=address))


def post_form(client, path, headers, **fields):
    token = "x" * 32
    headers = {"Cookie": f"csrftoken={token}", **headers}
    return client.post(path, data={"csrfmiddlewaretoken": token, **fields}, headers=headers)


def test_one_setting_makes_cookies_links_and_redirects_right(install):
    session, direct = install.account.session, install.server.url
    assert {cookie.name: cookie.secure for cookie in session.cookies.jar}.items() >= {
        ("sessionid", True),
        ("csrftoken", True),
    }
    assert session.get("/episodes").headers["strict-transport-security"] == "max-age=31536000"
    assert httpx2.get(f"http://127.0.0.1:{install.http_port}/a?b").headers["location"] == f"{install.url}/a?b"
    insecure = httpx2.get(f"{direct}/a?b", headers={"X-Forwarded-Proto": "http"})
    assert (insecure.status_code, insecure.headers["location"]) == (301, f"{install.url}/a?b")
    assert httpx2.get(f"{direct}/healthz").status_code == 200
    assert session.get("/sign-in", headers={"Host": "other.test"}).status_code == 400
    for origin, status in ((install.url, 302), ("https://other.test", 403), (install.url.replace("s:", ":"), 403)):
        workspace = {"workspace": install.account.get("/api/v1/me")["workspace"]["id"]}
        assert session.post("/workspace/switch", data=workspace, headers={"Origin": origin}).status_code == status


def test_an_upload_meets_the_products_limits_and_not_the_proxys(install):
    large = [{"input": f"{number} " + "x" * 900_000, "expected": "y"} for number in range(3)]
    assert install.account.challenge(large)["version"] == 1
    refused = install.account.api.post("/api/episodes", content=b" " * 70_000)
    assert refused.json()["error"]["code"] == "PAYLOAD_TOO_LARGE"


def test_a_client_is_known_by_its_real_address(install):
    headers = {"Origin": install.url, "X-Forwarded-For": "203.0.113.9"}
    for url, address in ((install.url, "127.0.0.2"), (install.server.url, "127.0.0.3")):
        with visitor(install, url, address) as client:
            reply = post_form(client, "/accounts/login/", headers, login=install.account.email, password=PASSWORD)
        assert reply.status_code == 302
    known = {str(address) for (address,) in sql(install.server, "SELECT ip FROM usersessions_usersession")}
    assert known == {"127.0.0.1", "127.0.0.2", "127.0.0.3"}


def test_one_clients_attempts_do_not_lock_out_another(install):
    def attempt(client, number):
        return post_form(client, "/accounts/login/", {"Origin": install.url, "X-Forwarded-For": f"203.0.113.{number}"})

    with visitor(install, install.url, "127.0.0.4") as eager, visitor(install, install.url, "127.0.0.5") as other:
        assert [attempt(eager, number).status_code for number in range(31)] == [200] * 30 + [429]
        assert attempt(other, 0).status_code == 200


def test_djangos_deployment_check_is_clean(tmp_path):
    command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    variables = {
        "VERSALIST_BASE_URL": "https://Evals.example.com:443/",
        "DJANGO_SETTINGS_MODULE": "versalist_site.settings",
    }
    result = subprocess.run(command, env=clean_environment(tmp_path, **variables), capture_output=True, text=True)
    assert (result.returncode, "no issues" in result.stdout) == (0, True), result.stderr

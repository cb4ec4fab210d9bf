"""Two web processes and two workers, started together on an empty PostgreSQL, each with a data folder of its own."""

import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx2
import pytest

from tests.support.databases import ON_POSTGRESQL
from tests.support.deployment import Deployment
from tests.support.mail_server import MailServer
from tests.support.people import echo_cases
from tests.support.server import PASSWORD, Account, wait_for
from versalist.formats.verifying import public_keys, verify

pytestmark = [pytest.mark.database, pytest.mark.skipif(not ON_POSTGRESQL, reason="several machines need PostgreSQL")]
GOVERNANCE = "/api/v1/governance"


@pytest.fixture(scope="module")
def machines():
    with MailServer() as post, ThreadPoolExecutor() as threads:
        mail = {"VERSALIST_SMTP_URL": f"smtp://127.0.0.1:{post.port}", "VERSALIST_MAIL_FROM": "evals@example.com"}
        # With one job each, two runs are sure to be on two workers.
        with Deployment(VERSALIST_CONCURRENT_RUNS="1", **mail) as deployment:
            workers = [deployment.worker() for _ in range(2)]
            servers = [deployment.server("serve", "--no-worker") for _ in range(2)]
            list(threads.map(lambda server: server.start(), servers))
            one = servers[0].account("operator", "--site-admin", "--company", "Acme")
            other = Account(servers[1], one.email, one.key)
            for worker in workers:
                worker.ready()
            yield SimpleNamespace(deployment=deployment, one=one, other=other, post=post)
            assert [worker.stop() for worker in workers] == [0, 0]
            assert "Traceback" not in deployment.logs
            assert {file.name for file in deployment.folder.glob("*-*/data/*")} == {"in-use.lock"}


def test_migrations_ran_once(machines):
    counts = "SELECT ARRAY[count(*), count(DISTINCT (app, name))] FROM django_migrations"
    applied, distinct = machines.deployment.value(counts)
    assert applied == distinct > 0


def test_a_session_a_form_and_a_count_of_attempts_hold_on_every_machine(machines):
    session, urls = machines.one.session, [machines.one.server.url, machines.other.server.url]
    pasted = {"pasted": "input,expected\nSENTINEL,b"}
    assert (
        "SENTINEL" in session.post(f"{urls[1]}/challenges/new/preview", data=pasted, headers={"Origin": urls[1]}).text
    )
    with httpx2.Client() as guesser:
        guesser.get(f"{urls[0]}/accounts/login/")
        form = {"login": "who@example.com", "password": PASSWORD, "csrfmiddlewaretoken": guesser.cookies["csrftoken"]}
        pages = [guesser.post(f"{urls[n % 2]}/accounts/login/", data=form).text for n in range(6)]
    assert ["Too many" in page for page in pages] == [False] * 5 + [True]


@pytest.mark.parametrize("limit", [5, 1])
def test_a_credentials_limit_holds_across_workers_and_none_starves(machines, model, limit):
    model.answer = lambda call: time.sleep(0.05) or call.user
    model_id = machines.one.provider(model.url, name=f"p{limit}", api_key="sk-shared", max_concurrency=limit)
    long = machines.one.start(machines.one.challenge(echo_cases(2_000)), model_id=model_id)
    wait_for(lambda: model.calls)
    short = machines.other.finished(machines.other.start(machines.one.challenge(echo_cases(4)), model_id=model_id))
    assert (short["score_percentage"], machines.other.summary(long)["status"]) == (100, "running")
    machines.other.post(f"/api/episodes/{long}/cancel")
    assert model.most_in_flight == limit
    assert {call.headers["authorization"] for call in model.calls} == {"Bearer sk-shared"}


def test_chores_and_decisions_happen_once_and_any_machine_signs(machines, model):
    one, other = machines.one, machines.other
    one.session.post("/profile/notifications", data={"mails_ended_runs": "on"})
    model.answer = lambda call: call.user if call.system == "Repeat." else "no"
    model_id, challenge = one.provider(model.url), one.challenge(echo_cases(5))
    silent = one.post("/api/v1/runs", {"challenge_id": challenge["id"], "model_id": "mine", "idle_seconds": 1})
    one.post("/api/v1/models/approvals", {"model_id": model_id, "snapshot_date": "2026-01-01"})
    skill = one.post("/api/skills/registry", {"slug": "skill", "content": "Refuse."})
    change = {"base_version_id": skill["version_id"], "proposed_content": "Repeat.", "rationale": "Better"}
    amendment = one.post(f"{GOVERNANCE}/amendments", {"skill_bundle_id": skill["id"], **change})
    frozen = {"amendment_id": amendment["id"], "challenge_id": challenge["id"], "model_id": model_id}
    other.post(f"{GOVERNANCE}/comparisons", frozen)

    assert "abandoned" in other.finished(silent["id"])["error_message"]
    wait_for(lambda: machines.post.received and not machines.deployment.value("SELECT count(*) FROM accounts_notice"))
    assert ["comparison" in mail["Subject"] for mail in machines.post.received] == [True]
    for rows in (
        "accounts_auditevent WHERE action = 'decision.recorded'",
        f"corpus_failure WHERE run_id = '{silent['id']}'",
    ):
        assert machines.deployment.value(f"SELECT count(*) FROM {rows}") == 1
    (key,) = one.get(f"{GOVERNANCE}/signing-keys")["items"]
    package = other.get(f"{GOVERNANCE}/amendments/{amendment['id']}/export")["package"]
    assert verify(package, public_keys(key["public_key_pem"].encode()))[1] == key["key_id"]


def test_a_process_that_would_make_keys_of_its_own_does_not_start(machines, tmp_path):
    result = machines.one.server.cli("worker", VERSALIST_DATA_DIR=str(tmp_path), VERSALIST_ENCRYPTION_KEYS="")
    assert (result.returncode, "with other keys" in result.stderr) == (1, True), result.stderr

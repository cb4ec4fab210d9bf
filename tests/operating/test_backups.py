import json
import re
import stat
import uuid

import pytest
from django.apps import apps

from common.encryption import new_key
from tests.operating import checks
from tests.released.installation import stored, unpack
from tests.support.cli import versalist
from tests.support.databases import scratch_database
from tests.support.people import echo_cases
from tests.support.server import Account, Server
from tests.support.sql import sql
from versalist_site.backup.archive import zstd
from versalist_site.backup.schema import kind_of

pytestmark = pytest.mark.database

SESSIONS = "SELECT session_key FROM django_session"
JUDGED = [{"id": "d", "scorer": {"kind": "judge", "model_id": "local/echo", "criteria": "Fine?"}}]


def refusal(result):
    assert (result.returncode, "Traceback" in result.stderr) == (1, False), result.stdout + result.stderr
    return result.stderr


def hold_an_answer(account):
    body = {"challenge_id": account.challenge(echo_cases(1), None, JUDGED)["id"], "model_id": "mine"}
    begun = account.api.post("/api/v1/runs", json=body, headers={"Idempotency-Key": str(uuid.uuid4())}).json()
    steps = [{"gold_item_id": begun["cases"][0]["gold_item_id"], "agent_output": "HELD_ANSWER"}]
    account.api.post(f"/api/v1/runs/{begun['id']}/steps", json={"steps": steps}).raise_for_status()
    return begun["id"]


def test_a_backup_made_while_serving_restores_a_run_a_payload_and_a_release(install, tmp_path, model):
    source, facts, file = install.server, install.facts, tmp_path / "backup"
    held_run_id, before = hold_an_answer(install.account), checks.replies(install.account, facts)
    columns = "provider, uid, last_login, date_joined, extra_data, user_id"
    identity = "'oidc', 'subject', created_at, created_at, '{}', id"
    sql(source, f"INSERT INTO socialaccount_socialaccount ({columns}) SELECT {identity} FROM accounts_user LIMIT 1")
    assert source.cli("admin", "backup", file).returncode == 0
    assert "Stop it first" in refusal(source.cli("admin", "restore", file, "--replace"))

    content = zstd.decompress(file.read_bytes()).decode()
    ((payload,),), sessions = sql(source, "SELECT max(ciphertext) FROM corpus_payload"), sql(source, SESSIONS)
    assert [secret for secret in (payload, *(key for (key,) in sessions)) if secret in content] == []
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    # A backup from PostgreSQL goes to SQLite here. The next test goes the other way.
    target = Server(tmp_path)
    assert json.loads(target.cli("admin", "restore", file, "--json").stdout)["ended_runs"] == 1
    assert sql(target, "SELECT uid FROM socialaccount_socialaccount") == [("subject",)]
    with target:
        account = Account(target, facts["email"], facts["api_key"])
        assert checks.replies(account, facts) == before
        checks.check_run_skill_and_release(account, facts)
        record = f"/api/v1/corpus/rollouts/{facts['runs']['first']}"
        (reference,) = account.get(record)["payload_refs"]
        (released,) = stored(source.home, "replies.json")["owner"][record]["body"]["payload_refs"]
        assert (reference["state"], reference["digest"]) == ("withdrawn", released["digest"])
        assert checks.read_payload(account, reference).json()["error"]["code"] == "PAYLOAD_CONSENT_INACTIVE"
        assert "restored from a backup" in account.summary(held_run_id)["error_message"]
        assert "HELD_ANSWER" in account.api.get(f"/api/episodes/{held_run_id}/export").text
        checks.check_new_work(account, facts, model)
    assert "No worker is alive" in target.cli("doctor", "worker").stdout


def test_a_restore_replaces_only_when_told_and_wholly_or_not_at_all(tmp_path):
    unpack(tmp_path)
    keys = (tmp_path / "data" / "secrets.json").read_text()
    # Without one app, it is as an earlier release would have made it.
    older = re.sub(rb'\["sessions","0001_initial"\],?', b"", zstd.decompress((tmp_path / "backup").read_bytes()))
    older = re.sub(rb'\{"table":"django_session".*\n(\[.*\n)*', b"", older).replace(b"],]}", b"]]}")
    (tmp_path / "older").write_bytes(zstd.compress(older.replace(b'"Kept"', b'"Older"')))
    with scratch_database() as database:
        server = Server(tmp_path, **database)

        def company():
            return sql(server, "SELECT name FROM accounts_workspace WHERE NOT is_personal")

        assert server.cli("admin", "restore", "older", "--replace").returncode == 0
        assert (company(), sql(server, "SELECT count(*) FROM django_session")) == ([("Older",)], [(0,)])
        assert "Pass --replace" in refusal(server.cli("admin", "restore", "backup"))
        # This is found only once every row has been loaded.
        other_keys = server.cli("admin", "restore", "backup", "--replace", VERSALIST_ENCRYPTION_KEYS=new_key())
        assert "Nothing was restored" in refusal(other_keys)
        assert company() == [("Older",)]
    assert json.loads((tmp_path / "data" / "secrets.json").read_text()) == json.loads(keys)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda whole: whole[:-1], "cut short"),
        (lambda whole: whole[:-2] + bytes([whole[-2] ^ 1]) + whole[-1:], "damaged"),
        (lambda whole: zstd.compress(zstd.decompress(whole).replace(b"0001_initial", b"9999_later", 1)), "newer"),
    ],
)
def test_a_bad_file_is_refused_and_nothing_is_stored(tmp_path, change, cause):
    unpack(tmp_path)
    (tmp_path / "bad").write_bytes(change((tmp_path / "backup").read_bytes()))
    server = Server(tmp_path, VERSALIST_DATA_DIR=str(tmp_path / "new"))
    assert cause in refusal(server.cli("admin", "restore", "bad"))
    assert not (tmp_path / "new" / "secrets.json").exists()


def test_no_backup_is_made_without_the_database_or_its_keys(install, tmp_path):
    assert "no Versalist database" in refusal(versalist("admin", "backup", "backup", cwd=tmp_path))
    other_keys = install.server.cli("admin", "backup", tmp_path / "backup", VERSALIST_ENCRYPTION_KEYS=new_key())
    assert ("missing or wrong" in refusal(other_keys), list(tmp_path.iterdir())) == (True, [])


def test_a_move_needs_a_postgresql_database_to_itself(install, tmp_path):
    unpack(tmp_path)
    url = install.server.variables.get("DATABASE_URL", "")
    cause = refusal(Server(tmp_path, DATABASE_URL=url).cli("admin", "move-to-postgresql"))
    assert ("other connections" if url else "Set DATABASE_URL") in cause
    assert (tmp_path / "data" / "versalist.sqlite3").exists()


def test_the_file_that_a_move_leaves_holds_no_payload(install):
    if not install.server.variables.get("DATABASE_URL"):
        pytest.skip("only the installation on PostgreSQL was moved")
    (left,) = (install.server.home / "data").glob("versalist.sqlite3*")
    payloads = sql(install.server, "SELECT ciphertext FROM corpus_payload WHERE ciphertext IS NOT NULL")
    assert payloads
    assert not any(text[100:160].encode() in left.read_bytes() for (text,) in payloads)


def test_every_column_has_a_form_in_a_copy():
    fields = [field for model in apps.get_models(include_auto_created=True) for field in model._meta.concrete_fields]
    assert {kind_of(field) for field in fields} >= {"bytes", "datetime", "text"}

"""What the backup tests check in the `install` fixture's data, and in a copy of it."""

import base64
import json

from tests.released.sample_work import AWKWARD, GOVERNANCE, PROVIDER_KEY
from tests.support.sql import sql
from versalist.formats import verifying


def check_run_skill_and_release(account, facts):
    run = account.get(f"/api/episodes/{facts['runs']['first']}")
    assert (run["score_percentage"], run["total_step_count"], "HIDDEN" in json.dumps(run)) == (66.7, 6, False)
    assert [step["agent_output"] for step in run["steps"]] == ["no idea", "no idea", "text 3", "text 4", AWKWARD]
    assert "66.7" in account.session.get(f"/runs/{facts['runs']['first']}").text
    assert "HIDDEN" in account.session.get("/challenges/kept/edit/cases").text
    files = account.get("/api/skills/registry/kept/versions/1/files")["items"]
    assert bytes(range(256)) in [base64.b64decode(file["content_base64"]) for file in files]
    public = verifying.public_keys(account.session.get("/governance/signing-keys.pem").content)
    statement, _ = verifying.verify(
        account.get(f"{GOVERNANCE}/releases/{facts['releases']['promoted']}")["package"], public
    )
    assert facts["skills"]["kept"] in json.dumps(statement)


def read_payload(account, reference):
    return account.session.get(f"/api/v1/corpus/payloads/{reference['id']}")


def check_new_work(account, facts, model):
    """A new run uses the stored provider key, takes new row ids, and keeps a payload."""
    sql(account.server, f"UPDATE catalog_credential SET base_url = '{model.url}'")
    run = account.finished(account.start({"id": facts["challenges"]["kept"]}, model_id="local/echo"))
    assert (run["score_percentage"], model.calls[0].headers["authorization"]) == (100, f"Bearer {PROVIDER_KEY}")
    (reference,) = account.get(f"/api/v1/corpus/rollouts/{run['id']}")["payload_refs"]
    assert read_payload(account, reference).json()["content"]["steps"][4]["input"] == AWKWARD
    return run


def replies(account, facts):
    """Between them, they show a value of every kind of column."""
    run = facts["runs"]["first"]
    paths = [f"/api/episodes/{run}{part}" for part in ("", "/trace", "/export")]
    paths += [f"{GOVERNANCE}/{part}" for part in ("amendments", "comparisons", "releases", "signing-keys")]
    paths += ["/api/v1/me", "/api/challenges/kept", "/api/skills/registry/kept", "/api/v1/models/approvals"]
    return {path: account.get(path) for path in paths}

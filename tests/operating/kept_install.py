"""Opens an installation that a release made, and checks what it must still hold."""

import base64
import json
import tarfile

from tests.operating.keep_install import AWKWARD, GOVERNANCE, KEPT, PROVIDER_KEY
from tests.support.sql import sql
from versalist.formats import signing

ARCHIVES = sorted(KEPT.glob("*.tar.xz"), key=lambda file: [int(part) for part in file.name.split(".")[:3]])


def unpack(home, archive=ARCHIVES[0]):
    """Leaves `data/` and `backup` there, and returns the ids of what they hold."""
    with tarfile.open(archive) as packed:
        packed.extractall(home, filter="data")
    (home / "data").chmod(0o700)
    return json.loads((home / "facts.json").read_text())


def check_run_skill_and_release(account, facts):
    run = account.get(f"/api/episodes/{facts['run_id']}")
    assert (run["score_percentage"], run["total_step_count"], "HIDDEN" in json.dumps(run)) == (66.7, 6, False)
    assert [step["agent_output"] for step in run["steps"]] == ["no idea", "no idea", "text 3", "text 4", AWKWARD]
    assert "66.7" in account.session.get(f"/runs/{facts['run_id']}").text
    assert "HIDDEN" in account.session.get("/challenges/kept/edit/cases").text
    files = account.get("/api/skills/registry/kept/versions/1/files")["items"]
    assert bytes(range(256)) in [base64.b64decode(file["content_base64"]) for file in files]
    public = signing.public_keys(account.session.get("/governance/signing-keys.pem").content)
    statement, _ = signing.verify(account.get(f"{GOVERNANCE}/releases/{facts['release_id']}")["package"], public)
    assert facts["skill_id"] in json.dumps(statement)


def read_payload(account, reference):
    return account.session.get(f"/api/v1/corpus/payloads/{reference['id']}")


def check_new_work(account, facts, model):
    """A new run uses the stored provider key, takes new row ids, and keeps a payload."""
    sql(account.server, f"UPDATE catalog_credential SET base_url = '{model.url}'")
    run = account.finished(account.start({"id": facts["challenge_id"]}, model_id="local/echo"))
    assert (run["score_percentage"], model.calls[0].headers["authorization"]) == (100, f"Bearer {PROVIDER_KEY}")
    (reference,) = account.get(f"/api/v1/corpus/rollouts/{run['id']}")["payload_refs"]
    assert read_payload(account, reference).json()["content"]["steps"][4]["input"] == AWKWARD
    return run


def replies(account, facts):
    """Between them, they show a value of every kind of column."""
    run = facts["run_id"]
    paths = [f"/api/episodes/{run}{part}" for part in ("", "/trace", "/export")]
    paths += [f"{GOVERNANCE}/{part}" for part in ("amendments", "comparisons", "releases", "signing-keys")]
    paths += ["/api/v1/me", "/api/challenges/kept", "/api/skills/registry/kept", "/api/v1/models/approvals"]
    return {path: account.get(path) for path in paths}

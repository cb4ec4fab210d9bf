import base64
import json
import uuid

from runs.engine.execution import execute_run
from tests.support.people import ok
from versalist.client.cli.main import main

API = "/api/v1/governance"


def approve_model(admin, model_id="local/echo"):
    return ok(admin.post("/api/v1/models/approvals", {"model_id": model_id, "snapshot_date": "2026-01-01"}))


def proposed(caller, skill, content, *findings):
    body = {
        "skill_bundle_id": skill["id"],
        "base_version_id": skill["version_id"],
        "proposed_content": content,
        "rationale": "It should help.",
        "finding_ids": [finding["id"] for finding in findings],
    }
    return ok(caller.post(f"{API}/amendments", body))


def register(caller, amendment, challenge, **fields):
    body = {"amendment_id": amendment["id"], "challenge_id": challenge["id"], "model_id": "local/echo", "seed": 7}
    return caller.post(f"{API}/comparisons", body | fields)


def compared(caller, amendment, challenge, **fields):
    """Registers a comparison, does the worker's part here, and reads the result."""
    comparison = ok(register(caller, amendment, challenge, **fields))
    execute_run(uuid.UUID(comparison["candidate_episode_id"]))
    return ok(caller.get(f"{API}/comparisons/{comparison['id']}"))


def promote(admin, decision, previous=None):
    body = {"action": "promote", "decision_id": decision["id"], "previous_release_id": previous and previous["id"]}
    return admin.post(f"{API}/releases", body)


def roll_back(admin, release):
    return admin.post(f"{API}/releases", {"action": "rollback", "previous_release_id": release["id"]})


def statement_of(package):
    return json.loads(base64.b64decode(package["payload"]))


def verified(caller, release, folder, capsys):
    """What `versalist verify` prints of a release that passes it."""
    (folder / "keys").write_text(caller.page("/governance/signing-keys.pem"))
    (folder / "package").write_text(json.dumps(release))
    assert main(["verify", str(folder / "package"), "--public-key", str(folder / "keys")]) == 0
    return capsys.readouterr().out

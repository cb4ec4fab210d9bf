"""Against a real server: the gate command, racing releases, and a rotation of the key."""

import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.governance.conftest import answer_by_skill
from tests.support.governance import API
from tests.support.model_server import failure
from tests.support.people import echo_cases

pytestmark = pytest.mark.once


@pytest.fixture
def propose(account, model):
    def slow_baseline(call):
        time.sleep(0.3 if "extra" in call.system else 0)
        return failure(400) if "break" in call.system else answer_by_skill(call)

    model.answer = slow_baseline
    account.provider(model.url)
    account.post("/api/v1/models/approvals", {"model_id": "local/echo", "snapshot_date": "2026-01-01"})
    challenge = account.challenge(echo_cases(6))
    skill = account.post("/api/skills/registry", {"slug": uuid.uuid4().hex[:8], "content": "Miss 1 2 extra"})

    def start(content, *, compare=True):
        change = {"base_version_id": skill["version_id"], "proposed_content": content, "rationale": "Better"}
        amendment = account.post(f"{API}/amendments", {"skill_bundle_id": skill["id"], **change})
        if compare:
            frozen = {"challenge_id": challenge["id"], "model_id": "local/echo", "seed": 1}
            account.post(f"{API}/comparisons", {"amendment_id": amendment["id"], **frozen})
        return amendment["id"]

    return start


def test_gate_waits_and_exits_by_the_outcome(account, propose):
    changes = [propose("Miss none"), propose("Miss 6"), propose("Just break"), propose("Untried", compare=False)]
    results = [account.cli("gate", change) for change in [*changes, str(uuid.uuid4())]]
    assert [result.returncode for result in results] == [0, 3, 4, 5, 1]
    assert "failed" in next(line for line in results[1].stdout.splitlines()[1:] if "loss on a case" in line)
    assert "it gains 33.3 points" in results[0].stdout and "Goal: improve, on local/echo." in results[0].stdout
    assert "Broken: 1 case (" in results[1].stdout


def test_of_racing_releases_exactly_one_wins(site, account, propose, tmp_path):
    changes = [propose("Miss none"), propose("Miss 1")]
    decisions = [json.loads(account.cli("gate", change, "--json").stdout)["decision_id"] for change in changes]

    def release(decision_id):
        body = {"action": "promote", "decision_id": decision_id, "previous_release_id": None}
        return httpx2.post(f"{site.url}{API}/releases", json=body, headers={"x-api-key": account.key}, timeout=60)

    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(release, decisions * 4))
    assert sorted(reply.status_code for reply in replies) == [201] + [409] * 7

    won = next(reply.json() for reply in replies if reply.status_code == 201)
    new_key_id = json.loads(site.cli("admin", "rotate-signing-key", "--json").stdout)["key_id"]
    undone = account.post(f"{API}/releases", {"action": "rollback", "previous_release_id": won["id"]})
    assert won["package"]["signatures"][0]["keyid"] != new_key_id == undone["package"]["signatures"][0]["keyid"]
    (tmp_path / "keys.pem").write_text(httpx2.get(f"{site.url}/governance/signing-keys.pem").text)
    (tmp_path / "package").write_text(json.dumps(won["package"]))
    assert site.cli("verify", str(tmp_path / "package"), "--public-key", str(tmp_path / "keys.pem")).returncode == 0

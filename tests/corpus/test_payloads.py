import json
from datetime import timedelta
from itertools import product

import pytest
from django.utils import timezone

from accounts.models import AuditEvent, Workspace
from common.encryption import new_key
from corpus.models import Payload, PayloadPolicy
from corpus.payloads import build_pending_payload
from corpus.retention import purge
from tests.support.people import error_of, ok
from tests.support.server import wait_for
from tests.support.sql import sql
from tests.support.stored import raw_storage
from versalist.redaction.payloads import redact

CASES = [
    {"input": "Write to ada@example.com", "expected": "x"},
    {"input": "HIDDEN_INPUT", "expected": "x", "private": True},
]
POLICY = "/api/v1/corpus/payload-policy"


def choose(person, mode, days=7):
    return person.client.put(POLICY, {"mode": mode, "retention_days": days}, content_type="application/json")


def reference_of(person, run):
    return ok(person.get("/api/v1/corpus/rollouts", episode_id=run["id"]))["items"][0]["payload_refs"][0]


def read(person, reference):
    return person.get(f"/api/v1/corpus/payloads/{reference['id']}")


@pytest.fixture
def kept(runner):
    """Runs under a policy, in an environment that allows payloads, and gives the payload's reference."""
    challenge = runner.challenge(CASES)
    runner.environment(challenge, sandbox_type="none", allow_payload_retention=True)

    def run(mode="encrypted_raw", days=7):
        ok(choose(runner, mode, days))
        return reference_of(runner, runner.run(challenge))

    return run


@pytest.mark.parametrize(
    ("mode", "manifest", "authorized"),
    list(product(["metadata_only", "redacted", "encrypted_raw"], [None, False, True], [False, True])),
)
def test_a_payload_is_kept_only_when_all_three_allow_it(runner, admin, mode, manifest, authorized):
    challenge = runner.challenge(CASES)
    if manifest is not None:
        runner.environment(challenge, sandbox_type="none", allow_payload_retention=manifest)
    admin.submit("/settings/payloads/capture", authorized="yes" if authorized else "no")
    ok(choose(runner, mode))
    reference, is_kept = (
        reference_of(runner, runner.run(challenge)),
        bool(mode != "metadata_only" and manifest and authorized),
    )
    assert (reference["mode"], len(reference["digest"]), Payload.objects.exists()) == (
        mode if is_kept else "metadata_only",
        64,
        is_kept,
    )
    response = read(runner, reference)
    assert (response.status_code, "HIDDEN" in response.text) == (200 if is_kept else 404, False)
    assert ("ada@example.com" in response.text, "[EMAIL]" in response.text) == (
        is_kept and mode != "redacted",
        is_kept and mode == "redacted",
    )
    assert runner.page("/settings/payloads").count("Not met") == [
        mode == "metadata_only",
        not manifest,
        not authorized,
    ].count(True)


def test_the_default_policy_and_its_limits(owner):
    assert [ok(owner.get(POLICY))[name] for name in ("mode", "retention_days")] == ["metadata_only", 7]
    assert [
        choose(owner, *wish).status_code for wish in (("redacted", 0), ("redacted", 31), ("raw", 7), ("redacted", 30))
    ] == [400, 400, 400, 200]
    owner.submit("/workspace/switch", workspace=owner.actor.memberships[0].workspace_id)
    assert ok(owner.get(POLICY))["mode"] == "metadata_only"


def test_only_the_owner_reads_one_in_a_session_and_it_is_audited(kept, runner, admin):
    reference = kept()
    assert [read(each, reference).status_code for each in (admin, runner.with_key(), runner)] == [404, 403, 200]
    assert "ada@example.com" in runner.page(f"/corpus/payloads/{reference['id']}")
    assert AuditEvent.objects.filter(action="payload.read", actor=runner.user, subject=reference["id"]).count() == 2


@pytest.mark.parametrize("way", ["metadata_only", "redacted", "fewer days", "capture revoked", "left the company"])
def test_tightening_ends_consent_for_good(kept, runner, admin, way):
    reference = kept()
    if way == "capture revoked":
        for answer in ("no", "yes"):
            admin.submit("/settings/payloads/capture", authorized=answer)
    elif way == "left the company":
        admin.submit(f"/company/members/{runner.actor.membership.id}", remove="")
        runner.submit(admin.invite("member"))
        purge()
    else:
        choose(runner, *(("encrypted_raw", 6) if way == "fewer days" else (way,)))
    choose(runner, "encrypted_raw", 30)
    assert read(runner, reference).status_code == 403
    assert read(runner, reference).json()["error"]["message"] == "Payload consent is no longer active"
    assert Payload.objects.get().ciphertext is None
    assert reference_of(runner, {"id": Payload.objects.get().run_id})["digest"] == reference["digest"]


def test_loosening_keeps_what_was_kept(kept, runner):
    reference = kept("redacted", 3)
    choose(runner, "encrypted_raw", 30)
    choose(runner, "redacted", 3)
    assert read(runner, reference).status_code == 200


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda: Payload.objects.update(expires_at=timezone.now() - timedelta(seconds=1)), 410),
        (lambda: PayloadPolicy.objects.update(mode="redacted"), 403),
        (lambda: Workspace.objects.update(captures_traces=False), 403),
    ],
)
def test_a_read_does_not_wait_for_the_purge(kept, runner, change, status):
    reference = kept()
    change()
    assert (read(runner, reference).status_code, Payload.objects.get().ciphertext is None) == (status, False)


def test_ciphertext_is_bound_to_its_record(kept, runner):
    first, second = kept(), kept()
    Payload.objects.filter(id=first["id"]).update(ciphertext=Payload.objects.get(id=second["id"]).ciphertext)
    assert (read(runner, first).status_code, read(runner, second).status_code) == (503, 200)


def test_a_wrong_key_says_so_and_destroys_nothing(kept, runner, monkeypatch):
    reference = kept()
    with monkeypatch.context() as changed:
        changed.setenv("VERSALIST_ENCRYPTION_KEYS", new_key())
        assert error_of(read(runner, reference)) == (503, "ENCRYPTION_KEY_UNAVAILABLE")
        purge()
    assert read(runner, reference).status_code == 200


def test_what_the_raw_database_queue_and_log_hold(new_server, model):
    model.answer = lambda call: "HIDDEN_OUTPUT" if "HIDDEN" in call.user else "PUBLIC_OUTPUT"

    def places(text):
        return [name for name, data in raw_storage(server).items() if text.encode() in data]

    with new_server() as server:
        account = server.account("operator", "--site-admin")
        account.provider(model.url, api_key="PROVIDER_SECRET")
        challenge, skill = (
            account.challenge(CASES),
            account.post("/api/skills/registry", {"slug": "s", "content": "SKILL_TEXT"}),
        )
        environment = f"/api/v1/environments/{account.post('/api/v1/environments', {'name': 'e'})['id']}"
        version = account.post(
            f"{environment}/versions", {"blueprint": {"sandbox_type": "none", "allow_payload_retention": True}}
        )
        account.post(f"{environment}/bindings", {"version_id": version["id"], "challenge_id": challenge["id"]})
        for mode in ("metadata_only", "redacted", "encrypted_raw"):
            account.session.put(POLICY, json={"mode": mode}).raise_for_status()
            account.finished(account.start(challenge, skill_bundle_id=skill["id"], comparison_role=None))
        payload = (
            f"/api/v1/corpus/payloads/{account.get('/api/v1/corpus/rollouts')['items'][0]['payload_refs'][0]['id']}"
        )
        assert places("HIDDEN_OUTPUT") + places("PROVIDER_SECRET") + places("[EMAIL]") == []

        stale = [text for (text,) in sql(server, "SELECT ciphertext FROM corpus_payload")]
        assert "missing or wrong" in server.cli("admin", "rotate-keys", VERSALIST_ENCRYPTION_KEYS=new_key()).stderr
        assert json.loads(server.cli("admin", "rotate-keys", "--json").stdout) == {"encrypted": 3}
        assert "SKILL_TEXT" in account.session.get(payload).text
        encrypted = [text for (text,) in sql(server, "SELECT ciphertext FROM corpus_payload")]
        assert (bool(places(encrypted[0][20:60])), stale[0][:8] == encrypted[0][:8]) == (True, False)

        sql(server, "UPDATE corpus_payload SET expires_at = '2000-01-01 00:00:00'")
        wait_for(lambda: not any(places(text[20:60]) for text in encrypted + stale), 30, 0.5)
        assert account.session.get(payload).status_code == 410
        # The purge emptied the journal, so each text is now stored once: in its case or skill.
        stored = b"".join(raw_storage(server).values())
        assert [stored.count(text) for text in (b"HIDDEN_INPUT", b"ada@example.com", b"SKILL_TEXT")] == [1, 1, 1]

        for run in account.get("/api/episodes")["items"]:
            account.session.delete(f"/api/episodes/{run['id']}").raise_for_status()
        assert places("PUBLIC_OUTPUT") == []


@pytest.mark.parametrize("consent_ends", [False, True])
def test_a_large_payload_is_redacted_after_its_run_has_ended(kept, runner, monkeypatch, consent_ends):
    monkeypatch.setattr("corpus.payloads._INLINE_BYTES", 10)
    reference = kept("redacted")
    assert (read(runner, reference).status_code, Payload.objects.get().ciphertext) == (409, None)

    def redact_meanwhile(content):
        if consent_ends:
            ok(choose(runner, "metadata_only"))
        return redact(content)

    monkeypatch.setattr("versalist.redaction.payloads.redact", redact_meanwhile)
    build_pending_payload()
    if consent_ends:
        assert (read(runner, reference).status_code, Payload.objects.get().ciphertext) == (403, None)
    else:
        content = ok(read(runner, reference))["content"]
        assert (content["steps"][0]["input"], content["truncated"]) == ("Write to [EMAIL]", False)

"""The command line's gates, against a real server."""

import json
import uuid

import pytest

from tests.support.model_server import failure
from tests.support.people import echo_cases
from tests.support.sql import sql

pytestmark = pytest.mark.once


def test_void_trials_fail_a_gate_and_their_retry_is_named(account, model):
    challenge, hosted = (
        account.challenge(echo_cases(20)),
        {"model_id": account.provider(model.url), "trials": 3, "seed": 0},
    )
    model.answer = lambda call: "wrong" if call.body["seed"] == 2 else call.user
    honest = account.finished(account.start(challenge, **hosted))["id"]
    model.answer = lambda call: failure(400) if call.body["seed"] else call.user
    broken = account.finished(account.start(challenge, **hosted))["id"]

    compared = account.cli("compare", honest, broken)
    assert (compared.returncode, "40 void trials left out (could be 33.3% to 100.0%)" in compared.stdout) == (1, True)
    assert "the difference could be from -33.3 to +33.3 points" in compared.stdout
    model.answer = lambda call: call.user
    retried = account.post(f"/api/episodes/{broken}/retry", **{"Idempotency-Key": str(uuid.uuid4())})["id"]
    compared = account.cli("compare", honest, account.finished(retried)["id"], "--markdown")
    assert (compared.returncode, "The candidate is a retry" in compared.stdout) == (0, True)


def test_a_failed_critical_case_fails_every_gate_whatever_the_score(account):
    rude = {"id": "rude", "better": "lower", "scorer": {"kind": "regex", "pattern": "rude"}}
    cases = [
        {"input": "rude", "critical": True},
        {"input": "kind"},
        {"input": "secret", "critical": True, "private": True},
    ]
    run = ("challenge", "run", account.challenge(cases, dimensions=[rude])["slug"], "--min-score", "10", "--command")
    good, bad = account.cli(*run, "echo kind", "--json"), account.cli(*run, "cat")
    assert (good.returncode, bad.returncode, "below the minimum" in bad.stdout) == (0, 3, False)
    assert "1 critical case failed.\nNot checked: 1 private critical case" in bad.stdout

    bad_id = bad.stdout.split()[-1].rpartition("/")[2]
    same = json.loads(account.cli("compare", bad_id, bad_id, "--json").stdout)
    assert same["gate_failures"] == ["in the candidate, 1 critical case failed"]
    worse = " ".join(account.cli("compare", json.loads(good.stdout)["id"], bad_id).stdout.split())
    assert "rude (lower is better) 0.0% 50.0% +50.0, worse" in worse


def test_a_run_from_before_revisions_is_offered_for_scoring_again(account, site):
    run = ("challenge", "run", account.challenge(echo_cases(1))["slug"], "--command", "cat", "--json")
    old, new = (json.loads(account.cli(*run).stdout)["id"] for _ in range(2))
    sql(site, f"UPDATE runs_run SET snapshot = '{{}}' WHERE id = '{uuid.UUID(old).hex}'")
    assert f"versalist rescore {old} {new}" in account.cli("compare", old, new).stdout

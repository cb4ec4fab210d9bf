"""schemathesis against a real server: no 5xx, and no reply off its schema."""

import contextlib
import os
from itertools import product

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis.checks import not_a_server_error
from schemathesis.core.control import SkipTest
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from tests.support.governance import API
from tests.support.people import echo_cases
from tests.support.server import wait_for

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "4"))
CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]


def plant(account, model):
    """Real ids by the name that paths, queries and bodies give them, so that requests get past the 404."""
    model.answer = lambda call: call.user if call.system == "Better" or call.user == "text 1" else "wrong"
    model_id = account.provider(model.url)
    account.post("/api/v1/models/approvals", {"model_id": model_id, "snapshot_date": "2026-01-01"})
    challenge = account.challenge([*echo_cases(3), {"input": "hidden", "expected": "hidden", "private": True}])
    skill = account.post("/api/skills/registry", {"slug": "skill", "content": "Worse"})
    environment = account.post("/api/v1/environments", {"name": "Plain"})
    version = account.post(
        f"/api/v1/environments/{environment['id']}/versions", {"blueprint": {"sandbox_type": "none"}}
    )
    target = {"challenge_id": challenge["id"], "skill_bundle_version_id": skill["version_id"]}
    sweep = account.post("/api/v1/corpus/sweeps", {"targets": [target], "model_ids": [model_id]})
    run = account.finished(sweep["cells"][0]["id"])
    source = {"episode_id": run["id"], "gold_item_id": run["steps"][1]["gold_item_id"]}
    account.post(f"{API}/findings", source)
    base = {"skill_bundle_id": skill["id"], "base_version_id": skill["version_id"]}
    amendment = account.post(f"{API}/amendments", {**base, "proposed_content": "Better", "rationale": "It is"})
    frozen = {"amendment_id": amendment["id"], "challenge_id": challenge["id"], "model_id": model_id}
    comparison = account.post(f"{API}/comparisons", frozen)
    decision = wait_for(lambda: account.get(f"{API}/comparisons/{comparison['id']}")["decision"])
    account.post(f"{API}/decisions/{decision['id']}/review", {"approve": True, "reason": "Few cases will do"})
    release = account.post(f"{API}/releases", {"action": "promote", "decision_id": decision["id"]})
    return {
        **target,
        **source,
        **base,
        **frozen,
        "run_id": comparison["candidate_episode_id"],
        "baseline": comparison["baseline_episode_id"],
        "candidate": comparison["candidate_episode_id"],
        "environment_id": environment["id"],
        "version_id": version["id"],
        "sweep_id": sweep["id"],
        "comparison_id": comparison["id"],
        "decision_id": decision["id"],
        "release_id": release["id"],
    }


def faults_of(operation, mode, account, ids):
    faults = set()
    ids = ids | {"reference": ids["skill_bundle_id" if "skill" in operation.path else "challenge_id"]}
    headers = {"X-CSRFToken": account.session.cookies["csrftoken"]}

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(operation.as_strategy(generation_mode=mode))
    def send(case):
        for part in (case.path_parameters, case.query, case.body):
            if hasattr(part, "update"):
                part.update({name: ids[name] for name in part if name in ids})
        response = case.call(headers=headers, cookies=dict(account.session.cookies))
        try:
            case.validate_response(response, checks=CHECKS)
        except schemathesis.core.failures.FailureGroup as group:
            faults.update(f"{operation.label}: {each.title}: {each.message[:300]}" for each in group.exceptions)

    # An operation with no parameters has no invalid request.
    with contextlib.suppress(SkipTest, Unsatisfiable):
        send()
    return sorted(faults)


def test_no_request_gets_a_server_error_or_a_reply_off_its_schema(site, account, model):
    ids = plant(account, model)
    config = schemathesis.Config.from_dict({"generation": {"with-security-parameters": False}})
    schema = schemathesis.openapi.from_url(f"{site.url}/api/openapi.json", config=config)
    # Saving a provider looks up its host, and no test may ask the network.
    operations = [result.ok() for result in schema.exclude(name="POST /api/v1/integrations").get_all_operations()]
    operations.sort(key=lambda operation: ["get", "put", "patch", "post", "delete"].index(operation.method))
    assert len(operations) > 60
    tried = product(operations, schemathesis.GenerationMode)
    faults = [fault for operation, mode in tried for fault in faults_of(operation, mode, account, ids)]
    assert not faults, "\n".join(faults)

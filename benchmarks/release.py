"""A change on a large challenge, from registering its comparison to its signed export."""

import time

from benchmarks.harness import endpoint, fetch_ms, product, report, seconds
from tests.support.cases import make_cases
from tests.support.server import wait_for

API, CASES = "/api/v1/governance", 5_000


def main():
    with product() as account, endpoint(0) as url:
        model_id = account.provider(url)
        account.post("/api/v1/models/approvals", {"model_id": model_id, "snapshot_date": "2026-01-01"})
        challenge = account.challenge(make_cases(CASES))
        skill = account.post("/api/skills/registry", {"slug": "skill", "content": "Repeat it."})
        change = {"base_version_id": skill["version_id"], "proposed_content": "Say it again.", "rationale": "Plainer"}
        amendment = account.post(f"{API}/amendments", {"skill_bundle_id": skill["id"], **change})
        frozen = {"amendment_id": amendment["id"], "challenge_id": challenge["id"], "model_id": model_id}
        started = time.perf_counter()
        comparison = account.post(f"{API}/comparisons", frozen)
        report("comparison_registered", ms=1000 * (time.perf_counter() - started))
        path = f"{API}/comparisons/{comparison['id']}"
        wait_for(lambda: account.get(path)["decision"], 600, 0.2)
        elapsed, progress = time.perf_counter() - started, account.get(path)["progress"]
        report("comparison_decided", seconds=elapsed, rounds=progress["round"], trials=progress["trials_done"])
        for name, path in {
            "amendment_page": f"/governance/amendments/{amendment['id']}",
            "comparison_page": f"/governance/comparisons/{comparison['id']}",
            "signed_export": f"{API}/amendments/{amendment['id']}/export",
            "metrics": f"{API}/metrics",
        }.items():
            report(name, ms=fetch_ms(account.session, path, 5))
        report("gate_command", seconds=seconds(lambda: account.cli("gate", amendment["id"])))

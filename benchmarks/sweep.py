"""A sweep of 100 jobs, from the request that starts it until the API says that it has finished."""

import time

from benchmarks.harness import endpoint, fetch_ms, product, report
from tests.support.cases import make_cases
from tests.support.server import wait_for

TARGETS, MODELS, CASES, AT_ONCE, DELAY = 20, 5, 20, 32, 0.2


def sweep_request(account, url, *, cases, at_once, name="local"):
    names = [f"model-{number}" for number in range(MODELS)]
    account.provider(url, name=name, models=names, max_concurrency=at_once)
    model_ids = [f"{name}/{model}" for model in names]
    for model_id in model_ids:
        account.post("/api/v1/models/approvals", {"model_id": model_id, "snapshot_date": "2026-01-01"})
    challenge = account.challenge(make_cases(cases))
    versions = [
        account.post("/api/skills/registry", {"slug": "s", "content": str(n)})["version_id"] for n in range(TARGETS)
    ]
    targets = [{"challenge_id": challenge["id"], "skill_bundle_version_id": version} for version in versions]
    return {"targets": targets, "model_ids": model_ids}


def timed_sweep(account, request):
    started = time.perf_counter()
    sweep = account.post("/api/v1/corpus/sweeps", request)
    wait_for(lambda: account.get("/api/v1/corpus/sweeps", limit=1)["items"][0]["status"] == "finished", 900, 0.1)
    return sweep["id"], time.perf_counter() - started


def main():
    with product() as account, endpoint(DELAY) as url:
        request, ideal = (
            sweep_request(account, url, cases=CASES, at_once=AT_ONCE),
            TARGETS * MODELS * CASES / AT_ONCE * DELAY,
        )
        for name in ("sweep_100_jobs_first_after_start", "sweep_100_jobs"):
            sweep_id, taken = timed_sweep(account, request)
            report(name, seconds=taken, ideal=ideal, ratio=taken / ideal)
        for name, path in {
            "sweep_page": f"/sweeps/{sweep_id}",
            "records_page": "/corpus",
            "failures_page": "/corpus/failures",
        }.items():
            report(name, ms=fetch_ms(account.session, path))

"""Comparisons of flaky agents through a real server: how they end, and how long one takes against its ideal."""

import itertools
import math
import statistics
import time
from collections import Counter

from benchmarks.harness import endpoint, product, report
from tests.support.flaky_model import BASELINE
from tests.support.server import wait_for

API = "/api/v1/governance"
CASES, COMPARISONS = 50, 20
AT_ONCE, DELAY = 32, 0.2
ROWS = {"no_effect": "Change nothing.", "true_gain": "Fix a tenth.", "broken_case": "Fix a tenth, and break one."}


class Comparing:
    def __init__(self, account):
        self._account, self._seeds = account, itertools.count(1)
        self._challenge = account.challenge(
            [{"input": f"text {n}", "expected": f"text {n}"} for n in range(1, CASES + 1)]
        )

    def approved(self, url, name):
        model_id = self._account.provider(url, name, max_concurrency=AT_ONCE)
        self._account.post("/api/v1/models/approvals", {"model_id": model_id, "snapshot_date": "2026-01-01"})
        return model_id

    def __call__(self, model_id, content, **fields):
        """The comparison once it is decided, and the seconds that took. Each has a new skill, so none is a retry."""
        account, seed = self._account, next(self._seeds)
        skill = account.post("/api/skills/registry", {"slug": f"skill-{seed}", "content": BASELINE})
        change = {"base_version_id": skill["version_id"], "proposed_content": content, "rationale": "To be measured"}
        amendment = account.post(f"{API}/amendments", {"skill_bundle_id": skill["id"], **change})
        frozen = {"amendment_id": amendment["id"], "challenge_id": self._challenge["id"], "model_id": model_id}
        started = time.perf_counter()
        path = f"{API}/comparisons/" + account.post(f"{API}/comparisons", {**frozen, "seed": seed, **fields})["id"]
        wait_for(lambda: account.get(path)["decision"], 600, 0.05)
        seconds = time.perf_counter() - started
        return account.get(path), seconds


def ideal_seconds(comparison):
    """A round cannot start before the last call of the one before has ended."""
    totals = [0, *(each["trials_done"] for each in comparison["progress"]["rounds"])]
    return sum(math.ceil((after - before) / AT_ONCE) * DELAY for before, after in itertools.pairwise(totals))


def main(comparisons=COMPARISONS):
    with product() as account, endpoint(0, flaky_cases=CASES) as instant, endpoint(DELAY, flaky_cases=CASES) as slow:
        compare = Comparing(account)
        model_id = compare.approved(instant, "instant")
        for name, content in ROWS.items():
            ended = [compare(model_id, content)[0] for _ in range(comparisons)]
            outcomes = Counter(each["decision"]["outcome"] for each in ended)
            calls = statistics.fmean(each["progress"]["trials_done"] for each in ended) / (2 * CASES)
            report(name, cases=CASES, **outcomes, calls_against_one_trial=calls)
        comparison, seconds = compare(compare.approved(slow, "slow"), ROWS["no_effect"], goal="hold")
        ideal, rounds = ideal_seconds(comparison), comparison["progress"]["round"]
        over = {"against_ideal": seconds / ideal, "ms_over_for_each_round": 1000 * (seconds - ideal) / rounds}
        report("comparison", seconds=seconds, ideal_seconds=ideal, rounds=rounds, **over)

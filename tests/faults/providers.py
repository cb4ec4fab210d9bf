"""Providers that misbehave."""

import time
from collections import Counter

from tests.faults.site import echo
from tests.support.model_server import Raw, failure
from versalist.providers.caller import RATE_LIMITED_ATTEMPTS

TIMEOUT_SECONDS = 2
# By model: its bad reply, and the cause of a case that never gets a better one.
FAULTS = {
    "429": (lambda: failure(429, retry_after=0.2), "provider_error"),
    "500": (lambda: failure(500), "provider_error"),
    "hangs": (lambda: time.sleep(TIMEOUT_SECONDS + 1) or "late", "timeout"),
    "half-a-body": (lambda: Raw(b'{"choices": [{"message": {"content": "hal', length=500), "provider_error"),
    "not-json": (lambda: Raw(b"\x00\xff<html>"), "provider_error"),
    "not-http": (lambda: Raw(status=9_999), "provider_error"),
    "wrong-shape": (lambda: Raw({"choices": [{"message": {"content": [[7]]}}], "usage": "many"}), "provider_error"),
    "bottomless": (lambda: Raw(b"[" * 100_000), "provider_error"),
}
CASES = [{"key": text, "input": text, "expected": text} for text in ("always", "once", "twice", *"abcdefg")]


def misbehaving(site):
    """A case that fails once or twice is scored all the same. One that always fails is void, and never zero."""
    asked = Counter()

    def answer(call):
        asked[call.model, call.user] += 1
        fails = asked[call.model, call.user] <= {"always": 99, "once": 1, "twice": 2}.get(call.user, 0)
        return FAULTS[call.model][0]() if fails else call.user

    site.model.answer = answer
    try:
        with site.fault() as figures:
            models = {name: site.account.provider(site.model.url, name=f"p-{name}", models=[name]) for name in FAULTS}
            runs = {
                name: site.start_run(CASES, model_id=model_id, timeout_seconds=TIMEOUT_SECONDS)
                for name, model_id in models.items()
            }
            site.ledger.excused.update(runs.values())
    finally:
        site.model.answer = echo
    for name, run_id in runs.items():
        run = site.account.get(f"/api/episodes/{run_id}")
        found = (run["status"], run["partial_score_percentage"], run["scored_step_count"], asked[name, "always"])
        assert found == ("failed", 100, len(CASES) - 1, RATE_LIMITED_ATTEMPTS if name == "429" else 3), (name, found)
        assert run["steps"][0]["trials"][0]["failure_cause"] == FAULTS[name][1], (name, run["steps"][0])
    return {"kinds": len(FAULTS), **figures}

"""The daily cap, reached by two runs on two workers with 32 calls under way."""

import threading
import time
from collections import Counter

from tests.faults.processes import pause_outside_a_transaction
from tests.support.cases import make_cases
from tests.support.model_server import completion
from tests.support.server import wait_for

# In dollars a million tokens. A long answer is 28 times the estimate, and costs $0.35.
OUTPUT_PRICE, LONG_TOKENS, SHORT_TOKENS = 50, 7_000, 5
EACH_AT_ONCE, FIRST_CALLS = 16, 20


class _Provider:
    """Answers each model's first calls at once. The later ones are long, and wait until they are released."""

    def __init__(self, first_tokens):
        self.usd, self.calls, self.released = 0, Counter(), threading.Event()
        self._first_tokens, self._lock = first_tokens, threading.Lock()

    def answer(self, call):
        with self._lock:
            self.calls[call.model] += 1
            is_early = self.calls[call.model] <= FIRST_CALLS
            tokens = self._first_tokens if is_early else LONG_TOKENS
            self.usd += tokens * OUTPUT_PRICE / 1e6
        if not is_early:
            self.released.wait(60)
            time.sleep(0.05)
        return completion(call.user, {"prompt_tokens": 10, "completion_tokens": tokens})

    def has_stalled(self, name):
        return self.calls[name] == FIRST_CALLS + EACH_AT_ONCE


def cap_reached(site, *, kill=False):
    """Answers turn long all at once. With `kill` they always were, and a worker dies with its calls under way."""
    challenge = site.account.challenge(make_cases(150))
    provider, usual = _Provider(LONG_TOKENS if kill else SHORT_TOKENS), site.model.answer
    before = _options(site, challenge)
    cap = before["spent_today_usd"] + (50 if kill else 25)
    other = site.deployment.worker(VERSALIST_CONCURRENT_RUNS="1").ready()
    try:
        site.model.answer = provider.answer
        _set_cap(site, cap)
        with site.fault() as figures:
            pause_outside_a_transaction(site, own := site.server.job_worker)
            try:
                run_ids = [_start_and_stall(site, challenge, provider, "first")]
            finally:
                own.resume()
            run_ids.append(_start_and_stall(site, challenge, provider, "second"))
            assert site.model.in_flight == 2 * EACH_AT_ONCE
            if kill:
                other.process.kill()
            provider.released.set()
        after, sent = _options(site, challenge), before["spent_today_usd"] + provider.usd
    finally:
        provider.released.set()
        site.model.answer = usual
        other.stop()
        _set_cap(site, before["daily_cap_usd"] + 2 * cap)
    figures |= {"killed": kill, "cap": cap, "sent": sent, "counted": after["spent_today_usd"]}
    assert all("daily spending cap" in site.account.summary(each)["error_message"] for each in run_ids)
    assert cap <= figures["counted"] and sent <= 1.1 * cap, figures
    if kill:
        assert figures["counted"] > sent - 1e-6 and after["assumed_today_usd"] > before["assumed_today_usd"], figures
    else:
        assert abs(figures["counted"] - sent) < 1e-6 and figures["extra_calls"] == 0, figures
    return figures


def _start_and_stall(site, challenge, provider, name):
    prices = {"input_price": 0, "output_price": OUTPUT_PRICE}
    model_id = site.account.provider(site.model.url, name, models=[name], max_concurrency=EACH_AT_ONCE, **prices)
    run_id = site.account.start(challenge, model_id=model_id)
    site.ledger.excused.add(run_id)
    wait_for(lambda: provider.has_stalled(name), 60)
    return run_id


def _options(site, challenge):
    return site.account.get(f"/api/challenges/{challenge['id']}/run-options")


def _set_cap(site, usd):
    with site.deployment.connect() as database:
        database.execute(f"UPDATE accounts_workspace SET daily_cap_usd = {usd}")

"""Quotas that last minutes, on a clock that jumps ahead whenever every call is waiting."""

import asyncio
import json
import selectors
import time
from collections import Counter

import pytest

from tests.support.asking import ask_all
from tests.support.model_server import completion
from versalist.providers.calls import Prompt, Reply, from_user
from versalist.providers.transport import Response, Transport


class JumpingClock(selectors.DefaultSelector):
    now = 1_000.0

    def select(self, timeout=None):
        ready = super().select(0)
        if not ready and timeout:
            self.now += timeout + 1e-6
        return ready


@pytest.fixture
def run_against(monkeypatch):
    """Asks `cases` questions of a provider that refuses a call when `refusal(seconds, text)` gives headers."""

    def run(refusal, cases):
        clock, calls = JumpingClock(), []

        async def post(_, body):
            calls.append(clock.now - JumpingClock.now)
            if (headers := refusal(calls[-1], body["messages"][0]["content"])) is not None:
                await asyncio.sleep(0.1)
                return Response(429, headers, "Too many requests")
            await asyncio.sleep(1)
            return Response(200, {}, json.dumps(completion("a").body))

        prompts = [Prompt("echo", None, from_user(str(number))) for number in range(cases)]
        with (
            monkeypatch.context() as patch,
            asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(clock)) as runner,
        ):
            patch.setattr(time, "monotonic", lambda: clock.now)
            patch.setattr(Transport, "post", post)
            return runner.run(ask_all("http://127.0.0.1/v1", prompts)), calls

    return run


@pytest.mark.parametrize("says", ["nothing", "the truth"])
@pytest.mark.parametrize(("cases", "per_minute"), [(2, 1), (32, 5), (200, 10), (200, 60)])
def test_no_call_is_lost_to_a_quota_per_minute(run_against, cases, per_minute, says):
    used = Counter()

    def refusal(seconds, _):
        used[seconds // 60] += 1
        waits = {"nothing": "", "the truth": str(60 - seconds % 60)}
        return {"retry-after": waits[says]} if used[seconds // 60] > per_minute else None

    replies, calls = run_against(refusal, cases)
    assert [type(reply) for reply in replies] == [Reply] * cases
    assert calls[-1] < 60 * cases / per_minute + 30
    assert len(calls) < 3 * cases + 100


def test_a_limit_that_never_lifts_stops_the_run(run_against):
    failures, calls = run_against(lambda *_: {}, 2)
    assert sorted(failure.breaks_every_call for failure in failures) == [False, True]
    assert 60 < calls[-1] < 180


def test_one_case_that_is_always_refused_stops_nothing(run_against):
    (failure, *replies), _ = run_against(lambda _, text: {} if text == "0" else None, 100)
    assert (failure.http_status, failure.breaks_every_call, {reply.text for reply in replies}) == (429, False, {"a"})

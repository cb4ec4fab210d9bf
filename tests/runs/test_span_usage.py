"""Tokens in spans: other libraries' names for them, and calls that two libraries both report."""

from itertools import permutations

import pytest

from runs.models import TraceEvent
from tests.runs.test_otlp import TRACE, send, span
from tests.support.people import ok

OTHER_TRACE = "1" * 32


@pytest.fixture
def run(owner):
    return owner.begin(owner.challenge())


def call(number, response="msg_1", parent=1, trace=TRACE, second=0, received=50, **more):
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "claude-sonnet-4-5",
        "gen_ai.response.id": response,
        "gen_ai.usage.input_tokens": 1000,
        "gen_ai.usage.output_tokens": received,
    }
    start = (1_700_000_000 + second) * 10**9 + number
    times = {"startTimeUnixNano": str(start), "endTimeUnixNano": str(start + 10**9)}
    return span(number, parent, trace, **(attributes | more)) | times


def totals(owner, run):
    summary = owner.trace(run["id"])["summary"]
    return summary["calls"], summary["total_tokens"], round(summary["estimated_cost_usd"], 6)


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize("together", [True, False])
def test_two_spans_of_one_response_count_once_by_the_fuller(owner, run, order, together):
    spans = [span(1), call(2), call(3, gen_ai__usage__cache_read__input_tokens=500)]
    for batch in [order] if together else zip(order * 2):
        ok(send(owner, run, *(spans[index] for index in batch)))
    assert totals(owner, run) == (1, 1050, 0.0024)
    assert "msg_1" not in str(list(TraceEvent.objects.values()))


@pytest.mark.parametrize(
    ("other", "calls"),
    [
        ({"parent": 2}, 1),
        ({"parent": None, "trace": OTHER_TRACE}, 1),
        ({"received": 51}, 1),
        ({"response": "msg_2"}, 2),
        ({"second": 5, "received": 51}, 2),
        ({"second": 5, "parent": None, "trace": OTHER_TRACE}, 2),
    ],
)
def test_calls_that_only_share_an_id_both_count(owner, run, other, calls):
    for each in (call(2), call(3, **other)):
        ok(send(owner, run, each))
    assert totals(owner, run)[0] == calls


@pytest.mark.parametrize(
    "names",
    [
        "gen_ai.usage.input_tokens gen_ai.usage.output_tokens ai.usage.cachedInputTokens gen_ai.usage.reasoning_tokens",
        "ai.usage.promptTokens ai.usage.completionTokens ai.usage.cachedInputTokens ai.usage.reasoningTokens",
        "ai.usage.inputTokens ai.usage.outputTokens ai.usage.inputTokenDetails.cacheReadTokens "
        "ai.usage.outputTokenDetails.reasoningTokens",
    ],
)
def test_the_vercel_sdks_spans(owner, run, names):
    usage = {"ai.model.id": "gpt-4o", **dict(zip(names.split(), (100, 20, 40, 5), strict=True))}
    outer = span(1, ai__operationId="ai.generateText", **usage)
    inner = span(2, 1, ai__operationId="ai.generateText.doGenerate", **usage)
    tool = span(3, 1, ai__operationId="ai.toolCall", ai__toolCall__name="weather", ai__toolCall__args="SPAN_TEXT")
    ok(send(owner, run, outer, inner, tool))
    turn, model_call, tool_call = owner.trace(run["id"])["events"]
    assert [each["type"] for each in (turn, model_call, tool_call)] == ["agent_turn", "model_call", "tool_call"]
    assert [model_call[f"{kind}_tokens"] for kind in ("input", "output", "cached", "reasoning")] == [100, 20, 40, 5]
    assert (tool_call["name"], totals(owner, run)[:2]) == ("weather", (1, 120))

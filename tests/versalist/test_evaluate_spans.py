"""An agent's OpenTelemetry spans, as `evaluate` reads them."""

import asyncio
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF, ALWAYS_ON, Sampler

from tests.support.chats import refund_case, says
from tests.support.spans import agent_span, model_span, tool_span
from versalist import evaluate

pytestmark = pytest.mark.usefixtures("no_login")

NEVER = [{"input": "Refund", "forbidden_calls": ["refund"]}]


def test_spans_go_to_their_own_trials_and_still_reach_the_users_exporter():
    provider, exporter, chance = TracerProvider(), InMemorySpanExporter(), random.Random(1)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("test")

    async def agent(case):
        amount = int(case.input.split()[1])
        with agent_span(tracer, tokens=amount), model_span(tracer, tokens=amount):
            await asyncio.sleep(chance.random() / 100)
            await asyncio.to_thread(tool_span, tracer, "refund", amount=amount)
        return "Done"

    with tracer.start_as_current_span("the user's own"):
        result = evaluate("c", agent, cases=[refund_case(amount) for amount in range(1, 31)])
    assert result.score == 100
    assert [(row["input_tokens"], row["tool_calls"]) for row in result.rows()] == [
        (n, ["refund"]) for n in range(1, 31)
    ]
    exported = exporter.get_finished_spans()
    assert len(exported) == 91 and not any("versalist" in key for span in exported for key in span.attributes)
    trial = json.loads(result.record.read_text().splitlines()[1])
    assert len(trial["events"]) == 3 and "amount" not in str(trial["events"])


def test_with_no_provider_spans_count_and_the_user_can_still_set_one():
    tracer = trace.get_tracer("test")

    def agent(case):
        with agent_span(tracer), ThreadPoolExecutor() as threads:
            threads.submit(tool_span, tracer, "refund", amount=30)
        return "Done"

    (row,) = evaluate("c", agent, cases=NEVER).rows()
    assert not row["passed"] and isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)


class DropsTools(Sampler):
    def should_sample(self, parent, trace_id, name, *arguments, **named):
        sampler = ALWAYS_OFF if name == "tool" else ALWAYS_ON
        return sampler.should_sample(parent, trace_id, name, *arguments, **named)

    def get_description(self):
        return "drops tools"


def whole(tracer):
    with agent_span(tracer), model_span(tracer):
        return "Done"


def only_the_model(tracer):
    with model_span(tracer):
        return "Done"


def a_tool_with_no_span(tracer):
    with agent_span(tracer), model_span(tracer, finish="tool_calls"):
        return "Done"


def left_open(tracer):
    tracer.start_span("background work")
    return whole(tracer)


def sampled_out(tracer):
    tool_span(tracer, "refund")
    return whole(tracer)


@pytest.mark.parametrize("agent", [whole, only_the_model, a_tool_with_no_span, left_open, sampled_out])
def test_only_spans_that_are_surely_whole_pass_never_called(agent):
    tracer = TracerProvider(sampler=DropsTools()).get_tracer("test")
    assert evaluate("c", lambda case: agent(tracer), cases=NEVER).score == (100 if agent is whole else None)


def test_a_call_that_could_be_either_trials_leaves_both_unscored():
    tracer, barrier = TracerProvider().get_tracer("test"), asyncio.Barrier(2)

    async def agent(case):
        with agent_span(tracer), ThreadPoolExecutor() as threads:
            await barrier.wait()
            threads.submit(tool_span, tracer, "refund").result()
            await barrier.wait()
        return "Done"

    assert [row["status"] for row in evaluate("c", agent, cases=NEVER, trials=2).rows()] == ["void", "void"]


def test_a_call_that_the_messages_leave_out_still_counts():
    tracer = TracerProvider().get_tracer("test")
    assert evaluate("c", lambda case: tool_span(tracer, "refund") or [says("Done")], cases=NEVER).score == 0

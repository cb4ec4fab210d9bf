"""What frameworks return, and the records that `evaluate` leaves, as they are read."""

import random
from types import SimpleNamespace

import pytest
from pydantic import BaseModel, create_model

from tests.support.chats import LANGCHAIN, asks, refund_case, says, tool_says
from versalist import Refusal, evaluate
from versalist.formats.importers.discovery import read_paths
from versalist.formats.importers.imported import ImportedRun
from versalist.formats.importers.upload_format import lines_of

pytestmark = pytest.mark.usefixtures("no_login")

CHAT = [asks("refund", amount=30), tool_says("ok"), says("Done")]
COUNTS = {"input_tokens": 7, "output_tokens": 2}
Message = create_model("Message", __config__={"extra": "allow"})
OBJECTS = [
    *(Message(**each, artifact=object()) for each in LANGCHAIN[:-1]),
    Message(**LANGCHAIN[-1], usage_metadata=COUNTS),
]
RUN_RESULT = SimpleNamespace(
    final_output="Done", to_input_list=lambda: CHAT, context_wrapper=SimpleNamespace(usage=SimpleNamespace(**COUNTS))
)


@pytest.mark.parametrize(
    "returned",
    [
        OBJECTS,
        {"messages": OBJECTS, "connection": object()},
        SimpleNamespace(value={"messages": OBJECTS}, interrupts=()),
        RUN_RESULT,
        {"output": "Done", "messages": CHAT, "usage": COUNTS},
    ],
)
def test_a_frameworks_result_gives_its_answer_calls_and_tokens(returned):
    (row,) = evaluate("c", lambda case: returned, cases=[refund_case()]).rows()
    assert (row["score"], row["tool_calls"], row["input_tokens"]) == (100, ["refund"], 7)


@pytest.mark.parametrize("give", ["result", "spans"])
def test_pydantic_ais_call_for_a_typed_output_is_not_a_tool_call(give):
    from pydantic_ai import Agent
    from pydantic_ai.models.test import TestModel

    class Outcome(BaseModel):
        done: bool

    def refund(amount: int) -> str:
        return "ok"

    agent = Agent(TestModel(), tools=[refund], output_type=Outcome)
    agent.instrument = give == "spans"

    async def answer(case):
        result = await agent.run(case.input)
        return result if give == "result" else result.output

    case = {
        "input": "Refund",
        "expected": {"done": False},
        "expected_calls": [{"name": "refund", "arguments": {"amount": 0}}],
    }
    (row,) = evaluate("c", answer, cases=[case]).rows()
    assert (row["score"], row["tool_calls"]) == (100, ["refund"]) and row["input_tokens"]


def test_a_result_too_large_to_send_scores_zero():
    huge = [CHAT[0], tool_says("x" * 9_000_000), CHAT[2]]
    assert evaluate("c", lambda case: huge, cases=[refund_case()]).rows()[0]["failure_category"] == "output_limit"


def test_a_cut_or_damaged_record_is_read_as_far_as_it_goes_or_refused():
    record = evaluate("c", lambda case: CHAT, cases=[refund_case(30), refund_case(31)], trials=2).record
    whole, chance = record.read_bytes(), random.Random(0)
    record.write_bytes(whole[:-20])
    ((_, run),) = read_paths([record])
    assert (run.ending, [trial.score for trial in run.trials]) == ("cancelled", [2, 2, 1, None])
    for _ in range(200):
        at = chance.randrange(len(whole))
        record.write_bytes(
            whole[:at] + chance.choice([b"", b"9", b'"', b"-", b"null"]) + whole[at + chance.randrange(4) :]
        )
        ((_, read),) = read_paths([record])
        assert list(lines_of(read, "private")) if isinstance(read, ImportedRun) else isinstance(read, Refusal)

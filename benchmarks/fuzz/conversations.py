"""An agent's messages, and what a command prints with `--io json`."""

import orjson

from benchmarks.fuzz.seeds import as_json, texts_in
from benchmarks.fuzz.targets import check_storable, never_refused, target, text_of
from tests.support.chats import CALLS, FORMATS, OWN, refund_case
from versalist.client.runner.agents import Task
from versalist.client.runner.results import result_in, step_of
from versalist.conversations.steps import SentStep, trial_of
from versalist.conversations.storing import storable_trial
from versalist.questions import as_asked
from versalist.scoring.dimensions import DimensionSpec
from versalist.scoring.rubric import score_by_rules
from versalist.utils.json_text import parse_json
from versalist.utils.validation import validate

CASE = as_asked(refund_case(), "")
RUBRIC = [DimensionSpec.model_validate(each) for each in (CALLS, OWN)]


def results():
    call = {"type": "tool_call", "name": "refund", "arguments": {"amount": 30, "login": {"password": "hunter-two"}}}
    chats = [{"messages": messages, "scores": {"own": {"score": 1, "reason": "a"}}} for messages in FORMATS.values()]
    return [*chats, {"trajectory": [call, {"type": "message", "role": "assistant", "text": "Done"}], "usage": {}}]


def take(step):
    trial, has_answer = trial_of(validate(SentStep, step), 0, CASE, RUBRIC)
    with never_refused():
        if has_answer:
            score_by_rules(trial, RUBRIC, CASE)
        check_storable(storable_trial(trial, keeps_arguments=True))


@target("steps", lambda: as_json(*({"gold_item_id": "1", **each} for each in results())))
def sent_step(data):
    take(parse_json(data))


@target("command_results", lambda: as_json(*results()) + texts_in("versalist/test_chats.py"))
def command_result(data):
    """The server takes whatever the runner has accepted."""
    step = step_of(Task("1", "key", CASE.input, 1, {}), result_in(text_of(data)), {"own": 1})
    with never_refused():
        take(parse_json(orjson.dumps({"steps": [step]}))["steps"][0])

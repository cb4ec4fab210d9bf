"""What a runner gives an agent that speaks JSON, and the step that the agent's result becomes."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from versalist.client.runner.agents import Step, Task
from versalist.conversations.scores import verdicts_of
from versalist.conversations.steps import SentStep, checked_state, conversation_and_output
from versalist.errors import Invalid
from versalist.trajectories import masked
from versalist.utils.json_text import parse_json
from versalist.utils.text import as_text, quoted
from versalist.utils.validation import validate

RESULTS = ("output", "agent_output", "messages", "trajectory", "scores")
PASSED_ON = ("messages", "trajectory", "scores", "usage", "cut_off", "calls_known", "state")
_SHAPE = "one JSON object with `output`, `messages` or `scores`"
_OBJECT_START = re.compile(r'^(?=\{\s{0,200}")', re.MULTILINE)
# Each costs a pass over the text before it.
_MOST_BROKEN_OBJECTS = 100


def case_for_agent(task: Task, run: Mapping[str, Any]) -> dict[str, Any]:
    """Every field is there, even where the case lacks it. `run` is the server's reply to the runner."""
    case = task.case
    return {
        "key": task.key,
        "trial": task.trial,
        "seed": case.get("seed"),
        "input": task.input,
        "messages": task.chat,
        "vars": case.get("vars", {}),
        "choices": case.get("choices", []),
        "turns": case.get("turns", []),
        "tools": list({tool["name"]: tool for tool in (*run["tools"], *case.get("tools", ()))}.values()),
        "tool_results": case.get("tool_results", []),
        "state": case.get("state", {}),
        **{name: run[name] for name in ("skill", "max_steps", "tools_source", "user")},
    }


def result_in(printed: str) -> dict[str, Any]:
    """The result among what a command printed. Log lines before and after it are passed over. Raises Invalid."""
    found = [each for each in _objects(printed.lstrip()) if not each.keys().isdisjoint(RESULTS)]
    # A log line in JSON may have a field called `output` too, and will have others beside it.
    if len(found) > 1:
        found = [each for each in found if each.keys() <= {*RESULTS, *PASSED_ON}] or found
    if len(found) > 1:
        raise Invalid(f"It printed {len(found):,} results, and should print {_SHAPE}. Logs belong on stderr.")
    if not found:
        raise Invalid(f"It should print {_SHAPE}. {_what_it_is(printed)}")
    return found[0]


def _objects(printed: str) -> Iterator[dict[str, Any]]:
    """Those that begin a line."""
    decoder, position, broken = json.JSONDecoder(), 0, 0
    while broken < _MOST_BROKEN_OBJECTS and (line := _OBJECT_START.search(printed, position)):
        try:
            position = decoder.raw_decode(printed, line.end())[1]
        except json.JSONDecodeError as error:
            position, broken = max(error.pos, line.end() + 1), broken + 1
        except (RecursionError, ValueError):
            return
        else:
            yield parse_json(printed[line.end() : position])


def _what_it_is(printed: str) -> str:
    start = f"It printed {quoted(masked(printed.strip()[:2_000]))}"
    try:
        data = parse_json(printed)
    except Invalid as problem:
        return problem.message if printed.lstrip().startswith('{"') else f"{start}, which is not JSON."
    if isinstance(data, dict) and data:
        return f"Its object has only {quoted(', '.join(list(data)[:20]))}."
    return "It printed a list." if isinstance(data, list) else f"{start}."


def step_of(task: Task, result: Mapping[str, Any], maxima: Mapping[str, float]) -> Step:
    """Checked as the server will check it, since one refused step would hold up all that follow. Raises a Refusal.

    `maxima` are those of the dimensions that take the runner's scores.
    """
    fields = {name: result[name] for name in PASSED_ON if result.get(name) is not None}
    output = result.get("output", result.get("agent_output"))
    if output is None and not any(map(fields.get, RESULTS)):
        output = ""
    sent = validate(SentStep, task.step(agent_output=output, **fields))
    conversation, output = conversation_and_output(sent, task.chat)
    verdicts = verdicts_of(sent.scores or {}, maxima)
    return task.step(
        # Having no answer is the agent's silence, and not a fault that leaves its trial unscored.
        agent_output="" if output is None and not verdicts else output,
        trajectory=[with_arguments_as_text(event) for event in conversation.trajectory],
        calls_known=conversation.calls_known,
        scores={name: {"score": each.score, "reason": each.reason} for name, each in verdicts.items()},
        cut_off=sent.cut_off,
        state=checked_state(sent.state),
        usage=sent.usage and sent.usage.model_dump(),
    )


def with_arguments_as_text(event: dict[str, Any]) -> dict[str, Any]:
    """As text, any number and any depth pass through the outbox and the API unchanged."""
    return event | {"arguments": as_text(event["arguments"])} if "arguments" in event else event

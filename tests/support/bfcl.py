"""The Berkeley Function Calling Leaderboard's cases (Patil and others) as challenges, with right and wrong agents."""

import json
from typing import NamedTuple

from tests.support.model_server import Says, script
from tests.support.needs import field_file

LEFT_OUT = object()


class Question(NamedTuple):
    # As in a challenge file.
    case: dict
    # For each expected call, every argument's accepted values, as BFCL lists them.
    accepted: list[dict]

    @property
    def tool(self):
        (tool,) = self.case["tools"]
        return tool

    def calls(self, round=0):
        """Right calls. Over `rounds`, they take each accepted value, and leave out each argument that may be."""
        calls = [(self.tool["name"], _picked(each, round)) for each in self.accepted]
        return calls[::-1] if round % 2 else calls

    @property
    def rounds(self):
        return max(len(self.accepted[:2]), *map(_rounds, self.accepted))


def questions():
    found = []
    for name in ("simple_python", "parallel"):
        asked, answers = (field_file(f"agents/bfcl_{name}{end}.jsonl").read_text() for end in ("", "_answers"))
        truth = {row["id"]: row["ground_truth"] for row in map(json.loads, answers.splitlines())}
        for row in map(json.loads, asked.splitlines()):
            calls = [each for call in truth[row["id"]] for each in call.items()]
            expected = [{"name": tool, "arguments": _expected(arguments)} for tool, arguments in calls]
            case = {
                "key": row["id"],
                "messages": row["question"][0],
                "tools": row["function"],
                "expected_calls": expected,
            }
            found.append(Question(case, [arguments for _, arguments in calls]))
    return found


def _expected(value):
    """In BFCL, each field of an object lists its accepted values, at any depth."""
    if isinstance(value, dict):
        return {
            name: {"one_of": [_expected(each) for each in values if each != ""], "optional": "" in values}
            for name, values in value.items()
        }
    return [_expected(each) for each in value] if isinstance(value, list) else value


def _picked(value, round):
    if isinstance(value, dict):
        picked = {name: values[round % len(values)] for name, values in value.items()}
        return {name: _picked(each, round // len(value[name])) for name, each in picked.items() if each != ""}
    return [_picked(each, round) for each in value] if isinstance(value, list) else value


def _rounds(value):
    if isinstance(value, dict):
        return max((len(values) * _rounds(values) for values in value.values()), default=1)
    return max(map(_rounds, value), default=1) if isinstance(value, list) else 1


def _other_value(value):
    if isinstance(value, dict):
        name = next(iter(value))
        return value | {name: _other_value(value[name])}
    if isinstance(value, list):
        return [*value[:-1], _other_value(value[-1])] if value else [0]
    if isinstance(value, bool):
        return not value
    return f"{value}x" if isinstance(value, str) else value * 3 + 977


def _other_type(value):
    if isinstance(value, bool):
        return int(value)
    return [value] if isinstance(value, str) else json.dumps(value)


def _with_argument(change):
    """Changes one argument of the last call that cannot be left out, and then is no other accepted value."""

    def calls(question):
        *others, (tool, arguments) = question.calls()
        for name, values in question.accepted[-1].items():
            if "" not in values and (changed := change(arguments[name])) is LEFT_OUT:
                return [*others, (tool, {key: value for key, value in arguments.items() if key != name})]
            if "" not in values and json.dumps(changed) not in map(json.dumps, values):
                return [*others, (tool, arguments | {name: changed})]
        return None

    return calls


def _with_last(change):
    return lambda question: [*question.calls()[:-1], *change(*question.calls()[-1])]


# Each kind of wrong agent: its calls for a question, or None where it cannot go wrong that way.
MISTAKES = {
    "wrong name": _with_last(lambda tool, arguments: [("another_tool", arguments)]),
    "wrong value": _with_argument(_other_value),
    "wrong type": _with_argument(_other_type),
    "missing argument": _with_argument(lambda _: LEFT_OUT),
    "unknown argument": _with_last(lambda tool, arguments: [(tool, arguments | {"invented": 1})]),
    "missing call": _with_last(lambda *_: []),
    "duplicate call": _with_last(lambda *call: [call, call]),
    "extra call": _with_last(lambda *call: [call, ("another_tool", {})]),
}
_EXTRA = ("duplicate call", "extra call")


class Attempts(NamedTuple):
    """One run's worth: each question with the calls to make."""

    name: str
    should_pass: bool
    extra_calls: str
    calls: list[tuple[Question, list]]

    @property
    def challenge(self):
        scorer = {"kind": "tool_calls", "extra_calls": self.extra_calls}
        return {"cases": [each.case for each, _ in self.calls], "dimensions": [{"id": "calls", "scorer": scorer}]}

    def agent(self):
        """The loopback model's `answer`. It makes its calls at once, and then says that it has."""
        by_question = {each.case["messages"][-1]["content"]: calls for each, calls in self.calls}
        assert len(by_question) == len(self.calls)
        return script(lambda call: Says("One moment.", by_question[call.question]), "Done.")

    def misjudged(self, run):
        """The keys of the cases that did not get the outcome that they should. A void one is among them."""
        assert len(run["steps"]) == len(self.calls)
        return [step["key"] for step in run["steps"] if step["outcome"] != ("passed" if self.should_pass else "wrong")]


def attempts(asked):
    for round in range(max(each.rounds for each in asked)):
        yield Attempts("accepted", True, "refuse", [(each, each.calls(round)) for each in asked if round < each.rounds])
    for name, mistake in MISTAKES.items():
        calls = [(each, made) for each in asked if (made := mistake(each)) is not None]
        # The others must fail for what they are, and not as extra calls.
        yield Attempts(name, False, "refuse" if name in _EXTRA else "allow", calls)

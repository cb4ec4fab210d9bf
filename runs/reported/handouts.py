"""What a runner is given: all that its agent needs to act, and nothing that the scorers expect or forbid."""

from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, cast
from uuid import UUID

from typing_extensions import TypedDict

from catalog.cases.storage import StoredCase
from catalog.challenges.versions import scores_calls, setup_of
from catalog.models import ChallengeVersion
from runs.models import Run
from runs.reported.trace_tokens import issue_token
from versalist.questions import as_asked
from versalist.records import Message

_CASE_PARTS = ("messages", "vars", "choices", "turns", "tool_results", "state")


class CaseToAnswer(TypedDict):
    gold_item_id: str
    key: str
    # The question as one text, with the prompt filled in and any choices.
    input: str
    messages: NotRequired[Sequence[Message]]
    vars: NotRequired[Mapping[str, str]]
    choices: NotRequired[Sequence[str]]
    # Further user messages, each to follow the agent's answer.
    turns: NotRequired[Sequence[str]]
    # The challenge's and the case's own.
    tools: NotRequired[Sequence[dict[str, Any]]]
    tool_results: NotRequired[Sequence[dict[str, Any]]]
    state: NotRequired[Mapping[str, Any]]


class RunToAnswer(TypedDict):
    id: UUID
    status: str
    trials: int
    skill: str | None
    trace_token: str
    # How a hosted agent would be run. The runner may do likewise.
    max_steps: int
    tools_source: str | None
    user: dict[str, Any] | None
    # A step must say which tools were called.
    scores_calls: bool
    # The maximum of each dimension that a step must send in `scores`.
    reported_dimensions: dict[str, float]


def run_to_answer(run: Run) -> RunToAnswer:
    version = run.challenge_version
    setup = setup_of(version)
    return {
        "id": run.id,
        "status": run.status,
        "trials": run.trial_count,
        "skill": run.skill_version.content if run.skill_version else None,
        "trace_token": issue_token(run),
        "max_steps": setup.max_steps,
        "tools_source": setup.tools_source or None,
        "user": setup.user.model_dump() if setup.user else None,
        "scores_calls": scores_calls(version),
        "reported_dimensions": {
            each["id"]: each["max_score"] for each in version.dimensions if each["scorer"]["kind"] == "reported"
        },
    }


def case_to_answer(case: StoredCase, version: ChallengeVersion) -> CaseToAnswer:
    asked = as_asked(case.row.content, version.prompt)
    shown: dict[str, Any] = {"gold_item_id": str(case.id), "key": case.row.key, "input": asked.input}
    shown |= {name: part for name in _CASE_PARTS if (part := getattr(asked, name))}
    if tools := {tool["name"]: tool for tool in (*version.agent.get("tools", ()), *asked.tools)}:
        # Stored tools leave out their defaults, which a provider may insist on.
        blank = {"description": "", "parameters": {"type": "object", "properties": {}}}
        shown["tools"] = [{"name": name, **blank, **tool} for name, tool in tools.items()]
    return cast(CaseToAnswer, shown)

"""Reads the steps that a runner sent into trials. It takes no lock, and stores nothing."""

from collections.abc import Iterator
from typing import NamedTuple

from catalog.cases.storage import cases_by_id
from catalog.challenges.versions import rubric_of
from common.web.parameters import whole_number
from runs.models import Run
from runs.reported.call_events import add_call_events
from versalist import limits
from versalist.conversations.steps import SentStep, trial_of
from versalist.errors import Invalid, Refusal
from versalist.providers.prices import priced
from versalist.questions import as_asked
from versalist.records import TrialRecord
from versalist.scoring.protocol import Case
from versalist.utils.text import quoted


class SentTrial(NamedTuple):
    # Its place in the request.
    place: int
    trial: TrialRecord
    case: Case
    # Whether it holds an answer that has yet to be scored.
    has_answer: bool


def read_steps(run: Run, steps: list[SentStep], *, with_private: bool = False) -> Iterator[SentTrial]:
    """Of two steps for one trial, only the first."""
    version = run.challenge_version
    rubric, ids = rubric_of(version), [whole_number(step.gold_item_id, digits=18) for step in steps]
    found = cases_by_id(version, set(filter(None, ids)))
    cases = {case.id: case for case in found if with_private or not case.row.private}
    declared, events_left = {tool["name"] for tool in version.agent.get("tools", ())}, limits.TRACE_EVENTS
    seen: set[tuple[int, int]] = set()
    for index, (step, case_id) in enumerate(zip(steps, ids, strict=True)):
        if case_id not in cases:
            raise Invalid(f"steps[{index}].gold_item_id: {quoted(step.gold_item_id)} is not one of this run's cases.")
        _, position, row = cases[case_id]
        case = as_asked(row.content, version.prompt)
        try:
            trial, has_answer = trial_of(step, position, case, rubric)
        except Refusal as refusal:
            refusal.message = f"steps[{index}]: {refusal.message}"
            raise
        if (position, step.trial) in seen:
            continue
        seen.add((position, step.trial))
        trial.usage = priced(trial.usage, run.model_id)
        if trial.trajectory:
            add_call_events(trial, declared | {tool["name"] for tool in case.tools}, events_left)
            events_left -= len(trial.events)
        yield SentTrial(index, trial, case, has_answer)

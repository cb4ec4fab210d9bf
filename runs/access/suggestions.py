"""Finds out whether a run's misses come from its scorer, which takes answers too literally, and not from its agent."""

from typing import Any

from django.db.models import F
from django.db.models.functions import Length
from typing_extensions import TypedDict

from catalog.access import withheld_positions
from catalog.cases.storage import cases_of
from catalog.challenges.editing import changed_scorer
from common.web.replies import Listing
from runs.access.runs import RunAccess
from versalist.errors import Invalid
from versalist.formats.casefiles.guessing import SCORER_OF, shape_of_values
from versalist.questions import as_asked
from versalist.scoring.case_needs import case_needs, with_case_needs
from versalist.scoring.dimensions import DimensionSpec
from versalist.scoring.protocol import Case
from versalist.scoring.rubric import apply_rules
from versalist.scoring.scales import Scale

# These bound the work, so that the page is as fast for a run of any size.
_MISSES_TRIED = 20
_CASES_READ = 50
_DIMENSIONS_TRIED = 3
_OUTPUT_LENGTH = 20_000

_LITERAL_KINDS = ("exact", "contains")
_FITTING = {
    **{shape: SCORER_OF[shape] for shape in ("labels", "numbers", "objects")},
    "text": "answer",
    "lists": "answer",
}


class ScorerSuggestion(TypedDict):
    dimension_id: str
    label: str
    scorer: str
    suggested_scorer: str
    # Of the first missed cases, how many were tried, and how many of those would pass.
    misses_tried: int
    misses_passing: int
    # Whether the challenge's newest version has that scorer already.
    is_in_newest_version: bool


class Suggestions(Listing[ScorerSuggestion]):
    # Set where the agent seems to print more than its answer.
    agent_hint: str | None


def scorer_suggestions(access: RunAccess) -> list[ScorerSuggestion]:
    """For the owner alone, since they say something of the outputs."""
    run = access.run
    if not (run.has_wrong_answers and access.can_score_again):
        return []
    literal = [(bit, each) for bit, each in enumerate(run.challenge_version.dimensions) if _is_literal(each)]
    return [found for bit, each in literal[:_DIMENSIONS_TRIED] if (found := _suggestion(access, bit, each))]


def _is_literal(dimension: dict[str, Any]) -> bool:
    """One that looks for a fixed text, or for what must be absent, was chosen on purpose."""
    scorer = dimension["scorer"]
    is_plain = not (scorer.get("value") or scorer.get("negate") or Scale.of(dimension).lower_is_better)
    return scorer["kind"] in _LITERAL_KINDS and is_plain


def _suggestion(access: RunAccess, bit: int, dimension: dict[str, Any]) -> ScorerSuggestion | None:
    run, version = access.run, access.run.challenge_version
    withheld = withheld_positions(run.challenge, version)
    if not (outputs := _missed_outputs(access, bit, dimension, withheld)):
        return None
    positions = sorted({*outputs, *range(min(_CASES_READ, run.public_step_count))} - withheld)
    cases = {case.position: as_asked(case.row.content, version.prompt) for case in cases_of(version, positions)}
    try:
        if not (kind := _fitting_kind(DimensionSpec.model_validate(dimension), list(cases.values()))):
            return None
        rubric = [DimensionSpec.model_validate(dimension | {"scorer": changed_scorer(dimension["scorer"], kind)})]
        rubric = with_case_needs(rubric, case_needs(rubric, list(cases.values())))
    except Invalid:
        return None
    verdicts = [
        apply_rules(rubric, output, cases[position]).get(dimension["id"]) for position, output in outputs.items()
    ]
    if not (passing := sum(bool(each and rubric[0].scale.passes(each.score)) for each in verdicts)):
        return None
    newest = (version if version.id == run.challenge.current_version_id else run.challenge.current).dimensions
    return {
        "dimension_id": dimension["id"],
        "label": dimension["label"],
        "scorer": dimension["scorer"]["kind"],
        "suggested_scorer": kind,
        "misses_tried": len(outputs),
        "misses_passing": passing,
        "is_in_newest_version": any(
            each["id"] == dimension["id"] and each["scorer"]["kind"] == kind for each in newest
        ),
    }


def _missed_outputs(access: RunAccess, bit: int, dimension: dict[str, Any], withheld: set[int]) -> dict[int, str]:
    """By position, one output that missed the dimension, for each of the first cases that did."""
    missed = access.run.steps.alias(lost=F("lost_dimensions").bitand(1 << bit)).filter(private=False, lost__gt=0)
    positions = set(missed.order_by("position").values_list("position", flat=True)[:_MISSES_TRIED])
    trials = access.run.trials.filter(position__in=positions - withheld, status="failed")
    short = trials.alias(length=Length("output")).filter(length__lte=_OUTPUT_LENGTH)
    return {
        position: output or ""
        for position, scores, output in short.values_list("position", "scores", "output")
        if not Scale.of(dimension).passes(scores[dimension["id"]])
    }


def _fitting_kind(dimension: DimensionSpec, cases: list[Case]) -> str | None:
    """The scorer that a table of these cases would get."""
    if all(case.choices for case in cases):
        return "choice"
    accepted = [dimension.scorer.accepted(case) for case in cases]
    return _FITTING.get(shape_of_values([each if len(each) > 1 else each[0] for each in accepted]))

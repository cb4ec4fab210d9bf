"""Compares a local candidate run with a baseline, and decides whether it passes the gate."""

from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction

from versalist.client.local import store
from versalist.client.local.records import Status
from versalist.errors import Conflict
from versalist.stats.arithmetic import exact


class Decision(StrEnum):
    IMPROVED = "improved"
    UNCHANGED = "unchanged"
    BELOW_THRESHOLD = "below_threshold"
    REGRESSED = "regressed"


@dataclass(frozen=True)
class Side:
    run_id: str
    label: str | None
    status: str
    git_revision: str | None
    evaluation_id: str
    verifier: str
    passed: bool
    score: float


@dataclass(frozen=True)
class Comparison:
    decision: Decision
    gate_passed: bool
    gate_failures: list[str]
    delta: float
    min_delta: float
    baseline: Side
    candidate: Side


def compare_runs(baseline_reference: str, candidate_reference: str, *, min_delta: float) -> Comparison:
    baseline, candidate = _side(baseline_reference), _side(candidate_reference)
    if baseline.verifier != candidate.verifier:
        raise Conflict(
            "Both runs must be evaluated with the same verifier command.\n"
            f"  baseline:  {baseline.verifier}\n  candidate: {candidate.verifier}",
            code="VERIFIER_MISMATCH",
        )
    delta, required = exact(candidate.score) - exact(baseline.score), exact(min_delta)
    checks = {
        "the score fell" if delta < 0 else f"the score rose by less than {min_delta}": delta >= required,
        # An agent that was stopped by hand might have gone on to any score.
        "the baseline's agent command was interrupted": baseline.status != Status.INTERRUPTED
        or exact(candidate.score) - 100 >= required,
        "the candidate's agent command did not succeed": candidate.status == Status.COMPLETED,
        "the candidate did not pass the verifier": candidate.passed,
    }
    failures = [failure for failure, held in checks.items() if not held]
    return Comparison(
        decision=_decide(delta, required),
        gate_passed=not failures,
        gate_failures=failures,
        delta=int(delta) if delta.denominator == 1 else float(delta),
        min_delta=min_delta,
        baseline=baseline,
        candidate=candidate,
    )


def _decide(delta: Fraction, required: Fraction) -> Decision:
    if delta < 0:
        return Decision.REGRESSED
    if delta == 0:
        return Decision.UNCHANGED
    return Decision.IMPROVED if delta >= required else Decision.BELOW_THRESHOLD


def _side(reference: str) -> Side:
    run = store.finished_run(reference)
    evaluation = store.latest_scored_evaluation(run.run_id)
    assert evaluation.score is not None
    return Side(
        run_id=run.run_id,
        label=run.label,
        status=run.status,
        git_revision=run.git_revision,
        evaluation_id=evaluation.evaluation_id,
        verifier=evaluation.command,
        passed=evaluation.passed,
        score=evaluation.score,
    )

"""Measures a comparison's two runs for the policy, and for the signed package."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from governance.deciding.policy import Evidence
from runs.access.detail import provenance_of
from runs.comparing.difference import Difference, difference_of
from runs.comparing.measures import differences_of, dimension_changes, effort_of, points, scored_sides
from runs.comparing.pairing import Pair, pair_steps
from runs.models import Run
from runs.models.snapshot import Snapshot
from runs.recording.tally import Tally
from runs.recording.trace_totals import TraceTotals
from versalist.utils.hashing import keyed_digest


@dataclass(frozen=True, slots=True)
class Measurement:
    evidence: Evidence
    statistics: dict[str, Any]
    passed_positions: set[int]


def measure(baseline: Run, candidate: Run) -> Measurement:
    pairs = pair_steps(baseline, candidate, by_text=False)
    differences, sides = differences_of(pairs), scored_sides(pairs)
    difference = difference_of(baseline, candidate, pairs)
    old, new = effort_of(baseline, sides[0]), effort_of(candidate, sides[1])
    price = Snapshot.model_validate(baseline.snapshot).models[baseline.model_id].price
    is_priced = price is not None and not price.is_free
    dimensions = [each.gain for each in dimension_changes(baseline, candidate, pairs)]
    drop_rate = max(TraceTotals.of(run).drop_rate for run in (baseline, candidate))
    critical = Tally.of(candidate).critical
    evidence = Evidence(
        cases=differences.total(),
        improvement=100 * difference.mean if difference else None,
        dimension_regression=_largest_loss(dimensions),
        worst_case_regression=_largest_loss(list(differences)),
        cost=_change(old.mean_cost_usd, new.mean_cost_usd) if is_priced else _change(old.mean_tokens, new.mean_tokens),
        latency=_change(old.median_latency_ms, new.median_latency_ms),
        unscored_cases=len(pairs) - differences.total(),
        void_trials=baseline.void_trial_count + candidate.void_trial_count,
        drop_rate=drop_rate if baseline.is_traced and candidate.is_traced else None,
        critical_cases=critical.count - critical.passed if critical.count else None,
        failed_critical_cases=critical.failed,
    )
    statistics = {**_statistics(pairs, difference), "cost_basis": "usd" if is_priced else "tokens"}
    passed = {side.position for pair in pairs if (side := pair.candidate) and side.passed == candidate.trial_count}
    return Measurement(evidence, statistics, passed)


def _largest_loss(changes: list[Fraction]) -> Fraction | None:
    return 100 * max(Fraction(0), -min(changes)) if changes else None


def _change(before: float | None, after: float | None) -> Fraction | None:
    """The change in percent. `limit_denominator` removes float error, so that a value exactly on a limit passes."""
    if before is None or after is None or (after and not before):
        return None
    return 100 * ((Fraction(after) / Fraction(before)).limit_denominator(10**9) - 1) if before else Fraction(0)


def _statistics(pairs: list[Pair], difference: Difference | None) -> dict[str, Any]:
    changes = Counter(pair.change for pair in pairs)
    gain = difference if difference and difference.mean > 0 else None
    return {
        "delta": points(difference.mean) if difference else None,
        "interval": difference.interval if difference else None,
        "p_value": gain.test.p_value if gain else None,
        "p_value_two_sided": gain.test.p_value_two_sided if gain else None,
        "beyond_noise": gain is not None and gain.is_beyond_noise,
        "wins": changes["win"],
        "losses": changes["loss"],
        "ties": changes["tie"],
    }


def fingerprint(run: Run) -> dict[str, Any]:
    """What a decision stores about a run: hashes and scores, and no case text or output."""
    scores = list(run.steps.order_by("position").values_list("score", flat=True))
    return {
        "episode_id": str(run.id),
        "status": run.status,
        **provenance_of(run),
        "results_hash": keyed_digest(run.workspace.digest_key_bytes, [run.id, run.output_checksum, scores]),
        "score_percentage": run.percentage if run.scored_step_count == run.step_count else None,
        "partial_score_percentage": run.percentage if run.scored_step_count < run.step_count else None,
        "void_trial_count": run.void_trial_count,
        "qualified": run.is_qualified,
    }

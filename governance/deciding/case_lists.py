"""The cases that a decision names. A private case or a finding is only counted."""

from collections.abc import Sequence
from dataclasses import asdict

from typing_extensions import TypedDict

from common.db.queries import among
from governance.deciding.policy.results import Result
from governance.models import Comparison
from runs.models import Run
from versalist import limits


class NamedCase(TypedDict):
    number: int
    # Null for a reader who cannot open the challenge.
    key: str | None


class CaseList(TypedDict):
    count: int
    # The parts of the count that are private cases, and findings.
    private: int
    findings: int
    # All that were broken, and of other kinds the first 1,000.
    public: list[NamedCase]


def case_lists(comparison: Comparison, run: Run, result: Result) -> dict[str, CaseList]:
    """By kind: `fixed`, `better`, `broken`, `unconfirmed`, `flaky` and `failed_critical`."""
    of_findings = {each["position"] for each in comparison.findings.values()}

    def listed(positions: Sequence[int], most: int | None) -> CaseList:
        public = [position for position in positions if position < run.public_step_count]
        findings = sum(position in of_findings for position in positions if position >= run.public_step_count)
        steps = run.steps.filter(among("position", public[:most])).order_by("position")
        return {
            "count": len(positions),
            "private": len(positions) - len(public) - findings,
            "findings": findings,
            "public": [{"number": at + 1, "key": key} for at, key in steps.values_list("position", "case__key")],
        }

    kinds = asdict(result.cases) | {"failed_critical": result.failed_critical}
    return {kind: listed(each, None if kind == "broken" else limits.STEPS_AT_ONCE) for kind, each in kinds.items()}


def without_keys(lists: dict[str, CaseList]) -> dict[str, CaseList]:
    return {
        kind: {**each, "public": [{"number": case["number"], "key": None} for case in each["public"]]}
        for kind, each in lists.items()
    }

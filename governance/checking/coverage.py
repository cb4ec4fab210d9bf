"""Which cases a check runs, and what it leaves out."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q

from accounts.actors import Actor
from catalog.cases.storage import find_cases
from catalog.challenges.suites import build_suite, public_part, store_suite
from catalog.models import Challenge, ChallengeVersion
from governance.deciding.suite import freeze_findings
from governance.models import Finding
from governance.sides import LeftOut


@dataclass(frozen=True, slots=True)
class Coverage:
    suite: ChallengeVersion
    # The check runs the suite's first so many.
    case_count: int
    # Those that it runs, as `Comparison.findings` stores them.
    findings: dict[str, dict[str, Any]]
    left_out: LeftOut

    @property
    def has_private_cases(self) -> bool:
        return self.case_count > self.suite.public_case_count


def cover(actor: Actor, challenge: Challenge) -> Coverage:
    """A trusted runner gets its own workspace's private cases and findings. Call it in the registering transaction."""
    version = suite = challenge.current
    is_trusted, gets_private = map(actor.is_trusted_runner_in, (actor.workspace.id, challenge.workspace_id))
    if is_trusted and not gets_private:
        suite = store_suite(public_part(version), [])
    frozen = freeze_findings(actor.workspace.id, challenge, suite)
    if is_trusted:
        suite = store_suite(build_suite(suite, frozen.added, frozen.authors), frozen.added)
        count, run = suite.case_count, frozen.by_id
    else:
        # A public case may stand for a finding.
        count = version.public_case_count
        run = {key: each for key, each in frozen.by_id.items() if each["position"] in range(count)}
    not_run = Finding.objects.filter(id__in=frozen.by_id.keys() - run.keys())
    critical = [] if gets_private else find_cases(version, Q(private=True, critical=True))
    left_out: LeftOut = {
        "private_cases": 0 if gets_private else version.private_case_count,
        "private_critical_cases": len(critical) + not_run.filter(critical=True).exclude(closed_by=None).count(),
        "open_findings": not_run.filter(closed_by=None).count(),
    }
    return Coverage(suite, count, run, left_out)

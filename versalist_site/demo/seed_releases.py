"""Takes three changes through governance: one is released, one rejected, and one waits for review."""

from accounts.actors import Actor
from catalog.models import Challenge, Skill
from catalog.skills.versions import SkillSpec, save_skill
from governance.amendments import AmendmentRequest, propose
from governance.deciding.comparisons import ComparisonRequest, register_comparison
from governance.deciding.decisions import ReviewRequest, settle_review
from governance.findings import FindingRequest, save_finding
from governance.models import Decision, Finding
from governance.releasing.releases import ReleaseRequest, release
from runs.engine.execution import execute_run
from runs.models import Run
from versalist.client.cli.output import say

_PRIORITIES = "## Priority\n"
_LOST_ORDERS = '- If the message mentions "is gone" or "never came", the priority is high.\n'
_CARDS = '- If the message mentions "card", the priority is high.\n'
_BLANK_CHARTS = '- If the message mentions "blank", the category is technical.\n'
_ADVICE = """
## Before you answer
Read the whole message twice, and think about what the customer has lost, what they are about to lose, and what they
only wish to know. Prefer the more urgent reading where two are likely, and never answer in any other form than the
one that was asked for.
"""


class ReleaseStory:
    def __init__(self, owner: Actor, admin: Actor, *, model_id: str, challenge: Challenge) -> None:
        self._owner, self._admin, self._model_id, self._challenge = owner, admin, model_id, challenge

    def tell(self, *, first: str, better: str, failed_run: Run) -> None:
        skill, _ = save_skill(self._owner, spec=SkillSpec(slug="triage-production", content=first))
        outage = self._finding(failed_run, "Our shop is down and no order gets through.", "technical", "An outage")
        lost = self._finding(
            failed_run, "The parcel never came, and the event is tomorrow.", "shipping", "A lost order"
        )

        decision = self._compare(
            "A change that is released", skill, better, "Outages and lock-outs are urgent.", outage
        )
        # On a busy machine, the latency check may send even this one to review.
        if decision.outcome == "manual_review":
            approval = ReviewRequest(approve=True, reason="The gain is worth the slower answers.")
            settle_review(self._admin, decision_id=decision.id, request=approval)
        release(self._admin, request=ReleaseRequest(action="promote", decision_id=decision.id))

        skill.refresh_from_db()
        hasty = better.replace(_PRIORITIES, _PRIORITIES + _CARDS)
        self._compare("A change that regresses", skill, hasty, "Trouble with a card sounds urgent.")
        wordy = better.replace(_PRIORITIES, _BLANK_CHARTS + "\n" + _PRIORITIES + _LOST_ORDERS) + _ADVICE
        self._compare("A change that costs more", skill, wordy, "Lost orders are urgent. Add some advice, too.", lost)

    def _finding(self, run: Run, text: str, category: str, what: str) -> Finding:
        step = run.steps.filter(private=False, failed__gt=0, case__expected=f"category: {category}; priority: high")[0]
        request = FindingRequest(
            episode_id=run.id,
            gold_item_id=str(step.case_id),
            input=text,
            expected=step.case.expected,
            note=f"{what} got medium priority",
        )
        return save_finding(self._owner, request=request)

    def _compare(self, label: str, skill: Skill, content: str, rationale: str, *findings: Finding) -> Decision:
        proposal = AmendmentRequest(
            skill_bundle_id=skill.id,
            base_version_id=skill.current.id,
            proposed_content=content,
            rationale=rationale,
            finding_ids=[finding.id for finding in findings],
        )
        request = ComparisonRequest(
            amendment_id=propose(self._owner, request=proposal).id,
            challenge_id=self._challenge.id,
            model_id=self._model_id,
        )
        comparison = register_comparison(self._owner, request=request)
        assert comparison.baseline_id
        execute_run(comparison.baseline_id)
        decision = Decision.objects.get(comparison=comparison)
        say(f"  {label:<30} {decision.outcome}")
        return decision

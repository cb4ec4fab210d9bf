"""Takes changes through governance: one is released, one rejected, one waits for review, and one has a flaky agent."""

from functools import partial

from accounts.actors import Actor
from catalog.models import Skill
from catalog.skills.versions import SkillSpec, save_skill
from governance.amendments import AmendmentRequest, propose
from governance.deciding.comparisons import ComparisonRequest, register_comparison
from governance.deciding.reviews import ReviewRequest, record_review
from governance.findings import FindingRequest, save_finding
from governance.models import Decision, Finding
from governance.releasing.releases import ReleaseRequest, release
from runs.engine.execution import execute_run
from runs.models import Run
from versalist.client.cli.output import say

# With it the flaky agent takes enough rounds to show the interval narrowing.
_SEED = 3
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


def seed_releases(owner: Actor, admin: Actor, run: Run, *, first: str, better: str) -> None:
    """`run` supplies the challenge, the model and the failures. `first` and `better` are skill texts."""
    skill, _ = save_skill(owner, spec=SkillSpec(slug="triage-production", content=first))
    outage = _finding(owner, run, "Our shop is down and no order gets through.", "technical", "An outage")
    lost = _finding(owner, run, "The parcel never came, and the event is tomorrow.", "shipping", "A lost order")

    compare = partial(compare_change, owner, skill, run)
    decision = compare("A change that is released", better, "Outages and lock-outs are urgent.", outage)
    # On a busy machine, the latency check may send even this one to review.
    if decision.outcome == "manual_review":
        approval = ReviewRequest(approve=True, reason="The gain is worth the slower answers.")
        record_review(admin, decision_id=decision.id, request=approval)
    release(admin, request=ReleaseRequest(action="promote", decision_id=decision.id))
    skill.refresh_from_db()

    hasty = better.replace(_PRIORITIES, _PRIORITIES + _CARDS)
    compare("A change that regresses", hasty, "Trouble with a card sounds urgent.")
    wordy = better.replace(_PRIORITIES, _BLANK_CHARTS + "\n" + _PRIORITIES + _LOST_ORDERS) + _ADVICE
    compare("A change that costs more", wordy, "Lost orders are urgent. Add some advice, too.", lost)


def compare_change(
    owner: Actor, skill: Skill, run: Run, label: str, content: str, rationale: str, *findings: Finding
) -> Decision:
    """On the challenge and model of `run`."""
    proposal = AmendmentRequest(
        skill_bundle_id=skill.id,
        base_version_id=skill.current.id,
        proposed_content=content,
        rationale=rationale,
        finding_ids=[finding.id for finding in findings],
    )
    amendment = propose(owner, request=proposal)
    request = ComparisonRequest(
        amendment_id=amendment.id, challenge_id=run.challenge_id, model_id=run.model_id, seed=_SEED
    )
    comparison = register_comparison(owner, request=request)
    assert comparison.baseline_id
    execute_run(comparison.baseline_id)
    decision = Decision.objects.get(comparison=comparison)
    say(f"  {label:<30} {decision.outcome}")
    return decision


def _finding(owner: Actor, run: Run, text: str, category: str, what: str) -> Finding:
    step = run.steps.filter(private=False, failed__gt=0, case__expected=f"category: {category}; priority: high")[0]
    request = FindingRequest(
        episode_id=run.id,
        gold_item_id=str(step.case_id),
        input=text,
        expected=step.case.expected,
        note=f"{what} got medium priority",
    )
    return save_finding(owner, request=request)

"""What gets signed: ids, hashes, scores and names. Prose that someone wrote appears only as its hash."""

from typing import Any

from accounts.models import User
from catalog.access import withheld_positions
from catalog.models import SkillVersion
from governance.amendments import changed_files
from governance.attempts import attempts_at, attempts_elsewhere
from governance.deciding.decisions import decision_of, decisions_of
from governance.deciding.reviews import review_of
from governance.models import Amendment, Comparison, Decision, Release
from governance.releasing import signing_keys
from versalist.formats import envelopes
from versalist.utils.hashing import content_hash


def release_package(release: Release, amendment: Amendment, previous: Release | None) -> envelopes.Envelope:
    review = review_of(release.decision)
    statement = {
        "format": "versalist-release-v1",
        "release": _release(release),
        "previous_release": previous and {"id": previous.id, "package_hash": content_hash(previous.package)},
        release.skill.noun: _version(release.version),
        "replaced": _version(release.replaced_version),
        "amendment": _amendment(amendment),
        **_attempt(release.decision.comparison, release.decision),
        "waivers": review.waivers if review else [],
        "waived_cases": waived_cases(release.decision),
        "same_text_attempts": [_outcome(each) for each in attempts_at(amendment).reverse()],
    }
    return signing_keys.sign(statement, envelopes.RELEASE_TYPE)


def amendment_package(amendment: Amendment) -> envelopes.Envelope:
    releases = Release.objects.filter(decision__comparison__amendment=amendment).select_related("released_by")
    statement = {
        "format": "versalist-amendment-v1",
        amendment.skill.noun: _version(amendment.proposed_version),
        "amendment": _amendment(amendment),
        "attempts": [_attempt(each, decision_of(each)) for each in amendment.comparisons.all()][::-1],
        "releases": [{**_release(each), "package_hash": content_hash(each.package)} for each in releases.reverse()],
    }
    return signing_keys.sign(statement, envelopes.AMENDMENT_TYPE)


def _person(user: User) -> dict[str, Any]:
    return {"id": user.id, "name": user.display_name}


def _release(release: Release) -> dict[str, Any]:
    return {"id": release.id, "number": release.number, "action": release.action, "by": _person(release.released_by)}


def _version(version: SkillVersion) -> dict[str, Any]:
    return {
        "id": version.skill_id,
        "slug": version.skill.slug,
        "version_id": version.id,
        "version": version.number,
        **version_hashes(version),
    }


def version_hashes(version: SkillVersion) -> dict[str, Any]:
    """`content_hash` covers the whole folder, and `text_hash` SKILL.md alone. With no other files they are equal."""
    if source := version.source:
        return {"content_hash": version.content_hash, "named_by": "tree" if source["tree"] else "command_hash"} | {
            name: source[name] for name in ("commit", "tree", "command_hash")
        }
    text_hash = content_hash(version.content)
    return {"content_hash": version.content_hash, "text_hash": text_hash, "other_file_count": version.files.count()}


def _amendment(amendment: Amendment) -> dict[str, Any]:
    return {
        "id": amendment.id,
        "workspace_id": amendment.workspace_id,
        "author": _person(amendment.author),
        "base_content_hash": amendment.base_version.content_hash,
        "proposed_content_hash": amendment.proposed_version.content_hash,
        "changes_skill": amendment.changes_skill,
        # A comparison sends the model SKILL.md and nothing else of the folder.
        "tested": "agent" if amendment.skill.is_agent else "instructions",
        "untested_file_change_count": len(changed_files(amendment)),
        "rationale_hash": content_hash(amendment.rationale),
        "finding_ids": sorted(finding.id for finding in amendment.findings.all()),
        "attempt_count": len(amendment.comparisons.all()),
        "outcomes": [each.outcome for each in reversed(decisions_of(amendment))],
        "same_text_attempt_count": attempts_elsewhere(amendment),
    }


def waived_cases(decision: Decision) -> dict[str, Any] | None:
    """The broken cases of a rejection that was overruled. It names only those that the whole workspace may read."""
    review, comparison = review_of(decision), decision.comparison
    if not (review and review.approved and decision.may_overrule and decision.cases):
        return None
    broken, challenge, named = decision.cases["broken"], comparison.challenge, []
    is_shared = challenge.visibility == "workspace" and challenge.workspace_id == comparison.amendment.workspace_id
    if comparison.candidate and (is_shared or challenge.visibility == "public"):
        withheld = withheld_positions(challenge, comparison.candidate.challenge_version)
        named = [case for case in broken["public"] if case["number"] - 1 not in withheld]
    return {**broken, "public": named, "private": broken["private"] + len(broken["public"]) - len(named)}


def _outcome(comparison: Comparison) -> dict[str, Any]:
    decision = decision_of(comparison)
    named = {name: getattr(comparison, name) for name in ("amendment_id", "challenge_id", "model_id", "status")}
    return {"comparison_id": comparison.id, **named, "outcome": decision and decision.outcome}


def _attempt(comparison: Comparison, decision: Decision | None) -> dict[str, Any]:
    models = ("model_id", "snapshot_date", "baseline_model_id", "baseline_snapshot_date")
    frozen = ("id", "status", "challenge_id", *models, "seed", "trials", "goal", "limits", "budget")
    recorded = ("id", "policy", "outcome", "summary", "is_exact", "checks", "gaps", "statistics")
    review = review_of(decision) if decision else None
    return {
        "comparison": {name: getattr(comparison, name) for name in frozen},
        "findings": [{"id": key, "digest": each["digest"]} for key, each in sorted(comparison.findings.items())],
        "evidence": comparison.evidence,
        "check": comparison.checked and comparison.checked | {"run_by": _person(comparison.owner)},
        "runs": (decision and decision.runs) or None,
        "decision": decision and {name: getattr(decision, name) for name in recorded},
        "review": review
        and {
            "reviewer": _person(review.reviewer),
            "approved": review.approved,
            "waivers": review.waivers,
            "waived_cases": waived_cases(review.decision),
            "reason_hash": content_hash(review.reason),
        },
    }

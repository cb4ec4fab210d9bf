"""Every comparison of a skill's text or an agent's tree, under whichever change, so that trying again buys no luck."""

import unicodedata

from django.db.models import Exists, OuterRef, Q, QuerySet

from governance.models import Amendment, Comparison, Decision
from versalist.utils.hashing import content_hash


def wording_noun(subject: str) -> str:
    """What the attempts at a change to a `skill` or an `agent` have in common."""
    return "code" if subject == "agent" else "text"


def wording_hash(text: str) -> str:
    """The same for texts that differ only in white space or in characters that do not show."""
    unspaced = "".join(unicodedata.normalize("NFKC", text).split())
    return content_hash("".join(filter(str.isprintable, unspaced)))


def attempts_at(amendment: Amendment) -> QuerySet[Comparison]:
    """Newest first. A skill's other files make no difference, since no model is sent them."""
    same_text = Q(amendment__skill=amendment.skill_id, amendment__wording_hash=amendment.wording_hash)
    return Comparison.objects.filter(same_text).select_related("owner", "challenge", "decision__review__reviewer")


def attempts_elsewhere(amendment: Amendment) -> int:
    return attempts_at(amendment).exclude(amendment=amendment).count()


def unsettled_at(amendment: Amendment) -> QuerySet[Comparison]:
    """Those that were rejected, were cut short, still run, or went to a review that has not approved them."""
    passed = Q(decision__outcome="promote") | Q(decision__outcome="manual_review", decision__review__approved=True)
    # A pass on the public cases is no failed try, so a trusted runner can still settle it.
    passed |= Q(decision__lacks_only_private_cases=True, decision__review=None)
    # An agent that did not start has shown nothing of its luck.
    passed |= Q(checked__given_up="before_trials")
    attempts = attempts_at(amendment)
    return attempts.exclude(id__in=attempts.filter(passed).values("id"))


def with_later_rejections(comparisons: QuerySet[Comparison]) -> QuerySet[Comparison]:
    """Adds `is_contradicted`: since its decision, a copy of its change was rejected on the same model."""
    copies = Decision.objects.filter(
        Q(comparison__model_id=OuterRef("model_id")) | Q(comparison__model_id=None),
        comparison__amendment__base_version=OuterRef("amendment__base_version"),
        comparison__amendment__wording_hash=OuterRef("amendment__wording_hash"),
        created_at__gt=OuterRef("decision__created_at"),
        outcome="reject",
    ).exclude(comparison__amendment=OuterRef("amendment"))
    standing = copies.exclude(review__approved=True)
    return comparisons.annotate(is_contradicted=Exists(standing))  # type: ignore[no-redef]


def unsettled_attempts(comparison: Comparison) -> int:
    return unsettled_at(comparison.amendment).exclude(id=comparison.id).count()

"""Challenge search. It matches slugs, titles and briefs, and never cases."""

from django.db.models import Q, QuerySet

from accounts.actors import Actor
from catalog.access import visible
from catalog.models import Challenge

SEARCH_LENGTH = 200
_SEARCHED_WORDS = 10


def find_challenges(
    actor: Actor, search: str, *, own: bool, public: bool, archived: bool = False
) -> QuerySet[Challenge]:
    """Among the active workspace's challenges, the site's public ones, or both. Every word must match."""
    among = Q(pk__in=[])
    if own:
        among |= Q(workspace=actor.workspace)
    if public:
        among |= Q(visibility="public")
    found = visible(actor, Challenge).filter(among, archived_at__isnull=not archived)
    for word in search[:SEARCH_LENGTH].split()[:_SEARCHED_WORDS]:
        in_text = Q(current_version__title__icontains=word) | Q(current_version__brief__icontains=word)
        found = found.filter(Q(slug__icontains=word) | in_text)
    return found.defer("current_version__brief").order_by("-updated_at", "id")

from typing import Literal

from django.db.models import Case, Q, QuerySet, When

from accounts.actors import Actor
from catalog.access import visible
from catalog.models import Skill
from versalist.errors import Invalid

Scope = Literal["workspace", "public", "all", "archived"]
QUERY_LENGTH = 200
_MAX_WORDS = 20


def search_skills(actor: Actor, query: str, scope: Scope) -> QuerySet[Skill]:
    """Only current versions are searched, so no proposal can be found by its words."""
    words = query.split()
    if len(query) > QUERY_LENGTH or len(words) > _MAX_WORDS:
        raise Invalid(f"Search for at most {_MAX_WORDS} words and {QUERY_LENGTH} characters.")
    own, public = Q(workspace=actor.workspace), Q(visibility="public")
    among = {"workspace": own, "public": public, "all": own | public, "archived": own}[scope]
    found = visible(actor, Skill).filter(among, archived_at__isnull=scope != "archived")
    order = [Case(When(own, then=0), default=1)] if scope == "all" else []
    if words:
        found = found.filter(_has_all(words, "slug", "current_version__description", "current_version__content"))
        closeness = Case(
            When(slug__iexact="-".join(words), then=0),
            When(_has_all(words, "slug"), then=1),
            When(_has_all(words, "slug", "current_version__description"), then=2),
            default=3,
        )
        order.insert(0, closeness)
    return found.defer("current_version__content").order_by(*order, "-updated_at", "id")


def _has_all(words: list[str], *fields: str) -> Q:
    return Q(*(Q(*((f"{field}__icontains", word) for field in fields), _connector=Q.OR) for word in words))

"""Names and links for the audit log's subjects, which are stored as ids."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol
from uuid import UUID

from django.urls import reverse

from accounts.actors import Actor
from catalog.access import visible
from catalog.models import Challenge
from common.web.parameters import as_uuid
from governance import access
from governance.models import Amendment, Comparison, Decision
from runs.access.runs import few_runs
from runs.models import Submission


class Event(Protocol):
    """An `AuditEvent`, or a row of its columns."""

    @property
    def id(self) -> int: ...
    @property
    def action(self) -> str: ...
    @property
    def subject(self) -> str: ...
    @property
    def details(self) -> Any: ...


class Subject(NamedTuple):
    name: str
    link: str


Named = Iterator[tuple[UUID, Subject]]


def subjects_of(actor: Actor, events: Iterable[Event]) -> dict[int, Subject]:
    """By event id. Leaves out what was deleted, what the actor may not open, and what is stored by its name."""
    wanted: dict[Callable[[Actor, list[UUID]], Named], dict[int, UUID]] = defaultdict(dict)
    for event in events:
        kind = event.action.partition(".")[0]
        subject_id = as_uuid(event.details.get("run_id") if kind == "payload" else event.subject)
        if subject_id and kind in _NAMERS:
            wanted[_NAMERS[kind]][event.id] = subject_id
    subjects: dict[int, Subject] = {}
    for namer, ids in wanted.items():
        named = dict(namer(actor, list(set(ids.values()))))
        subjects |= {event_id: named[subject_id] for event_id, subject_id in ids.items() if subject_id in named}
    return subjects


def _change(slug: str, base: int, proposed: int) -> str:
    return f"{slug} v{base} → v{proposed}"


def _change_at(path: str) -> list[str]:
    return [path + name for name in ("skill__slug", "base_version__number", "proposed_version__number")]


def _findings(actor: Actor, ids: list[UUID]) -> Named:
    for each in access.workspace_findings(actor).filter(id__in=ids):
        name = f"Finding on {each.challenge.slug}, saved by {each.author.display_name}"
        yield each.id, Subject(name, reverse("finding", args=[each.id]))


def _amendments(actor: Actor, ids: list[UUID]) -> Named:
    found = Amendment.objects.filter(id__in=ids, workspace=actor.workspace)
    for key, *change in found.values_list("id", *_change_at("")):
        yield key, Subject(f"Change to {_change(*change)}", reverse("amendment", args=[key]))


def _comparisons(actor: Actor, ids: list[UUID]) -> Named:
    found = Comparison.objects.filter(id__in=ids, amendment__workspace=actor.workspace)
    for key, *change in found.values_list("id", *_change_at("amendment__")):
        yield key, Subject(f"Comparison of {_change(*change)}", reverse("comparison", args=[key]))


def _decisions(actor: Actor, ids: list[UUID]) -> Named:
    found = Decision.objects.filter(id__in=ids, comparison__amendment__workspace=actor.workspace)
    for key, comparison_id, *change in found.values_list("id", "comparison", *_change_at("comparison__amendment__")):
        yield key, Subject(f"Decision on {_change(*change)}", reverse("comparison", args=[comparison_id]))


def _releases(actor: Actor, ids: list[UUID]) -> Named:
    found = access.workspace_releases(actor).filter(id__in=ids)
    for key, number, slug, replaced, version in found.values_list(
        "id", "number", "skill__slug", "replaced_version__number", "version__number"
    ):
        yield key, Subject(f"Release {number}: {_change(slug, replaced, version)}", reverse("release", args=[key]))


def _runs(actor: Actor, ids: list[UUID]) -> Named:
    for key, title in few_runs(actor, id__in=ids).values_list("id", "challenge_version__title"):
        yield key, Subject(f"Run of {title}", reverse("run", args=[key]))


def _challenges(actor: Actor, ids: list[UUID]) -> Named:
    for key, slug in visible(actor, Challenge).filter(id__in=ids).values_list("id", "slug"):
        yield key, Subject(slug, reverse("challenge", args=[key]))


def _limits(actor: Actor, ids: list[UUID]) -> Named:
    for key, challenge in _challenges(actor, ids):
        yield key, Subject(f"Release limits of {challenge.name}", reverse("challenge_limits", args=[key]))


def _submissions(actor: Actor, ids: list[UUID]) -> Named:
    found = Submission.objects.filter(actor.sees("author_id"), id__in=ids, challenge__in=visible(actor, Challenge))
    for key, challenge_id, slug in found.values_list("id", "challenge", "challenge__slug"):
        yield key, Subject(f"Submission to {slug}", reverse("challenge", args=[challenge_id]))


# By the first word of an action.
_NAMERS = {
    "finding": _findings,
    "amendment": _amendments,
    "comparison": _comparisons,
    "decision": _decisions,
    "review": _decisions,
    "release": _releases,
    "run": _runs,
    "payload": _runs,
    "challenge": _challenges,
    "limits": _limits,
    "submission": _submissions,
}

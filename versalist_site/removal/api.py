"""These routes join the catalog's routers, since all the methods of one path must be in one router."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from ninja import Query

from accounts.actors import actor_of
from accounts.api.auth import key_or_session
from catalog.access import Removable, access
from catalog.api import challenges, environments, skills
from catalog.archiving import set_archived
from catalog.environments import access_environment
from catalog.models import Agent, Challenge, Skill
from governance.checking import api as agents
from versalist_site.removal.subjects import delete_subject

_CONFIRM = Query("", description="Its slug, or an environment's name")
_NO_CONTENT = {204: None}
_CHALLENGE, _SKILL = "/challenges/{reference}", "/skills/registry/{reference}"
_ENVIRONMENT = "/v1/environments/{uuid:environment_id}"
_AGENT = "/v1/governance/agents/{reference}"
_WRITE_CHALLENGES = key_or_session("write:challenges")


def _archive(request: HttpRequest, subject: Removable, *, archived: bool) -> HttpResponse:
    set_archived(actor_of(request), subject, archived=archived)
    return HttpResponse(status=204)


def _delete(request: HttpRequest, subject: Removable, confirm: str) -> HttpResponse:
    delete_subject(actor_of(request), subject, confirmation=confirm)
    return HttpResponse(status=204)


@challenges.router.post(_CHALLENGE + "/archive", auth=_WRITE_CHALLENGES, response=_NO_CONTENT)
def archive_challenge(request: HttpRequest, reference: str) -> HttpResponse:
    return _archive(request, access(actor_of(request), Challenge, reference), archived=True)


@challenges.router.post(_CHALLENGE + "/restore", auth=_WRITE_CHALLENGES, response=_NO_CONTENT)
def restore_challenge(request: HttpRequest, reference: str) -> HttpResponse:
    return _archive(request, access(actor_of(request), Challenge, reference), archived=False)


@challenges.router.delete(_CHALLENGE, auth=_WRITE_CHALLENGES, response=_NO_CONTENT)
def delete_challenge(request: HttpRequest, reference: str, confirm: str = _CONFIRM) -> HttpResponse:
    return _delete(request, access(actor_of(request), Challenge, reference), confirm)


@skills.router.post(_SKILL + "/archive", auth=skills.WRITE, response=_NO_CONTENT)
def archive_skill(request: HttpRequest, reference: str) -> HttpResponse:
    return _archive(request, access(actor_of(request), Skill, reference), archived=True)


@skills.router.post(_SKILL + "/restore", auth=skills.WRITE, response=_NO_CONTENT)
def restore_skill(request: HttpRequest, reference: str) -> HttpResponse:
    return _archive(request, access(actor_of(request), Skill, reference), archived=False)


@skills.router.delete(_SKILL, auth=skills.WRITE, response=_NO_CONTENT)
def delete_skill(request: HttpRequest, reference: str, confirm: str = _CONFIRM) -> HttpResponse:
    return _delete(request, access(actor_of(request), Skill, reference), confirm)


@agents.router.post(_AGENT + "/archive", auth=agents.WRITE, response=_NO_CONTENT)
def archive_agent(request: HttpRequest, reference: str) -> HttpResponse:
    return _archive(request, access(actor_of(request), Agent, reference), archived=True)


@agents.router.post(_AGENT + "/restore", auth=agents.WRITE, response=_NO_CONTENT)
def restore_agent(request: HttpRequest, reference: str) -> HttpResponse:
    return _archive(request, access(actor_of(request), Agent, reference), archived=False)


@agents.router.delete(_AGENT, auth=agents.WRITE, response=_NO_CONTENT)
def delete_agent(request: HttpRequest, reference: str, confirm: str = _CONFIRM) -> HttpResponse:
    return _delete(request, access(actor_of(request), Agent, reference), confirm)


@environments.router.post(_ENVIRONMENT + "/archive", response=_NO_CONTENT)
def archive_environment(request: HttpRequest, environment_id: UUID) -> HttpResponse:
    return _archive(request, access_environment(actor_of(request), environment_id), archived=True)


@environments.router.post(_ENVIRONMENT + "/restore", response=_NO_CONTENT)
def restore_environment(request: HttpRequest, environment_id: UUID) -> HttpResponse:
    return _archive(request, access_environment(actor_of(request), environment_id), archived=False)


@environments.router.delete(_ENVIRONMENT, response=_NO_CONTENT)
def delete_environment(request: HttpRequest, environment_id: UUID, confirm: str = _CONFIRM) -> HttpResponse:
    return _delete(request, access_environment(actor_of(request), environment_id), confirm)

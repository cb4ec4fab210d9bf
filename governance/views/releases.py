from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from accounts.actors import Permission, actor_of
from catalog.access import access as access_subject
from catalog.models import Skill
from common.web.paging import page_of
from common.web.replies import json_download
from governance import access, shapes
from governance.deciding.reviews import review_of
from governance.releasing import releases, signing_keys
from governance.releasing.readiness import check_gates
from versalist.utils.validation import validate

_SHOWN_ON_A_SKILL = 10


@require_GET
def release_list(request: HttpRequest) -> HttpResponse:
    found = access.workspace_releases(actor_of(request))
    page = page_of(request, found, 25)
    return render(
        request,
        "governance/releases.html",
        {"releases": list(map(shapes.release_view, page)), "page": page},
    )


@require_POST
def make_release(request: HttpRequest) -> HttpResponse:
    wanted = validate(
        releases.ReleaseRequest, {name: request.POST.get(name) or None for name in releases.ReleaseRequest.model_fields}
    )
    made = releases.release(actor_of(request), request=wanted)
    messages.success(request, f"Version {made.version.number} of {made.skill.slug} is now current.")
    return redirect("release", made.id)


@require_GET
def release_page(request: HttpRequest, release_id: UUID) -> HttpResponse:
    actor = actor_of(request)
    release = access.access_release(actor, release_id)
    is_latest = not release.skill.releases.filter(number__gt=release.number).exists()
    context = {
        "release": shapes.release_view(release),
        "content_hash": release.version.content_hash,
        "gates": check_gates(release.decision),
        "review": review_of(release.decision),
        "is_latest": is_latest,
        "may_roll_back": is_latest and actor.can(Permission.ADMINISTER, release.skill.workspace_id),
        "command": f"versalist verify {_file_name(release.skill, release.number)} --public-key versalist-keys.pem",
    }
    return render(request, "governance/release.html", context)


def _file_name(skill: Skill, number: int) -> str:
    return f"{skill.slug}-release-{number}.json"


@require_GET
def package(request: HttpRequest, release_id: UUID) -> HttpResponse:
    release = access.access_release(actor_of(request), release_id)
    return json_download(release.package, _file_name(release.skill, release.number))


@login_not_required
@require_GET
def public_keys(request: HttpRequest) -> HttpResponse:
    pems = "".join(key["public_key_pem"] for key in signing_keys.public_keys())
    headers = {"Content-Disposition": 'attachment; filename="versalist-keys.pem"'}
    return HttpResponse(pems, content_type="application/x-pem-file", headers=headers)


@require_GET
def skill_panel(request: HttpRequest, reference: str) -> HttpResponse:
    actor = actor_of(request)
    skill = access_subject(actor, Skill, reference)
    found = access.releases(actor).filter(skill=skill)[:_SHOWN_ON_A_SKILL]
    return render(request, "governance/releases.html#panel", {"releases": list(map(shapes.release_view, found))})

import io
import stat
import zipfile

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET

from accounts.actors import Permission, actor_of
from catalog.access import access, is_maintainer, require_maintainer, skill_version, skill_versions
from catalog.forms.skill import SkillEditForm, SkillForm, values_of
from catalog.models import Skill, SkillVersion
from catalog.skills.files import file_summaries, manifest_of, read_files
from catalog.skills.outcomes import outcomes_of, readable_reports
from catalog.skills.search import Scope, search_skills
from catalog.skills.versions import SkillSpec, save_skill
from catalog.versioning import what_was_saved
from common.web.diffs import line_diff
from common.web.edits import Edit, locked
from common.web.forms import posted, refusals_on
from common.web.paging import page_of
from common.web.parameters import whole_number
from versalist import limits
from versalist.formats.skills.bundles import INSTRUCTIONS, text_of, with_instructions
from versalist.formats.skills.folders import changes
from versalist.utils.validation import validate

_SCOPES: dict[Scope, str] = {"workspace": "This workspace", "public": "Public", "all": "All", "archived": "Archived"}
_SHOWN_NOTES = 10


@require_GET
def skill_list(request: HttpRequest) -> HttpResponse:
    query = request.GET.get("q", "").strip()
    usual: Scope = "all" if query else "workspace"
    scope = next((each for each in _SCOPES if each == request.GET.get("scope")), usual)
    found = search_skills(actor_of(request), query, scope).select_related("author")
    page = page_of(request, found)
    skills = list(page)
    outcomes = outcomes_of(skill.current for skill in skills)
    rows = [(skill, outcomes[skill.current.id]) for skill in skills]
    context = {"rows": rows, "page": page, "query": query, "scope": scope, "scopes": _SCOPES}
    return render(request, "catalog/skills.html", context)


@login_not_required
@require_GET
def skill_page(request: HttpRequest, reference: str) -> HttpResponse:
    actor = actor_of(request)
    skill = access(actor, Skill, reference)
    version = skill_version(actor, skill, number=whole_number(request.GET.get("version")))
    previous = skill.versions.filter(number__lt=version.number, is_proposal=False).order_by("-number").first()
    versions = list(skill_versions(actor, skill).select_related("created_by").defer("content")[:100])
    outcomes = outcomes_of([version, *versions])
    path = request.GET.get("file") or INSTRUCTIONS
    before = manifest_of(previous or version)
    changed = changes(before, manifest_of(version))
    text = _text(version, path)
    earlier_text = _text(previous, path) if previous and path in (INSTRUCTIONS, *before) else "" if previous else text
    # A slug is looked up in the active workspace first, so a skill from elsewhere is pulled by its id.
    in_active_workspace = actor.is_signed_in and skill.workspace_id == actor.workspace.id
    pinned = "" if version == skill.current else f"@{version.number}"
    context = {
        "skill": skill,
        "version": version,
        "previous": previous,
        "path": path,
        "lines": None if text is None else line_diff(earlier_text or "", text),
        "files": [(each, changed.get(each["path"])) for each in file_summaries(version)],
        "removed": [name for name, change in changed.items() if change == "removed"],
        "versions": [(each, outcomes[each.id]) for each in versions],
        "outcomes": outcomes[version.id],
        "reports": readable_reports(actor, version).exclude(note="")[:_SHOWN_NOTES],
        "pull_command": f"vskill pull {skill.slug if in_active_workspace else skill.id}{pinned}",
        "is_maintainer": is_maintainer(actor, skill),
        "may_propose": actor.can(Permission.AUTHOR, skill.workspace_id) and not skill.archived_at,
    }
    return render(request, "catalog/skill.html", context)


def _text(version: SkillVersion, path: str) -> str | None:
    """None for a file that a page cannot show."""
    if path == INSTRUCTIONS:
        return version.content
    (file,) = read_files(version, path)
    return text_of(file.data) if len(file.data) <= limits.TEXT_BYTES else None


@login_not_required
@require_GET
def download(request: HttpRequest, reference: str, number: int) -> FileResponse:
    actor = actor_of(request)
    skill = access(actor, Skill, reference)
    version = skill_version(actor, skill, number=number)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for file in with_instructions(version.content, read_files(version)):
            entry = zipfile.ZipInfo(f"{skill.slug}/{file.path}", version.created_at.timetuple()[:6])
            entry.external_attr = (stat.S_IFREG | (0o755 if file.executable else 0o644)) << 16
            archive.writestr(entry, file.data, zipfile.ZIP_DEFLATED, 1)
    packed.seek(0)
    name = f"{skill.slug}-v{version.number}.zip"
    return FileResponse(packed, as_attachment=True, filename=name, content_type="application/zip")


def new_skill(request: HttpRequest) -> HttpResponse:
    actor, form = actor_of(request), SkillForm(posted(request))
    actor.require(Permission.AUTHOR)
    if form.is_valid():
        with refusals_on(form):
            saved, _ = save_skill(actor, spec=validate(SkillSpec, form.cleaned_data), must_be_new=True)
            messages.success(request, "Saved as version 1.")
            return redirect("skill", saved.id)
    return render(request, "catalog/skill_form.html", {"form": form})


def edit_skill(request: HttpRequest, reference: str) -> HttpResponse:
    skill = access(actor_of(request), Skill, reference)
    require_maintainer(actor_of(request), skill)
    actor, form = actor_of(request).within(skill.workspace_id), SkillEditForm(posted(request), skill)
    edit = Edit(form, lambda: values_of(locked(skill)))
    if form.is_valid():
        with refusals_on(form), transaction.atomic():
            edit.check()
            saved, is_new = save_skill(actor, spec=form.spec())
            messages.success(request, what_was_saved(saved, is_new, skill.visibility))
            return redirect("skill", saved.id)
    return render(request, "catalog/skill_form.html", {"form": form, "skill": skill})

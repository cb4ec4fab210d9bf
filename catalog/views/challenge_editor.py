from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from accounts.actors import Actor, Permission, actor_of
from catalog.access import access, require_maintainer
from catalog.challenges.editing import editable_cases
from catalog.challenges.private_cases import CONFIRMATION_REQUIRED
from catalog.challenges.versions import save_challenge
from catalog.forms.challenge import ChallengeForm
from catalog.forms.rubric import SUGGESTED, RubricFormSet, initial_rubric
from catalog.forms.upload import Upload, read_upload
from catalog.models import Challenge
from catalog.providers.endpoints import usable_models
from common.web.forms import posted, refusals_on
from versalist.challenges import ChallengeSpec
from versalist.errors import Invalid
from versalist.utils.validation import validate


def maintained_challenge(request: HttpRequest, reference: str) -> tuple[Actor, Challenge]:
    actor = actor_of(request)
    challenge = access(actor, Challenge, reference)
    require_maintainer(actor, challenge)
    return actor.within(challenge.workspace_id), challenge


def new_challenge(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    actor.require(Permission.AUTHOR)
    return _editor(request, actor, None, {}, [{"label": "Correct", "kind": SUGGESTED}])


def edit_challenge(request: HttpRequest, reference: str) -> HttpResponse:
    actor, challenge = maintained_challenge(request, reference)
    version = challenge.current
    initial = {
        "title": version.title,
        "slug": challenge.slug,
        "visibility": challenge.visibility,
        "brief": version.brief,
        "base_version": version.number,
    }
    return _editor(request, actor, challenge, initial, initial_rubric(version.dimensions))


@require_POST
def preview(request: HttpRequest) -> HttpResponse:
    actor_of(request).require(Permission.AUTHOR)
    return render(request, "catalog/case_preview.html", {"upload": read_upload(request, may_guess=True)})


def _editor(
    request: HttpRequest, actor: Actor, challenge: Challenge | None, initial: dict[str, Any], rows: list[dict[str, Any]]
) -> HttpResponse:
    form = ChallengeForm(posted(request), request.FILES or None, initial=initial)
    if challenge:
        form.fields["slug"].disabled = True
        form.fields["title"].help_text = form.fields["slug"].help_text = ""
    rubric = RubricFormSet(posted(request), initial=rows, prefix="rubric")
    upload = read_upload(request)
    if form.is_valid() and rubric.is_valid():
        with refusals_on(form):
            saved, is_new = save_challenge(
                actor,
                spec=_spec(actor, challenge, form.cleaned_data, rubric, upload),
                places=upload.read.places if upload and upload.read else None,
                confirmed=form.cleaned_data["confirm"],
                must_be_new=challenge is None,
                base_version=form.cleaned_data["base_version"],
            )
            messages.success(request, f"Saved as version {saved.current.number}." if is_new else "Saved.")
            return redirect("challenge", saved.id)
    context = {
        "challenge": challenge,
        "form": form,
        "rubric": rubric,
        "upload": upload,
        "needs_confirmation": form.has_error("__all__", CONFIRMATION_REQUIRED),
        "model_ids": list(usable_models(actor)),
    }
    return render(request, "catalog/challenge_form.html", context)


def _spec(
    actor: Actor, challenge: Challenge | None, typed: dict[str, Any], rubric: Any, upload: Upload | None
) -> ChallengeSpec:
    if upload and upload.problem:
        raise Invalid(f"{upload.name}: {upload.problem}")
    if upload and upload.whole:
        content = upload.whole.model_dump(
            exclude_unset=True, exclude={"slug"} if upload.whole.slug == "unnamed" else None
        )
    elif upload or challenge:
        suggested = upload.read.scorer if upload and upload.read else {"kind": "exact"}
        kept = [form for form in rubric if form.cleaned_data and not form.cleaned_data["DELETE"]]
        content = {
            "dimensions": [form.dimension(suggested) for form in kept],
            "cases": upload.cases if upload else editable_cases(actor, challenge),  # type: ignore[arg-type]
            "answers_are": None if upload else "letter",
            "brief": "",
        }
    else:
        raise Invalid("Choose a case file, or paste some rows.")
    content |= {name: typed[name] for name in ("title", "slug", "visibility", "brief") if typed[name]}
    if upload and upload.title and not challenge:
        content.setdefault("title", upload.title)
    title = content.get("title") or ""
    if not content.setdefault("slug", slugify(title)[:80]):
        raise Invalid("Give the challenge a slug, in Latin letters." if title else "Give the challenge a title.")
    return validate(ChallengeSpec, content)

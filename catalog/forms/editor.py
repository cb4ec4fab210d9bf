"""The challenge form as a whole: its fields, its upload and its rubric, which each bear on the others."""

from functools import cached_property
from typing import Any

from django.http import HttpRequest
from django.utils.text import slugify

from accounts.actors import Actor
from catalog.challenges.editing import editable_cases
from catalog.forms.challenge import ChallengeForm
from catalog.forms.rubric import SUGGESTED, DimensionForm, RubricFormSet, initial_rubric
from catalog.forms.upload import read_upload
from catalog.models import Challenge
from common.web.forms import posted
from versalist.challenges import CaseSpec, ChallengeSpec
from versalist.errors import Invalid
from versalist.formats.casefiles.kept_rubric import SAMPLED_CASES, kept_rubric, with_checks
from versalist.formats.casefiles.options import Options
from versalist.scoring.dimensions import DimensionSpec
from versalist.utils.validation import validate


class Editor:
    def __init__(
        self, request: HttpRequest, actor: Actor, challenge: Challenge | None, *, may_guess: bool = False
    ) -> None:
        self.actor, self.challenge = actor, challenge
        initial: dict[str, Any] = {}
        rows = [{"label": "Correct", "kind": SUGGESTED}]
        if challenge:
            version = challenge.current
            initial = {name: getattr(version, name) for name in ("title", "brief", "prompt")}
            initial |= {"slug": challenge.slug, "visibility": challenge.visibility, "base_version": version.number}
            rows = initial_rubric(version.dimensions)
        self.form = ChallengeForm(posted(request), request.FILES or None, initial=initial)
        if challenge:
            self.form.fields["slug"].disabled = True
            self.form.fields["title"].help_text = self.form.fields["slug"].help_text = ""
        self.rubric = RubricFormSet(posted(request), initial=rows, prefix="rubric")
        self._prompt: str = (
            self.form.fields["prompt"].to_python(request.POST.get("prompt", initial.get("prompt"))) or ""
        )
        kinds = [row["kind"].value() for row in self.rows]
        # Scorers that stand as they were stored were not chosen with the new cases in mind.
        self._is_inherited = (
            bool(challenge) and kinds == [row["kind"] for row in rows] and not self.form["keep_rubric"].data
        )
        is_named = len(kinds) == 1 and kinds[0] not in (SUGGESTED, "judge") and not self._is_inherited
        options = Options(prompt=self._prompt, scorer=kinds[0] if is_named else None)
        self.upload = read_upload(request, options, may_guess=may_guess)

    @cached_property
    def rows(self) -> list[DimensionForm]:
        return [row for row in self.rubric if row.has_changed() and not row["DELETE"].value()]

    @property
    def prompt(self) -> str:
        whole = self.upload.whole if self.upload else None
        return whole.prompt if whole and "prompt" in whole.model_fields_set else self._prompt

    @cached_property
    def first_stored_cases(self) -> list[CaseSpec]:
        return editable_cases(self.actor, self.challenge, SAMPLED_CASES) if self.challenge else []

    def dimensions(self) -> list[DimensionSpec]:
        """The rubric must be valid. Raises a Question about the scorer where it might not suit the uploaded cases."""
        if self.upload and self.upload.whole:
            return self.upload.whole.dimensions
        draft = self.upload.draft if self.upload else None
        dimensions = []
        stored = {each["id"]: each for each in self.challenge.current.dimensions} if self.challenge else {}
        for row in self.rows:
            # Fields hold text, so a row that was left alone would come back with its numbers and objects as text.
            untouched = None if row.changed_data else stored.get(row.cleaned_data["id"])
            written = untouched or row.dimension(draft.scorer if draft else {"kind": "answer"})
            if draft and row.cleaned_data["kind"] == SUGGESTED:
                if draft.doubt:
                    raise draft.doubt
                written["type"] = draft.dimension.get("type", written["type"])
            dimensions.append(validate(DimensionSpec, written))
        if draft and self._is_inherited:
            return kept_rubric(dimensions, self.first_stored_cases, draft.cases)
        return with_checks(dimensions, draft.cases) if draft and draft.scorer["kind"] == "checks" else dimensions

    def spec(self) -> ChallengeSpec:
        """The form and the rubric must be valid."""
        upload, typed = self.upload, self.form.cleaned_data
        if upload and upload.problem:
            raise Invalid(f"{upload.name}: {upload.problem.message}")
        if upload and upload.whole:
            content = upload.whole.model_dump(
                exclude_unset=True, exclude={"slug"} if upload.whole.slug == "unnamed" else None
            )
        elif upload or self.challenge:
            cases = upload.cases if upload else editable_cases(self.actor, self.challenge)  # type: ignore[arg-type]
            content = {"dimensions": self.dimensions(), "cases": cases, "answers_are": "letter", "brief": ""}
        else:
            raise Invalid("Choose a case file, or paste some rows.")
        content |= {name: typed[name] for name in ("title", "slug", "visibility", "brief") if typed[name]}
        if upload and upload.title and not self.challenge:
            content.setdefault("title", upload.title)
        title = content.get("title") or ""
        if not content.setdefault("slug", slugify(title)[:80]):
            raise Invalid("Give the challenge a slug, in Latin letters." if title else "Give the challenge a title.")
        return validate(ChallengeSpec, content | {"prompt": self.prompt})

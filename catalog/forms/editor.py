"""The challenge form as a whole: its fields, its upload and its rubric, which each bear on the others."""

from functools import cached_property
from typing import Any, cast
from urllib.parse import parse_qsl, urlencode

from django.forms import BoundField
from django.http import HttpRequest, QueryDict
from django.utils.text import slugify

from accounts.actors import Actor
from catalog.challenges.editing import editable_cases
from catalog.forms.agent import typed_setup
from catalog.forms.challenge import ChallengeForm
from catalog.forms.rubric import SUGGESTED, DimensionForm, initial_rubric, rubric_form
from catalog.forms.upload import read_upload
from catalog.models import Challenge
from common.web.edits import Edit, Part, locked, opened_in, part_of
from versalist.challenges import CaseSpec, ChallengeSpec
from versalist.errors import Conflict, Invalid
from versalist.formats.casefiles.kept_rubric import SAMPLED_CASES, kept_rubric, with_calls, with_checks
from versalist.formats.casefiles.options import Options
from versalist.scoring.dimensions import DimensionSpec
from versalist.tools import AgentSetup
from versalist.utils.text import counted
from versalist.utils.validation import validate

_STATED_BY_A_FILE = ("title", "visibility", "brief", "prompt")


class Editor:
    def __init__(
        self, request: HttpRequest, actor: Actor, challenge: Challenge | None, *, may_guess: bool = False
    ) -> None:
        self.actor, self.challenge = actor, challenge
        self._rows = initial_rubric(challenge.current.dimensions) if challenge else [{"label": "Correct"}]
        initial = (
            _values(challenge) if challenge else {"title": "", "visibility": "workspace", "brief": "", "prompt": ""}
        )
        data = request.POST.copy() if request.method == "POST" else None
        self.form = ChallengeForm(data, request.FILES or None, initial=initial)
        if challenge:
            self.form.fields["slug"].disabled = True
            self.form.fields["title"].help_text = self.form.fields["slug"].help_text = ""
        self.rubric = rubric_form(data, self._rows)
        kinds = [row["kind"].value() for row in self.rows]
        # Scorers that stand as they were stored were not chosen with the new cases in mind.
        self._is_inherited = (
            bool(challenge) and kinds == [row["kind"] for row in self._rows] and not self.form["keep_rubric"].data
        )
        is_named = len(kinds) == 1 and kinds[0] not in (SUGGESTED, "judge") and not self._is_inherited
        options = Options(prompt=self.prompt, scorer=kinds[0] if is_named else None)
        self.upload = read_upload(request, options, may_guess=may_guess)
        whole = self.upload.whole if self.upload else None
        self.filled_fields = _fill_from_file(self.form, data, whole) if whole and data is not None else []
        self._edit = Edit(self.form, lambda: _values(locked(challenge)), self._replacing()) if challenge else None

    def _replacing(self) -> dict[str, Part]:
        """Without an upload, a save keeps whatever cases are current."""
        assert self.challenge
        whole = self.upload.whole if self.upload else None
        rubric = _rubric_part([each.model_dump(exclude_none=True) for each in whole.dimensions]) if whole else None
        cases = (
            Part("", f"the {counted(len(self.upload.cases), 'case')} of {self.upload.name}") if self.upload else None
        )
        return {"rubric": rubric or self.rubric.as_part(), "cases": cases or self.form.initial["cases"]}

    def check(self) -> None:
        try:
            if self._edit:
                self._edit.check()
        except Conflict:
            self.rubric = rubric_form(cast(QueryDict, self.form.data), self._rows)
            raise

    @property
    def rows(self) -> list[DimensionForm]:
        return self.rubric.kept

    @property
    def prompt(self) -> str:
        return self.form.fields["prompt"].to_python(self.form.data.get("prompt", self.form.initial["prompt"])) or ""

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
        if draft and draft.scorer["kind"] == "checks":
            dimensions = with_checks(dimensions, draft.cases)
        return with_calls(dimensions, draft.cases) if draft else dimensions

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
            content = {"dimensions": self.dimensions(), "cases": cases, "answers_are": "letter"}
        else:
            raise Invalid("Choose a case file, or paste some rows.", field="file")
        content |= {name: typed[name] for name in ("title", "slug", "visibility") if typed[name]}
        content["brief"] = typed["brief"]
        if upload and upload.title and not self.challenge:
            content.setdefault("title", upload.title)
        title = content.get("title") or ""
        if not content.setdefault("slug", slugify(title)[:80]):
            if title:
                raise Invalid("Give the challenge a slug, in Latin letters.", field="slug")
            raise Invalid("Give the challenge a title.", field="title")
        source = (
            upload.whole.as_stored() if upload and upload.whole else self.challenge and self.challenge.current.agent
        )
        rest = {name: value for name, value in content.items() if name not in AgentSetup.model_fields}
        return validate(ChallengeSpec, rest | self.form.setup(source or {}) | {"prompt": self.prompt})


def _values(challenge: Challenge) -> dict[str, Any]:
    version = challenge.current
    cases = f"the {counted(version.case_count, 'case')} of version {version.number}"
    return {name: getattr(version, name) for name in ("title", "brief", "prompt")} | {
        **typed_setup(version.agent),
        "slug": challenge.slug,
        "visibility": challenge.visibility,
        "rubric": _rubric_part(version.dimensions),
        "cases": Part("The list of cases", cases, content=version.cases_hash),
    }


def _rubric_part(dimensions: list[dict[str, Any]]) -> Part:
    return rubric_form(None, initial_rubric(dimensions)).as_part()


def _fill_from_file(form: ChallengeForm, data: QueryDict, whole: ChallengeSpec) -> list[BoundField]:
    """Puts what a challenge file states into the fields that nobody has typed in, and returns those.

    It does so once for each value, so that the form shows what will be saved, and can still be changed.
    """
    opened, filled, fields = opened_in(data), dict(parse_qsl(data.get("filled", ""))), []
    given = {name: getattr(whole, name) for name in _STATED_BY_A_FILE if name in whole.model_fields_set}
    # A file that leaves out its tools has none.
    setup = {
        name: "" if value in (None, False) else str(value) for name, value in typed_setup(whole.as_stored()).items()
    }
    for name, value in (given | setup).items():
        if value is None:
            continue
        field = form[name]
        stated, shown = part_of(field, value).digest, opened.get(name) or part_of(field, field.initial).digest
        is_untouched = name not in data or part_of(field, field.data).digest in (shown, filled.get(name))
        if is_untouched and filled.get(name) != stated and (value or data.get(name) or name in given):
            data[name] = value
            fields.append(field)
        filled[name] = stated
    data["filled"] = urlencode(filled)
    return fields

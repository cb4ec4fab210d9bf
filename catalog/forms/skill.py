from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.text import slugify

from catalog.forms.challenge import VISIBILITIES
from catalog.models import Skill
from catalog.skills.versions import SkillSpec
from common.web.forms import Text, textarea
from versalist.errors import Invalid
from versalist.utils.validation import validate


class SkillForm(forms.Form):
    slug = Text(max_length=80, label="Name", help_text="“Ticket triage” becomes ticket-triage, its name in commands.")
    content = Text(
        strip=False,
        label="Instructions",
        widget=textarea(16, code=True),
        help_text="Sent to the model as the system message.",
    )
    visibility = forms.ChoiceField(choices=VISIBILITIES)

    def clean_slug(self) -> str:
        typed: str = self.cleaned_data["slug"]
        if not (slug := typed if self.fields["slug"].disabled else slugify(typed)):
            raise forms.ValidationError("Use some Latin letters or digits.")
        return slug


class SkillEditForm(SkillForm):
    note = Text(max_length=200, required=False, label="What changed")
    field_order = ["slug", "content", "note", "visibility"]

    def __init__(self, data: QueryDict | None, skill: Skill) -> None:
        super().__init__(data, initial=values_of(skill))
        self._current = skill.current
        self.fields["slug"].disabled, self.fields["slug"].help_text = True, ""
        # A page from before the release still sends its text, which must be refused and not dropped.
        if skill.is_released and "content" not in self.data:
            self.fields["content"].disabled = True
            del self.fields["note"]

    def spec(self) -> SkillSpec:
        typed, current = self.cleaned_data, self._current
        if typed["content"] != self.fields["content"].to_python(current.content):
            return validate(SkillSpec, typed)
        if typed.get("note", "") not in ("", current.note):
            raise Invalid("A note goes with a new version. Change the instructions too, or empty this.", field="note")
        # Text that was left alone keeps its own line ends.
        return validate(SkillSpec, typed | {"content": current.content})


def values_of(skill: Skill) -> dict[str, Any]:
    return {"slug": skill.slug, "content": skill.current.content, "visibility": skill.visibility}

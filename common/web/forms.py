from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, QueryDict
from django.utils.text import capfirst

from versalist.errors import NotFound, Refusal
from versalist.utils.complaints import describe, sentence
from versalist.utils.text import storable

# Values with their labels.
Menu = list[tuple[Any, str]]


class Renderer(TemplatesSetting):
    form_template_name = "site/form.html"
    field_template_name = "site/field.html"


class Text(forms.CharField):
    """Text as the API would store it: browsers send line ends as CRLF."""

    def to_python(self, value: Any) -> str:
        return storable((super().to_python(value) or "").replace("\r\n", "\n"))


class Day(forms.DateField):
    def __init__(self, label: str) -> None:
        super().__init__(
            label=label, required=False, input_formats=["%Y-%m-%d"], widget=forms.DateInput({"type": "date"})
        )

    def validate(self, value: date | None) -> None:
        if value and not 1970 <= value.year <= 9000:
            raise forms.ValidationError("Enter a year from 1970 on.")


def textarea(rows: int, *, code: bool = False, placeholder: str = "") -> forms.Textarea:
    attributes = {"rows": rows, "placeholder": placeholder}
    return forms.Textarea(attributes | ({"class": "code", "spellcheck": "false"} if code else {}))


def set_choices(form: forms.Form, name: str, choices: Menu) -> None:
    form.fields[name].choices = choices  # type: ignore[attr-defined]


def fill_menus(form: forms.Form, menus: dict[str, Any]) -> None:
    """Keeps the URL's value selectable, even if the menu was cut short without it."""
    for name, choices in menus.items():
        labels = {str(value): label for value, label in sorted(choices, key=lambda choice: choice[1].casefold())}
        if chosen := form.data.get(name):
            labels.setdefault(chosen, chosen)
        form.fields[name].widget.choices = [("", "Any"), *labels.items()]


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


@contextmanager
def refusals_on(form: forms.BaseForm) -> Iterator[None]:
    """Shows a refusal on the form, which keeps what was typed."""
    try:
        yield
    except NotFound:
        raise
    except Refusal as refusal:
        show_refusal(form, refusal)


def show_refusal(form: forms.BaseForm, refusal: Refusal) -> None:
    """Each complaint stands at its field. What belongs to no field goes above the form."""
    shown = {each.name for each in form.visible_fields() if not each.field.disabled}
    placed = [each for each in refusal.complaints if each.path and each.path[0] in shown]
    for path, reason in placed:
        form.add_error(str(path[0]), forms.ValidationError(capfirst(sentence(path[1:], reason)), code=refusal.code))
    others = [each for each in refusal.complaints if each not in placed]
    if others or not placed:
        message = describe(others) if placed else refusal.message
        form.add_error(None, forms.ValidationError(message, code=refusal.code))

"""Keeps a save from an older page from undoing what was saved since.

A page carries a digest of each part that it was opened with. A save compares those with what is stored now, under the
subject's lock. If they differ, nothing is saved. The form comes back with what was typed, and with the new values in
the fields that were left alone. A part that both sides changed is replaced only once a box is ticked.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlencode

from django import forms
from django.db import models, transaction
from django.http import QueryDict

from common.web.diffs import Piece, folded, line_diff
from common.web.forms import refusals_on
from versalist.errors import Conflict, NotFound
from versalist.utils.hashing import content_hash

OPENED = "opened"
Values = Mapping[str, Any]
Row = TypeVar("Row", bound=models.Model)


@dataclass(frozen=True)
class Part:
    """One field of a form, or something else that saving it would replace."""

    label: str
    text: str
    # Compared in place of `text`, for what the page does not show.
    content: str | None = None
    # What a browser would send for it.
    inputs: Mapping[str, list[str]] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        return content_hash(self.text if self.content is None else self.content)[:16]


@dataclass(frozen=True)
class Change:
    stored: Part
    # Set where both sides changed it.
    typed: Part | None

    @property
    def is_long(self) -> bool:
        return any(len(part.text) > 100 or "\n" in part.text for part in (self.stored, self.typed) if part)

    @property
    def lines(self) -> list[Piece]:
        return folded(line_diff(self.stored.text, self.typed.text)) if self.typed else []


class Edit:
    """`form.initial` holds the subject's values, and `stored` locks the subject and reads them again.

    A `Part` among them is watched although it is no field. `typed` has those that this save would replace.
    """

    def __init__(self, form: forms.Form, stored: Callable[[], Values], typed: Mapping[str, Part] | None = None) -> None:
        self.form, self._stored, self.typed = form, stored, dict(typed or {})
        self.opened = opened_in(form.data) or _digests(parts_of(form, form.initial))
        self.changes: list[Change] = []
        self._replacing: dict[str, str] = {}
        # Templates find it there.
        form.edit = self  # type: ignore[attr-defined]

    @property
    def token(self) -> str:
        return urlencode(self.opened)

    @property
    def digest(self) -> str:
        return content_hash(self.opened)[:16]

    @property
    def clashes(self) -> list[str]:
        return [change.stored.label for change in self.changes if change.typed]

    @property
    def replacing_token(self) -> str:
        return urlencode(self.opened | self._replacing)

    def check(self) -> None:
        """Call it in the transaction that saves. Raises Conflict, and readies the form for another try."""
        form, data = self.form, QueryDict(mutable=True)
        data.update(form.data)
        typed = parts_of(form, {name: form[name].data for name in self.opened if name in form.fields}) | self.typed
        for name, stored in parts_of(form, self._stored()).items():
            opened = self.opened.get(name, stored.digest)
            mine = typed[name].digest if name in typed else opened
            if stored.digest in (opened, mine):
                continue
            self.changes.append(Change(stored, None if mine == opened else typed[name]))
            if mine == opened:
                self.opened[name] = stored.digest
                for html_name, values in stored.inputs.items():
                    data.setlist(html_name, values) if values else data.pop(html_name, None)
            else:
                self._replacing[name] = stored.digest
        if self.changes:
            form.data = data
            raise Conflict(
                "This was changed while you were editing, so nothing was saved. What you typed is still here.",
                code="EDIT_CONFLICT",
            )

    def save(self, change: Callable[[], object]) -> bool:
        """Makes the change if the form is valid and not out of date. Otherwise the form says why not."""
        if self.form.is_valid():
            with refusals_on(self.form), transaction.atomic():
                self.check()
                change()
        return self.form.is_valid()


def edit_of_row(form_class: type[forms.Form], data: QueryDict | None, row: models.Model) -> Edit:
    """For a form whose fields are columns of one row."""

    def columns(row: models.Model) -> dict[str, Any]:
        return {name: getattr(row, name) for name in form_class.base_fields}

    return Edit(form_class(data, initial=columns(row)), lambda: columns(locked(row)))


def locked(row: Row) -> Row:
    """The row as it is now. It stays so until the transaction ends."""
    found = row.__class__._base_manager.select_for_update(no_key=True).filter(pk=row.pk).first()
    if found is None:
        raise NotFound(f"This {row._meta.verbose_name} has been deleted.")
    return found


def opened_in(data: Values) -> dict[str, str]:
    return dict(parse_qsl(data.get(OPENED, "")))


def parts_of(form: forms.BaseForm, values: Values) -> dict[str, Part]:
    fields = (each for each in form.visible_fields() if each.name in values and not each.field.disabled)
    parts = {each.name: part_of(each, values[each.name]) for each in fields}
    return parts | {name: value for name, value in values.items() if isinstance(value, Part)}


def part_of(bound: forms.BoundField, value: Any) -> Part:
    """The same whether the value is a stored one, or has been through a browser."""
    with suppress(forms.ValidationError):
        value = bound.field.to_python(value)
    if isinstance(value, bool):
        # A box's label may explain itself after a colon.
        label = str(bound.label).partition(": ")[0]
        return Part(label, "Yes" if value else "No", inputs={bound.html_name: ["on"] if value else []})
    if isinstance(value, float):
        value = str(value).removesuffix(".0")
    texts = sorted(value) if isinstance(value, list) else ["" if value is None else str(value)]
    names = {str(choice): str(label) for choice, label in getattr(bound.field, "choices", [])}
    text = ", ".join(names.get(each, each) for each in texts).replace("\r", "\n")
    if bound.widget_type == "text":
        # A browser drops the line breaks of a one-line field.
        text = text.replace("\n", "")
    return Part(str(bound.label), text, inputs={bound.html_name: texts})


def token_of(parts: Mapping[str, Part]) -> str:
    return urlencode(_digests(parts))


def _digests(parts: Mapping[str, Part]) -> dict[str, str]:
    return {name: part.digest for name, part in parts.items()}

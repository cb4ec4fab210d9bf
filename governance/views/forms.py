from typing import Any

from django import forms
from django.db.models import QuerySet

from accounts.actors import Actor
from accounts.audit import KINDS
from accounts.models import AuditEvent
from catalog.forms.case import CaseContentForm
from common.db.time_spans import TimeSpan
from common.web.forms import Day, Text, fill_menus, textarea
from governance import audit_log
from runs.views.menus import members_menu
from versalist.challenges import CaseContent


class FindingForm(CaseContentForm):
    note = Text(required=False, max_length=2_000, widget=textarea(2), help_text="What went wrong.")

    def text(self) -> dict[str, Any]:
        """Every part is stated, so that one that was emptied is not taken from the case again."""
        return CaseContent().model_dump() | self.content | {"note": self.cleaned_data["note"], "answers_are": "letter"}


class ReviewForm(forms.Form):
    reason = Text(max_length=10_000, widget=textarea(3))


class AuditForm(forms.Form):
    kind = forms.ChoiceField(
        required=False, choices=[("", "Any"), *((name, label) for name, (label, _) in KINDS.items())]
    )
    person = forms.UUIDField(required=False, widget=forms.Select)
    since = Day("From")
    until = Day("To")

    def __init__(self, actor: Actor, data: Any) -> None:
        super().__init__(data)
        self._actor = actor
        fill_menus(self, {"person": members_menu(actor)})

    def events(self) -> QuerySet[AuditEvent]:
        data = self.cleaned_data
        days = TimeSpan.of_days(data["since"], data["until"])
        return audit_log.events_of(self._actor, kind=data["kind"], person=data["person"], span=days)

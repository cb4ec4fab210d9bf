from typing import Any

from django import forms
from django.db.models import QuerySet

from accounts.actors import Actor
from accounts.audit import KINDS
from accounts.models import AuditEvent
from catalog.access import visible
from catalog.forms.case import CaseContentForm
from catalog.models import Challenge
from common.db.time_spans import TimeSpan
from common.web.forms import Day, Text, fill_menus, set_choices, textarea
from governance import audit_log
from governance.deciding.comparisons import ComparisonRequest
from governance.models import Amendment
from runs.access.history import RunFilter, filtered_runs
from runs.views.menus import approved_models_menu, challenges_menu, members_menu, runnable_challenges_menu
from versalist import limits
from versalist.challenges import CaseContent
from versalist.utils.validation import validate


class FindingForm(CaseContentForm):
    note = Text(required=False, max_length=2_000, widget=textarea(2), help_text="What went wrong.")

    def text(self) -> dict[str, Any]:
        """Every part is stated, so that one that was emptied is not taken from the case again."""
        return CaseContent().model_dump() | self.content | {"note": self.cleaned_data["note"], "answers_are": "letter"}


class ComparisonForm(forms.Form):
    challenge_id = forms.ChoiceField(label="Challenge")
    model_id = forms.ChoiceField(label="Approved model")
    trials = forms.IntegerField(min_value=1, max_value=limits.TRIALS, initial=1, help_text="The least for each case.")
    seed = forms.IntegerField(min_value=0, initial=0, help_text="Each trial's own comes from it.")
    temperature = forms.FloatField(
        required=False, min_value=0, max_value=2, help_text="Left empty, the provider's own."
    )

    def __init__(self, actor: Actor, amendment: Amendment, data: Any) -> None:
        super().__init__(data)
        self._amendment = amendment
        of_findings = challenges_menu(visible(actor, Challenge).filter(finding__amendments=amendment, archived_at=None))
        authored = runnable_challenges_menu(actor)
        last_run = (
            filtered_runs(actor, RunFilter(skill=amendment.skill_id)).values_list("challenge_id", flat=True).first()
        )
        self.challenges = list(dict([*of_findings, *sorted(authored, key=lambda each: each[0] != last_run)]).items())
        self.models = approved_models_menu(actor)
        set_choices(self, "challenge_id", self.challenges)
        set_choices(self, "model_id", self.models)

    def request(self) -> ComparisonRequest:
        return validate(ComparisonRequest, {**self.cleaned_data, "amendment_id": self._amendment.id})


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

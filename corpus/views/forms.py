import uuid
from itertools import product
from typing import Any

from django import forms

from accounts.actors import Actor
from accounts.views.forms import OutputsField
from catalog.models import EnvironmentVersion
from common.db.time_spans import TimeSpan
from common.web.forms import Day, Menu, Text, fill_menus, set_choices
from corpus.failures import CLASSES, FailureFilter
from corpus.models import Mode
from corpus.sweeps import SweepRequest
from runs.outcomes import WRONG
from runs.views.filter_menus import FilterMenus
from runs.views.menus import (
    MENU_LENGTH,
    approved_models_menu,
    recent_skill_versions,
    runnable_challenges_menu,
    version_label,
)
from versalist import limits
from versalist.utils.validation import validate


class PolicyForm(forms.Form):
    mode = forms.ChoiceField(
        label="An extra copy of my runs' content",
        widget=forms.RadioSelect,
        choices=[
            (Mode.METADATA_ONLY, "None: keep a digest only"),
            (Mode.REDACTED, "Redacted, then encrypted"),
            (Mode.ENCRYPTED_RAW, "As it was, encrypted"),
        ],
    )
    retention_days = forms.IntegerField(min_value=1, max_value=30, label="Days to keep it")


class FailureForm(forms.Form):
    failure_class = forms.ChoiceField(required=False, label="Class", choices=[("", "Any"), *CLASSES.items()])
    challenge = forms.UUIDField(required=False, widget=forms.Select)
    model = Text(required=False, widget=forms.Select)
    environment = forms.UUIDField(required=False, widget=forms.Select)
    since = Day("From")
    until = Day("To")

    def __init__(self, actor: Actor, data: Any) -> None:
        super().__init__(data)
        versions = EnvironmentVersion.objects.filter(environment__workspace=actor.workspace).order_by("-created_at")
        rows = versions.values_list("id", "environment__name", "number")[:MENU_LENGTH]
        environments, menus = [(key, f"{name} v{number}") for key, name, number in rows], FilterMenus(actor, data)
        fill_menus(self, {"challenge": menus.challenges(), "model": menus.models(), "environment": environments})

    def with_wrong_answers(self) -> dict[str, Any]:
        """As far as the history has the same filters."""
        shared = {
            name: value for name in ("challenge", "model", "since", "until") if (value := self.cleaned_data[name])
        }
        return {**shared, "failure": WRONG.slug}

    def wanted(self) -> FailureFilter:
        data = self.cleaned_data
        days = TimeSpan.of_days(data["since"], data["until"])
        return FailureFilter(data["failure_class"], data["challenge"], data["model"], data["environment"], days)


def _checkboxes(label: str, missing: str) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        label=label, widget=forms.CheckboxSelectMultiple, error_messages={"required": missing}
    )


class SweepForm(forms.Form):
    idempotency_key = forms.UUIDField(widget=forms.HiddenInput, initial=uuid.uuid4)
    challenges = _checkboxes("Challenges", "Tick at least one challenge.")
    skills = _checkboxes("Skill versions", "Tick at least one skill version.")
    model_ids = _checkboxes("Approved models", "Tick at least one model.")
    trials = forms.IntegerField(min_value=1, max_value=limits.TRIALS, initial=1)
    outputs_visibility = OutputsField()

    def __init__(self, actor: Actor, data: Any) -> None:
        super().__init__(data, initial={"outputs_visibility": actor.user.default_outputs_visibility})
        self.menus: dict[str, Menu] = {
            "challenges": runnable_challenges_menu(actor),
            "skills": [(version.id, version_label(version)) for version in recent_skill_versions(actor)[:MENU_LENGTH]],
            "model_ids": approved_models_menu(actor),
        }
        for name, choices in self.menus.items():
            set_choices(self, name, choices)

    def request(self) -> SweepRequest:
        data = self.cleaned_data
        pairs = product(data["challenges"], data["skills"])
        targets = [{"challenge_id": challenge, "skill_bundle_version_id": version} for challenge, version in pairs]
        return validate(
            SweepRequest,
            {"targets": targets, **{name: data[name] for name in ("model_ids", "trials", "outputs_visibility")}},
        )

import uuid
from typing import Any

from django import forms

from accounts.actors import Actor
from accounts.views.forms import VISIBILITY_CHOICES
from catalog.access import in_use
from catalog.models import Challenge, Skill
from catalog.providers.endpoints import usable_models
from common.web.forms import Day, Text, fill_menus, set_choices
from common.web.parameters import as_uuid
from runs.access.history import FAILURE_KINDS, QUALIFIED, RunFilter
from runs.models import RunStatus
from runs.starting.planning import RunRequest
from runs.views.menus import MENU_LENGTH, members_menu, recent_skill_versions, run_menus, version_label
from versalist import limits
from versalist.formats.importers.statements import Statements
from versalist.utils.validation import validate

NO_SKILL = "baseline"


def _visibility_field() -> forms.ChoiceField:
    return forms.ChoiceField(
        choices=VISIBILITY_CHOICES,
        help_text="Others see scores. Only you see outputs.",
    )


class ImportForm(forms.Form):
    visibility = _visibility_field()
    lower_is_better = Text(required=False, label="Lower is better for", help_text="Such as error_rate")
    higher_is_better = Text(required=False, label="Higher is better for", help_text="Such as non_toxic")
    ranges = Text(required=False, help_text="Such as judge=1..5. Separate several with commas, in all three fields.")

    def statements(self) -> Statements:
        typed = (self.cleaned_data[name].split(",") for name in ("lower_is_better", "higher_is_better", "ranges"))
        return Statements.typed(*([each.strip() for each in parts if each.strip()] for parts in typed))


class SandboxForm(forms.Form):
    allows_sandbox = forms.BooleanField(required=False, label="Allow sandbox runs in this workspace")
    longest_task_seconds = forms.IntegerField(
        min_value=1,
        max_value=300,
        label="Longest task, in seconds",
        help_text="It cuts short any longer deadline of an environment.",
    )


class RunForm(forms.Form):
    idempotency_key = forms.UUIDField(widget=forms.HiddenInput, initial=uuid.uuid4)
    skill = forms.ChoiceField()
    model_id = forms.ChoiceField(label="Model")
    trials = forms.IntegerField(
        min_value=1, max_value=limits.TRIALS, initial=1, help_text="Several attempts at each case show which are flaky."
    )
    visibility = _visibility_field()
    temperature = forms.FloatField(
        required=False, min_value=0, max_value=2, help_text="Left empty, the provider's own."
    )
    max_output_tokens = forms.IntegerField(required=False, min_value=1, label="Most output tokens")
    timeout_seconds = forms.FloatField(min_value=0.1, max_value=3600, initial=120, label="Seconds to wait for a call")

    def __init__(self, actor: Actor, data: Any, initial: dict[str, Any]) -> None:
        super().__init__(data, initial={"visibility": actor.user.default_visibility, **initial})
        versions = recent_skill_versions(actor)
        recent = versions[:MENU_LENGTH]
        # The selected version must be a valid choice even if it is too old for the menu.
        asked = versions.filter(id__in=[as_uuid(self["skill"].value())])
        self._versions = {str(version.id): version for version in [*recent, *asked]}
        skill_choices = [(key, version_label(version)) for key, version in self._versions.items()]
        set_choices(self, "skill", [*skill_choices, (NO_SKILL, "No skill (baseline)")])
        self.model_ids = list(usable_models(actor))
        set_choices(self, "model_id", [(model_id, model_id) for model_id in self.model_ids])

    def request(self, challenge: Challenge) -> RunRequest:
        data = {name: value for name, value in self.cleaned_data.items() if name not in ("skill", "idempotency_key")}
        if version := self._versions.get(self.cleaned_data["skill"]):
            data |= {"skill_bundle_id": version.skill_id, "skill_bundle_version_id": version.id}
        else:
            data["comparison_role"] = "baseline"
        return validate(RunRequest, {**data, "challenge_id": challenge.id})


class HistoryForm(forms.Form):
    challenge = forms.UUIDField(required=False, widget=forms.Select)
    skill = forms.UUIDField(required=False, widget=forms.Select)
    model = Text(required=False, widget=forms.Select)
    owner = forms.UUIDField(required=False, widget=forms.Select)
    status = forms.ChoiceField(required=False, choices=[("", "Any"), *RunStatus.choices, (QUALIFIED, "Qualified")])
    failure = forms.ChoiceField(
        required=False,
        label="Failure kind",
        choices=[("", "Any"), *((each.slug, each.label) for each in FAILURE_KINDS)],
    )
    since = Day("From")
    until = Day("To")

    def __init__(self, actor: Actor, data: Any) -> None:
        super().__init__(data)
        skills = in_use(actor, Skill).values_list("id", "slug")[:MENU_LENGTH]
        fill_menus(self, {**run_menus(actor), "skill": skills, "owner": members_menu(actor)})

    def wanted(self) -> RunFilter:
        return RunFilter(**{name: value or None for name, value in self.cleaned_data.items()})

from django import forms

from catalog.environments import DEFAULT_SECONDS
from common.web.forms import Text

SANDBOX_TYPES = {"docker": "Python sandbox", "none": "No sandbox", "browser": "Browser (cannot run here)"}


class EnvironmentForm(forms.Form):
    name = Text(max_length=100)
    description = Text(max_length=2_000, required=False)


class BlueprintForm(forms.Form):
    sandbox_type = forms.ChoiceField(label="Runtime", choices=list(SANDBOX_TYPES.items()))
    timeout_seconds = forms.IntegerField(
        min_value=1, max_value=300, initial=DEFAULT_SECONDS, label="Deadline for a program, in seconds"
    )
    allow_payload_retention = forms.BooleanField(required=False, label="Let owners keep payloads of runs in it")


class BindingForm(forms.Form):
    challenge_id = forms.UUIDField()
    version_id = forms.UUIDField(required=False)

"""The form that registers a comparison."""

from typing import Any

from django import forms

from accounts.actors import Actor
from accounts.views.forms import OutputsField
from catalog.access import visible
from catalog.models import Challenge
from common.web.forms import set_choices
from governance.deciding.comparisons import ComparisonRequest
from governance.models import Amendment, Comparison
from runs.access.history import RunFilter, filtered_runs
from runs.views.menus import approved_models_menu, challenges_menu, runnable_challenges_menu
from versalist import limits
from versalist.utils.validation import validate

_GOALS = [
    ("improve", "It is better: for a fix, or a new instruction"),
    ("hold", "It is no worse: for a cheaper model, or a tidier text"),
]
_MOST_SEED = 2_000_000_000


class ComparisonForm(forms.Form):
    goal = forms.ChoiceField(
        label="What must the change show?", choices=_GOALS, initial="improve", required=False, widget=forms.RadioSelect
    )
    challenge_id = forms.ChoiceField(label="Challenge")
    model_id = forms.ChoiceField(label="Approved model")
    baseline_model_id = forms.ChoiceField(
        label="Baseline's model", required=False, help_text="Choose another to test a change of model."
    )
    trials = forms.IntegerField(
        label="Least trials of a case",
        min_value=1,
        max_value=limits.TRIALS,
        initial=1,
        help_text="More are added until the answer is clear.",
    )
    max_trials = forms.IntegerField(
        label="Most trials of a case",
        required=False,
        min_value=1,
        max_value=limits.TRIALS,
        help_text="On average. It lowers the cost, and the chance of a clear answer.",
    )
    seed = forms.IntegerField(min_value=0, max_value=_MOST_SEED, initial=0, help_text="Each trial's own comes from it.")
    temperature = forms.FloatField(
        required=False, min_value=0, max_value=2, help_text="Left empty, the provider's own."
    )
    outputs_visibility = OutputsField()

    def __init__(self, actor: Actor, amendment: Amendment, data: Any, *, trials: int | None = None) -> None:
        super().__init__(data)
        self._amendment = amendment
        if not self.is_bound:
            last = next(iter(amendment.comparisons.all()), None)
            self.initial = _settings_after(last) if last else {"goal": "improve" if amendment.changes_skill else "hold"}
            self.initial |= {"trials": min(trials, limits.TRIALS)} if trials else {}
            self.initial["outputs_visibility"] = actor.user.default_outputs_visibility
        of_findings = challenges_menu(visible(actor, Challenge).filter(finding__amendments=amendment, archived_at=None))
        authored = runnable_challenges_menu(actor)
        last_run = (
            filtered_runs(actor, RunFilter(skill=amendment.skill_id)).values_list("challenge_id", flat=True).first()
        )
        self.challenges = list(dict([*of_findings, *sorted(authored, key=lambda each: each[0] != last_run)]).items())
        self.models = approved_models_menu(actor)
        set_choices(self, "challenge_id", self.challenges)
        set_choices(self, "model_id", self.models)
        set_choices(self, "baseline_model_id", [("", "The same model"), *self.models])

    @property
    def has_own_budget(self) -> bool:
        """Whether a field that is folded away changes the cost."""
        return str(self["trials"].value()) != "1" or bool(self["max_trials"].value())

    def request(self) -> ComparisonRequest:
        stated = {name: value for name, value in self.cleaned_data.items() if value != ""}
        return validate(ComparisonRequest, {**stated, "amendment_id": self._amendment.id})


def _settings_after(last: Comparison) -> dict[str, Any]:
    """The same question, with another seed so that the same luck does not come again."""
    return {
        "goal": last.goal,
        "challenge_id": last.challenge_id,
        "model_id": last.model_id,
        "baseline_model_id": last.baseline_model_id if last.changes_model else "",
        "trials": last.trials,
        "seed": (last.seed + 1) % _MOST_SEED,
        "temperature": last.candidate and last.candidate.snapshot["settings"].get("temperature"),
    }

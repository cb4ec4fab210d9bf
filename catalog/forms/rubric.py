from typing import Any

from django import forms
from django.utils.text import slugify

from common.web.forms import Text, textarea
from versalist import limits
from versalist.scoring.dimensions import SCORERS
from versalist.scoring.judge import SEEN_BY_DEFAULT
from versalist.utils.json_text import parse_json
from versalist.utils.text import as_text

_NAMES = {
    "answer": "Gives the answer",
    "choice": "Picks the option or label",
    "numeric": "Number",
    "exact": "Exact match",
    "contains": "Contains the exact text",
    "regex": "Regular expression",
    "json_equal": "Has the expected JSON",
    "json_schema": "Fits a JSON Schema",
    "judge": "A model judges it",
    "checks": "Each case's own checks",
    "python_tests": "Python tests, in the sandbox",
}
_SEEN = {
    "input": "Input",
    "vars": "Variables",
    "expected": "Expected value",
    "answer": "Answer",
    "conversation": "Conversation",
}
# Most rubrics need none of these, so they are folded away.
_RARE_OPTIONS = ("value", "labels", "sees")
_COMMON_OPTIONS = ("field", "extract", "negate")
_OPTIONS = {
    kind: {
        option.alias or name: option
        for name, option in scorer.model_fields.items()
        if name not in ("kind", *_COMMON_OPTIONS)
    }
    for kind, scorer in SCORERS.items()
}
SUGGESTED = "suggested"


class DimensionForm(forms.Form):
    id = Text(required=False, widget=forms.HiddenInput)
    label = Text(max_length=200, label="Name")
    kind = forms.ChoiceField(
        label="Scorer",
        choices=[(SUGGESTED, "As the preview suggests"), *((kind, _NAMES.get(kind, kind)) for kind in SCORERS)],
    )
    max_score = forms.FloatField(label="Points", initial=1, min_value=0.001)
    type = forms.ChoiceField(
        label="Scale",
        choices=[("binary", "Binary"), ("ordinal", "Ordinal"), ("numeric", "Numeric")],
    )
    ignore_case = forms.BooleanField(required=False, label="Ignore letter case")
    value = Text(
        required=False,
        strip=False,
        widget=textarea(1),
        label="Fixed value",
        help_text="For every case, in place of its expected value.",
    )
    pattern = Text(required=False, strip=False, help_text="Left empty, each case's expected value is the pattern.")
    tolerance = forms.FloatField(required=False, min_value=0, help_text="The largest difference that still counts.")
    schema = Text(required=False, widget=textarea(4, code=True), help_text="Left empty, each expected value is one.")
    model_id = Text(required=False, label="Judge model", widget=forms.TextInput({"list": "model-ids"}))
    criteria = Text(required=False, strip=False, widget=textarea(3), help_text="{{name}} takes a case's variable.")
    sees = forms.MultipleChoiceField(
        required=False,
        label="The judge sees",
        choices=_SEEN.items(),
        initial=list(SEEN_BY_DEFAULT),
        widget=forms.CheckboxSelectMultiple,
    )
    labels = Text(required=False, widget=textarea(3), help_text="One a line. Left empty, the cases' expected values.")
    entry_point = Text(
        required=False,
        help_text="Expected values are tests. This names what their check() gets, if not the input's last function.",
    )
    negate = forms.BooleanField(required=False, label="Negate: a match is a miss")
    better = forms.ChoiceField(required=False, choices=[("higher", "A higher score"), ("lower", "A lower score")])
    pass_at = forms.FloatField(
        required=False, min_value=0, label="Pass mark", help_text="The worst score that passes. Left empty, the best."
    )
    field = Text(required=False, help_text="One value from JSON, or from “name: value; name: value”.")
    extract = Text(required=False, strip=False, help_text="A regular expression. Its first group is scored.")

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        """Adds a text field for each scorer option that is not declared above. The scorer validates its value."""
        super().__init__(*arguments, **keywords)
        for options in _OPTIONS.values():
            for name in options.keys() - self.fields.keys():
                self.fields[name] = Text(required=False, help_text=options[name].description or "")

    def scorer_options(self) -> list[tuple[forms.BoundField, str]]:
        """Each option's field, with the space-separated scorer kinds that accept it."""
        names = dict.fromkeys(name for options in _OPTIONS.values() for name in options)
        return [self._with_kinds(name) for name in names if name not in _RARE_OPTIONS]

    def rare_options(self) -> list[tuple[forms.BoundField, str]]:
        return [self._with_kinds(name) for name in _RARE_OPTIONS]

    def _with_kinds(self, name: str) -> tuple[forms.BoundField, str]:
        return self[name], " ".join(kind for kind in SCORERS if name in _OPTIONS[kind])

    def uses_rare_options(self) -> bool:
        is_filled = any(self[name].value() not in (None, "", False) for name in (*_COMMON_OPTIONS, "value", "labels"))
        has_scale = self["better"].value() == "lower" or self["pass_at"].value() not in (None, "")
        return is_filled or has_scale or not _is_default_view(self["sees"].value())

    def dimension(self, suggested_scorer: dict[str, Any]) -> dict[str, Any]:
        data = self.cleaned_data
        scorer = dict(suggested_scorer) if data["kind"] == SUGGESTED else {"kind": data["kind"]}
        options = [*_COMMON_OPTIONS, *_OPTIONS.get(data["kind"], {})]
        scorer |= {name: data[name] for name in options if data[name]}
        if isinstance(scorer.get("schema"), str):
            scorer["schema"] = parse_json(scorer["schema"])
        if isinstance(scorer.get("labels"), str):
            scorer["labels"] = [line for line in scorer["labels"].splitlines() if line.strip()]
        if _is_default_view(scorer.get("sees")):
            scorer.pop("sees", None)
        return {
            "id": data["id"] or slugify(data["label"], allow_unicode=True).replace("-", "_")[:80] or self.prefix,
            **{name: data[name] for name in ("label", "type", "max_score", "pass_at")},
            "better": data["better"] or "higher",
            "scorer": scorer,
        }

    def has_changed(self) -> bool:
        """A row that was added and left without a name is skipped."""
        return bool(self["label"].value())


RubricFormSet = forms.formset_factory(DimensionForm, extra=0, can_delete=True, max_num=limits.DIMENSIONS)


def _is_default_view(sees: list[str] | None) -> bool:
    return not sees or set(sees) == set(SEEN_BY_DEFAULT)


def initial_rubric(dimensions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    rows = [{**dimension, **dimension["scorer"]} for dimension in dimensions]
    for row in rows:
        row |= {name: as_text(row[name]) for name in ("schema", "value") if name in row}
        row["labels"] = "\n".join(row.get("labels", []))
    return rows

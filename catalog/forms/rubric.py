from typing import Any

from django import forms
from django.utils.text import slugify

from common.web.forms import Text, textarea
from versalist import limits
from versalist.scoring.dimensions import SCORERS
from versalist.utils.json_text import parse_json
from versalist.utils.text import as_text

_NAMES = {
    "answer": "Gives the answer, in any words",
    "choice": "Picks the right option or label",
    "json_equal": "Has the expected JSON",
    "checks": "Passes its case's own checks",
    "exact": "Exact match",
    "contains": "Contains the expected text",
    "numeric": "Number",
    "regex": "Regular expression",
    "json_schema": "Fits a JSON Schema",
    "judge": "A model judges it",
    "python_tests": "Python tests, in the sandbox",
}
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
        label="Fixed text",
        help_text="For every case, in place of its expected value.",
    )
    pattern = Text(required=False, strip=False, help_text="Left empty, each case's expected value is the pattern.")
    tolerance = forms.FloatField(required=False, min_value=0, help_text="The largest difference that still counts.")
    schema = Text(required=False, widget=textarea(4, code=True), help_text="Left empty, each expected value is one.")
    model_id = Text(required=False, label="Judge model", widget=forms.TextInput({"list": "model-ids"}))
    criteria = Text(required=False, strip=False, widget=textarea(3))
    entry_point = Text(
        required=False,
        help_text="Expected values are tests. This names what their check() gets, if not the input's last function.",
    )
    negate = forms.BooleanField(required=False, label="Negate: a match is a miss")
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
        return [(self[name], " ".join(kind for kind in SCORERS if name in _OPTIONS[kind])) for name in names]

    def dimension(self, suggested_scorer: dict[str, Any]) -> dict[str, Any]:
        data = self.cleaned_data
        scorer = dict(suggested_scorer) if data["kind"] == SUGGESTED else {"kind": data["kind"]}
        options = [*_COMMON_OPTIONS, *_OPTIONS.get(data["kind"], {})]
        if data["kind"] == SUGGESTED and "ignore_case" in _OPTIONS[scorer["kind"]]:
            options.append("ignore_case")
        scorer |= {name: data[name] for name in options if data[name]}
        if "schema" in scorer:
            scorer["schema"] = parse_json(scorer["schema"])
        return {
            "id": data["id"] or slugify(data["label"], allow_unicode=True).replace("-", "_")[:80] or self.prefix,
            **{name: data[name] for name in ("label", "type", "max_score")},
            "scorer": scorer,
        }

    def has_changed(self) -> bool:
        """A row that was added and left without a name is skipped."""
        return bool(self["label"].value())


RubricFormSet = forms.formset_factory(DimensionForm, extra=0, can_delete=True, max_num=limits.DIMENSIONS)


def initial_rubric(dimensions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    rows = [{**dimension, **dimension["scorer"]} for dimension in dimensions]
    return [row | {"schema": as_text(row["schema"])} if "schema" in row else row for row in rows]

"""What a rubric must know of a version's cases as a whole. It is worked out on saving, so that no run reads them all.

It may come from private cases, so it is stored apart from the rubric, and never shown.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from versalist.scoring.dimensions import DimensionSpec
from versalist.scoring.protocol import Case
from versalist.utils.text import as_text


def case_needs(rubric: Sequence[DimensionSpec], public: Sequence[Case], private: Sequence[Case] = ()) -> dict[str, Any]:
    """As JSON, and empty where the rubric says it all. The cases must have passed each scorer's `target`."""
    cases = [*public, *private]
    labels = {each.id: found for each in rubric if (found := each.scorer.labels_in(cases))}
    judges, kinds = Counter[str](), set[str]()
    public_judges: set[str] = set()
    for number, case in ((number, case) for number, case in enumerate(cases) if case.checks):
        for check in (check for dimension in rubric for check in dimension.scorer.parts(case)):
            judges.update(check.judges(case))
            public_judges.update(check.judges(case) if number < len(public) else ())
            kinds.add(check.kind)
    public_judges.update(model_id for each in rubric if (model_id := getattr(each.scorer, "model_id", None)))
    needs = {
        "labels": labels,
        # The calls to each judge in the cases' checks, for the mean case.
        "judge_calls": {model_id: calls / len(cases) for model_id, calls in judges.items()},
        # A run of the public cases does without these.
        "private_judges": sorted(judges.keys() - public_judges),
        "check_kinds": sorted(kinds),
        "has_tools": any(case.tools for case in cases),
        "conversation": _conversation_means(cases),
    }
    return {name: need for name, need in needs.items() if need}


def _conversation_means(cases: Sequence[Case]) -> dict[str, float]:
    """For estimates of what a run costs."""
    results = [len(as_text(each["result"])) for case in cases for each in case.tool_results]
    totals = {
        "turns": sum(len(case.turns) for case in cases),
        "expected_calls": sum(len(case.expected_calls) for case in cases),
        "tools_length": sum(len(as_text(case.tools)) for case in cases if case.tools),
    }
    means = {name: total / len(cases) for name, total in totals.items() if total}
    return means | ({"result_length": sum(results) / len(results)} if results else {})


def with_case_needs(rubric: Sequence[DimensionSpec], needs: Mapping[str, Any]) -> list[DimensionSpec]:
    """The rubric, ready to score. Written out again, it is still the rubric as it was."""
    labels = needs.get("labels", {})
    return [
        each.model_copy(update={"scorer": each.scorer.with_labels(labels[each.id])}) if each.id in labels else each
        for each in rubric
    ]


def with_setup(rubric: Sequence[DimensionSpec], setup: Mapping[str, Any]) -> list[DimensionSpec]:
    """The rubric, knowing the challenge's tools and its played user. `setup` is from `AgentSetup.as_stored`."""
    return [each.model_copy(update={"scorer": each.scorer.with_setup(setup)}) for each in rubric]

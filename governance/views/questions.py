"""A decision as the answers to two questions, and its cases by kind."""

from typing import NamedTuple

from governance.deciding.case_lists import CaseList, NamedCase
from governance.shapes import ComparisonView, DecisionView

_CASES_SHOWN = 24


class Answer(NamedTuple):
    # A state that the `standing` tag knows.
    state: str
    words: str


def on_these_cases(attempt: ComparisonView, decision: DecisionView) -> Answer:
    check = next(each for each in decision["checks"] if each["name"] == "improvement")
    if check["value"] is None:
        return Answer("waiting", "Not known")
    if attempt["status"] == "failed" and check.get("state") != "missed":
        return Answer("waiting", "Not known: it was cut short")
    if check.get("state") == "unclear":
        return Answer("advice", "Too close to tell")
    if not check["passed"]:
        return Answer(
            "failed", "Not by enough" if check["value"] > 0 else "No, it is worse" if check["value"] else "No"
        )
    estimate = decision["estimate"]
    is_gain = attempt["goal"] == "improve" or (estimate is not None and estimate["low"] > 0)
    if decision["outcome"] == "reject":
        return Answer("failed", f"{'Better' if is_gain else 'No worse'} on average, but not throughout")
    return Answer("passed", "Yes" if is_gain else "No worse than allowed, which is the goal")


def on_other_cases(attempt: ComparisonView, decision: DecisionView) -> Answer:
    if decision["delta"] is None:
        return Answer("waiting", "Not known")
    if decision["beyond_noise"]:
        return Answer("passed", "Probably")
    state = "neutral" if attempt["goal"] == "hold" else "advice"
    return Answer(state, "These cases cannot say" if decision["wins"] else "Nothing suggests so")


class CaseGroup(NamedTuple):
    state: str
    label: str
    meaning: str
    cases: CaseList
    shown: list[NamedCase]
    # Public cases beyond those that are shown, and the tab that lists them.
    more: int
    tab: str


_KINDS = {
    "failed_critical": ("failed", "Critical, and failed", "One failed trial of these rejects a change."),
    "broken": ("failed", "Confirmed broken", "Worse in repeated trials, by more than chance explains."),
    "unconfirmed": ("advice", "May be broken", "Worse so far. The trials ended before that was confirmed or cleared."),
    "fixed": ("passed", "Fixed", "Full marks in every trial now, which is unlikely to be luck."),
    "better": ("passed", "Scored higher", "Higher in these trials, short of a fix. Any one may be luck."),
    "flaky": ("neutral", "Merely flaky", "Their results vary by chance, so none is shown to be better or worse."),
}


def case_groups(decision: DecisionView) -> list[CaseGroup]:
    """The worst first. The first policy's decisions name no cases."""
    lists, groups = decision["cases"] or {}, []
    for kind, words in _KINDS.items():
        if (cases := lists.get(kind)) and cases["count"]:
            shown = cases["public"][:_CASES_SHOWN]
            more = cases["count"] - cases["private"] - cases["findings"] - len(shown)
            groups.append(CaseGroup(*words, cases, shown, more, "flaky" if kind == "flaky" else "changed"))
    return groups

"""Scores one reply, as a run would."""

from versalist.records import TrialRecord, TrialStatus
from versalist.scoring.case_needs import case_needs, with_case_needs
from versalist.scoring.dimensions import DimensionSpec
from versalist.scoring.protocol import Case
from versalist.scoring.rubric import apply_rules, score_by_rules


def verdict(scorer, reply, expected=None, *, among=(), input="", dimension=None, **case):
    """`among` has the expected values of the challenge's other cases. None is "not scored"."""
    rubric = [DimensionSpec(id="d", scorer={"kind": scorer} if isinstance(scorer, str) else scorer, **dimension or {})]
    cases = [Case(input, each, **case) for each in (expected, *among)]
    return apply_rules(with_case_needs(rubric, case_needs(rubric, cases)), reply, cases[0]).get("d")


def passes(*arguments, **keywords):
    return verdict(*arguments, **keywords).score == 1


def call(name, arguments=None, **more):
    """A trajectory's event."""
    return {"type": "tool_call", "name": name, "arguments": {} if arguments is None else arguments, **more}


def scored_calls(calls, expected=(), forbidden=(), *, tools=(), output="Done.", known=True, **options):
    """The trial, as `tool_calls` scores it. Its dimension is "d"."""
    rubric = [DimensionSpec(id="d", scorer={"kind": "tool_calls", **options})]
    trial = TrialRecord(0, 1, TrialStatus.VOID, output=output, trajectory=list(calls), calls_known=known)
    score_by_rules(trial, rubric, Case("Help", tools=tools, expected_calls=expected, forbidden_calls=forbidden))
    return trial

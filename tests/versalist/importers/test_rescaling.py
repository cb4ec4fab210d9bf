from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from versalist.formats.importers.directions import may_be_lower_is_better
from versalist.formats.importers.rescaling import Rescaling
from versalist.formats.importers.statements import Statements
from versalist.records import Category, TrialRecord, TrialStatus, Verdict

DOUBTFUL = (
    "hallucination Hallucinations hallucination_free hallucinationRate toxicity non_toxic nontoxic error_rate "
    "errorRate err style.errors bias unbiased latency_ms p95Latency wer WER WERScore cer loss val_loss logloss "
    "perplexity rmse "
    "refusal_rate false_positive_rate attack-success-rate harmfulness cost_usd failure_rate edit_distance pii_leak"
)
PLAIN = (
    "accuracy match includes answer answer_relevance reward score passed f1 token_f1 precision recall MRR faithfulness "
    "model_graded_qa pass_fail fail_to_pass glossary harmonic_mean power certainty terms sentiment choice bleu"
)


@pytest.mark.parametrize(("names", "doubtful"), [(DOUBTFUL, True), (PLAIN, False)], ids=["doubtful", "plain"])
def test_names_that_raise_the_question(names, doubtful):
    assert [name for name in names.split() if may_be_lower_is_better("inspect", name, 1) != doubtful] == []


@pytest.mark.parametrize(
    ("text", "ranges"),
    [
        ("a=1..5", {"a": (1, 5)}),
        ("a b=-1..-.5", {"a b": (-1, -0.5)}),
        ("a=b=0:10", {"a=b": (0, 10)}),
        ("a = 1-5", {"a": (1, 5)}),
    ],
)
def test_a_range_as_it_is_typed(text, ranges):
    assert Statements.typed([], [], [text]).ranges == ranges


statements = st.builds(
    lambda better, lowest, highest: {"d": {"better": better, "range": [lowest, highest]}},
    st.sampled_from(["lower", "higher"]),
    st.sampled_from([-5, -0.5, 0, 1]),
    st.sampled_from([9, 9.5, 10, 100]),
)
scores = st.integers(10, 90).map(lambda tenths: tenths / 10)
GUESSED = [{"id": "d", "label": "d", "type": "numeric", "max_score": 10.0}]


def trial(score, category=Category.RUBRIC_SHORTFALL):
    return TrialRecord(0, 1, TrialStatus.FAILED, score, {"d": Verdict(score)}, category)


def restated(record, *steps):
    record, dimensions = deepcopy(record), GUESSED
    for stated in steps:
        rescaling = Rescaling("inspect", dimensions, stated)
        rescaling.apply(record)
        dimensions = rescaling.dimensions
    return record


@given(scores, statements, statements, st.booleans())
def test_only_the_last_statement_counts(score, first, last, crashed):
    record = trial(0.0, Category.RUNTIME_ERROR) if crashed else trial(score)
    assert restated(record, first, last) == restated(record, last)


@given(scores, scores, statements)
def test_points_follow_the_stated_direction_and_a_crash_has_none(one, other, stated):
    worse, better = sorted((one, other), reverse=stated["d"]["better"] == "lower")
    assert 0 <= restated(trial(worse), stated).score <= restated(trial(better), stated).score
    assert restated(trial(0.0, Category.TIMEOUT), stated).score == 0

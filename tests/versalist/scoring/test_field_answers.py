import json

import pytest

from tests.support.agreement import MODELS, agreement, judged_questions
from tests.support.needs import field_file
from tests.support.scoring import passes


def test_each_answer_with_a_named_scorer_gets_its_verdict():
    rows = [row for row in map(json.loads, field_file("answers.jsonl").read_text().splitlines()) if "scorer" in row]
    assert (
        rows and [row for row in rows if passes(row["scorer"], row["answer"], row["expected"]) != row["passes"]] == []
    )


@pytest.mark.parametrize("model", MODELS)
def test_answer_agrees_with_people(model):
    agreed, wrongly_passed = agreement(judged_questions(), model)
    assert agreed >= 90 and wrongly_passed < 1

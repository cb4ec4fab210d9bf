import pytest

from tests.support.model_server import failure
from tests.support.people import echo_cases

SECRET = {"key": "hidden-key", "input": "hidden", "expected": "hidden", "private": True, "critical": True}
CASES = [*echo_cases(2, critical=True), {"key": "plain", "input": "plain", "expected": "other"}, SECRET]


@pytest.mark.parametrize(
    ("text", "reply", "counts", "words", "listed"),
    [
        ("plain", "wrong", (3, 0, 0), "3 critical cases passed every trial", []),
        ("text 2", "wrong", (2, 1, 0), "<b>1 critical case failed</b>, so no gate passes", ["k2"]),
        ("text 2", failure(400), (2, 0, 1), "1 critical case did not have every trial scored", ["k2"]),
        ("hidden", "wrong", (2, 1, 0), "1 critical case failed", []),
    ],
)
def test_one_trial_decides_a_critical_case(runner, teammate, model, text, reply, counts, words, listed):
    model.answer = lambda call: reply if (call.user, call.body["seed"]) == (text, 1) else call.user
    run = runner.run(runner.challenge(CASES), trials=3, seed=0)
    for reader in (runner, teammate):
        critical = reader.episode(run["id"])["critical_cases"]
        assert (critical["count"], critical["passed"], critical["failed"], critical["unscored"]) == (3, *counts)
        page = reader.page(f"/runs/{run['id']}")
        assert words in page and "hidden-key" not in page
        rows = reader.get(f"/runs/{run['id']}", outcome="critical").context["rows"]
        assert [row["key"] for row, _ in rows] == listed
    assert ("no gate passes" in runner.page("/compare", baseline=run["id"], candidate=run["id"])) == (counts[0] < 3)


def test_a_critical_case_that_was_never_sent_has_not_passed_and_a_private_one_is_left_out(owner):
    run = owner.report(owner.challenge(CASES), ["text 1"])
    assert run["critical_cases"] == {"count": 2, "passed": 1, "failed": 0, "unscored": 1, "left_out": 1}
    assert "leaves out 1 private critical case" in owner.page(f"/runs/{run['id']}")
    assert owner.report(owner.challenge(slug="none"), ["text 1"])["critical_cases"] is None

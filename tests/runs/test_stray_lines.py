import pytest

from tests.support.people import echo_cases, ok


def hint(reader, run):
    return ok(reader.get(f"/api/episodes/{run['id']}/scorer-suggestions"))["agent_hint"]


@pytest.mark.parametrize(
    "printed", ["Booting\n{}", "{}\nBooting", "Booting\n{}\nDone in 3 s", "Booting\n" * 9 + "\n{}\n"]
)
def test_the_owner_is_told_of_a_log_line_in_the_answers(owner, teammate, printed):
    run = owner.report(owner.challenge(), [printed.format(case["input"]) for case in echo_cases(3)])
    assert (run["score_percentage"], hint(teammate, run)) == (0, None)
    assert "3 of the 3 missed cases that we tried would pass without lines such as “Booting”" in hint(owner, run)
    assert "Print logs to stderr" in owner.page(f"/runs/{run['id']}")
    assert "Booting" not in teammate.page(f"/runs/{run['id']}")


@pytest.mark.parametrize(
    "outputs",
    [
        ["Booting\nwrong"] * 3,
        ["wrong", "wrong", "Or\ntext 3"],
        ["text 1", "a", "b"],
        ["Sure:\ntext 1", "It is\ntext 2", "text 3"],
    ],
)
def test_plain_misses_get_no_hint(owner, outputs):
    assert hint(owner, owner.report(owner.challenge(), outputs)) is None

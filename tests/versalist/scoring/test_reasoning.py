import pytest
from hypothesis import given
from hypothesis import strategies as st

from versalist import limits
from versalist.sandbox.programs import program_in
from versalist.scoring.reasoning import part_reasoning, with_reasoning


@pytest.mark.parametrize(
    ("output", "answer", "reasoning"),
    [
        ("\n<think>\nHm.\n</think>\n\nParis", "Paris", "Hm."),
        ("<THINKING>Hm.</THINKING> Paris", "Paris", "Hm."),
        ("<reasoning>Hm.</reasoning><answer>Paris</answer>", "Paris", "Hm."),
        ("<think></think>Paris", "Paris", ""),
        ("<think>One.</think><think>Two.</think>Paris", "Paris", "One.\n\nTwo."),
        ("Hm.\n</think>\nParis", "Paris", "Hm."),
        ("Hm.</think>Paris", "Paris", "Hm."),
        ("Paris\n<reasoning>It is on the Seine.</reasoning>", "Paris", "It is on the Seine."),
        ("<think>It may be Paris, or", "", "It may be Paris, or"),
        ("<think>Hm.</think>\n    return 1", "    return 1", "Hm."),
        ("<think>Hm.</think>Close it with `</think>`.", "Close it with `</think>`.", "Hm."),
    ],
)
def test_reasoning_is_parted_from_the_answer(output, answer, reasoning):
    assert part_reasoning(output) == (answer, reasoning)


@pytest.mark.parametrize(
    "output",
    [
        " Paris\n",
        "Some models write <think> before they answer.",
        "It stands between <think> and </think>.",
        "The closing tag is `</think>`.",
        "Strip the </think> tag first.",
        "```xml\n<think>\nHm.\n</think>\n```",
        'text.split("</think>")[-1]',
    ],
)
def test_an_answer_that_mentions_a_tag_stays_whole(output):
    assert part_reasoning(output) == (output, "")


def test_a_draft_in_the_reasoning_is_not_the_program():
    output = "<think>\n```python\ndef add(): pass\n```\n</think>\ndef add(a, b):\n    return a + b\n"
    assert program_in(part_reasoning(output).answer, "") == "def add(a, b):\n    return a + b\n"


PIECES = st.lists(st.sampled_from(["<think>", "</think>", "</THINK>", "```", "\n", " ", "Hm"])).map("".join)


@given(PIECES)
def test_nothing_in_a_providers_reasoning_reaches_the_answer(reasoning):
    assert part_reasoning(with_reasoning("Paris", reasoning)).answer == "Paris"


@pytest.mark.parametrize("length", [5, limits.TEXT_BYTES - 100, limits.TEXT_BYTES])
def test_reasoning_gives_way_to_the_limit_and_the_answer_does_not(length):
    output = with_reasoning("a" * length, "é" * limits.TEXT_BYTES)
    assert len(output.encode()) <= limits.TEXT_BYTES and part_reasoning(output).answer == "a" * length

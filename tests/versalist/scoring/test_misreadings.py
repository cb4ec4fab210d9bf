"""Replies that a plain search would misread. The verdicts are model-labelled."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.scoring import passes
from versalist.scoring.judge import NoVerdict, read_verdict

CITIES = ["Rome", "Paris", "Oslo"]


@pytest.mark.parametrize(
    ("scorer", "own", "later", "template", "case"),
    [
        ("answer", "Paris", "Madrid", "{}\n\nQuestion: Capital of Spain?\nAnswer: {}", {}),
        ("answer", "Paris", "Madrid", " {}\nHuman: And Spain?\nAssistant: {}", {}),
        ("numeric", "18", "7", "#### {}\n\nQuestion 2: Tom has 3 pens.\n#### {}", {}),
        ("numeric", "18", "7", "Let's see. The answer is {}.\n\nQ: Tom?\nA: The answer is {}.", {}),
        ("numeric", "18", "7", "{}\nQ: 3+4?\nA: The answer is {}", {"input": "Q: 3+4?\nA: 7\nQ: 9+9?\nA:"}),
        ("choice", "B", "C", "{}\n\nQuestion: In Norway?\nA. Bern\nC. Oslo\nAnswer: {}", {"choices": CITIES}),
        (
            {"kind": "choice", "labels": ["good", "bad"]},
            "good",
            "bad",
            "{}\n\nReview: awful\nSentiment: {}",
            {"input": "Review: dull\nSentiment: bad\n\nReview: fine\nSentiment:"},
        ),
    ],
)
def test_a_model_that_runs_on_is_scored_on_the_question_it_was_asked(scorer, own, later, template, case):
    reply = template.format(own, later)
    assert passes(scorer, reply, own, **case) and not passes(scorer, reply, later, **case)


@pytest.mark.parametrize(
    "reply",
    [
        "Easy.\nQuestion: how many eggs are left?\nAnswer: 18",
        "Let's solve it.\nProblem: count the remainder.\nSolution: 20 - 2 = 18",
        "Q: How many at first?\nA: 20\nQ: How many eaten?\nA: 2\nFinal answer: 18",
    ],
)
def test_a_question_that_leads_up_to_the_answer_is_no_run_on(reply):
    assert passes("numeric", reply, "18", input="Of 20 eggs, 2 are eaten. How many eggs are left?")


@given(st.text(max_size=60).filter(lambda text: "final answer" not in text.lower()))
def test_nothing_after_another_question_changes_the_verdict(rest):
    assert passes("numeric", f"It is 18.\n\nQuestion: Another sum?\n{rest}", "18")


@pytest.mark.parametrize(
    ("scorer", "expected", "right", "wrong"),
    [
        ("answer", "US", "It is the us, I think", "Please tell us more."),
        ("answer", "WHO", "who", "I don't know who did it."),
        ("answer", "May", "in may", "It may be June."),
        ("answer", "No", "No, it cannot.", "I have no idea."),
        ("answer", "who", "The man who came", "whom"),
        ("answer", "$5 million", "$5M", "$5B"),
        ("answer", "$5", "$5 each", "$5M"),
        ("answer", "7", "7 of them", "7 million"),
        ("answer", "3M", "3m", "3 million"),
        ("answer", "Paris", "~~Lyon~~ Paris", "~~Paris~~ Lyon"),
        ("answer", "Paris", "Paris. Use <answer></answer>", "Many say Paris. <answer>Lyon</answer>"),
        ("answer", "Paris", r"Paris, so \boxed{B}", r"Paris is close. \boxed{Lyon}"),
        ("answer", "Paris", "Paris. Wait, it is also the largest.", "Paris. Wait, actually it is Lyon."),
        ("answer", "Paris", "Lyon? No, Paris.", "Paris? No, Lyon."),
        ("answer", "Paris", "Some say Lyon, but the answer is Paris.", "Some say Paris, but the answer is Lyon."),
        ("numeric", "5", "5m", "$5M"),
        ("numeric", "5", "$5m$", "5M"),
        ("numeric", "5", "5 MB", "5万"),
        ("numeric", "$5M", "5,000,000", "5"),
        ("numeric", "5000000", "$5m", "5 m"),
        ("numeric", "5000000", "500万", "USD 5 bn"),
        ("numeric", "18", "20-2=18", "The answer is 17-18."),
        ("numeric", "18", "It rose from 16 to 18", "16 to 18"),
        ("numeric", "18", "Answer: 18, 20 being too many", "Answer: 18, 20"),
        ("numeric", "18", "x = 18", "x = 16 or x = 18"),
        ("numeric", "18", "It is 18, which is more than 12.", "More than 18"),
        ("numeric", "18", "> 18", "x > 18"),
        ("numeric", "18", "Total: 18 [1]", r"\frac{x}{18}"),
        ("numeric", "18", r"18. I was to write \boxed{answer}", r"18 at first, but \boxed{\text{no solution}}"),
        ("numeric", "18", r"\boxed{eighteen}", r"\boxed{16} and \boxed{18}"),
        ("numeric", "4", "4", "As GPT-4, I cannot say."),
        ("numeric", "-3", "minus three", "5 minus 3"),
        ("numeric", "2", "two", "two thirds"),
        ("numeric", "2.5", "two and a half", "one half"),
        ({"kind": "numeric", "field": "n"}, "3", '{"n": [3]}', '{"n": [4, 3]}'),
        ({"kind": "choice", "labels": ["spam", "not spam"]}, "not spam", "No spam here", "spam"),
        ({"kind": "choice", "labels": ["good", "bad"]}, "good", "Good, with no bad parts", "Far from good."),
        ({"kind": "choice", "labels": ["IT", "HR"]}, "HR", "I think it belongs with HR", "This is for IT."),
        (
            "choice",
            "B",
            "None of these is perfect, but B is closest.",
            "B is tempting, but the answer is none of these.",
        ),
        ("json_equal", [5], "The list is [5].", "See [5]."),
        ({"kind": "exact", "field": "c"}, "x", 'draft {"c": y} final {"c": "x"}', '{"old": {"c": "x"}, "c": "y'),
    ],
)
def test_replies_that_look_alike(scorer, expected, right, wrong):
    assert passes(scorer, right, expected) and not passes(scorer, wrong, expected)


@pytest.mark.parametrize(
    ("question", "reply", "is_right"),
    [("Revenue, in $M?", "$5M", True), ("Revenue, in $M?", "$5B", False), ("What temperature?", "5K", True)],
)
def test_the_question_may_give_the_unit(question, reply, is_right):
    assert passes("numeric", reply, "5", input=question) == is_right


@pytest.mark.parametrize(
    "template",
    [
        "[THINK]{}[/THINK]{}",
        "◁think▷{}◁/think▷{}",
        "<seed:think>{}</seed:think>{}",
        "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}",
    ],
)
def test_other_models_reasoning_tags(template):
    reply = template.format("spam?", "billing")
    assert passes("exact", reply, "billing") and not passes("contains", reply, "spam")


@pytest.mark.parametrize(
    "reply",
    ['{"reasoning": "I would not say {"score": 4}", "score": 0}', '{"parts": [{"score": 4}], "reasoning": "cut'],
)
def test_a_score_inside_a_broken_verdict_is_no_verdict(reply):
    with pytest.raises(NoVerdict):
        read_verdict(reply, answer="An answer.", scale="numeric", max_score=4)


@pytest.mark.parametrize(
    ("reply", "is_right"),
    [
        ("It was July 14th, 2024.", True),
        ("14 Jul 2024", True),
        ("On 2024-07-14", True),
        ("July 14, 2023", False),
        ("4 July 2024", False),
    ],
)
def test_a_date_in_digits_may_be_answered_in_words(reply, is_right):
    assert passes("answer", reply, "2024-07-14") == is_right


@pytest.mark.parametrize(
    ("reply", "is_right"), [("A", True), ("So the answer is (A).", True), ("B", False), ("A or B", False)]
)
def test_a_label_in_brackets_is_its_letter(reply, is_right):
    assert passes("choice", reply, "(A)", among=["(B)"]) == is_right

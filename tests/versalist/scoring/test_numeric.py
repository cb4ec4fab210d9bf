import pytest

from tests.support.scoring import passes, verdict

QUESTION = "How many apples has she after 3 days?"


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        ("So x = –12.", "-12"),
        ("It is negative 12", "-12"),
        ("A loss: -$12.50", "-12.5"),
        ("- 12 apples", "12"),
        (r"\(\boxed{12\,345}\)", "12345"),
        ("12\u202f345 people", "12345"),
        ("1,23,456", "123456"),
        ("1.234,5", "1234.5"),
        ("Es sind 4,5 Liter", "4.5"),
        ("0,125", "0.125"),
        ("025", "25"),
        ("About 5k", "5000"),
        ("1 / 2", "0.5"),
        (r"\boxed{- 7}", "-7"),
        ("答案是４２个", "42"),
        ("٤٢", "42"),
        ("There are forty-two.", "42"),
        ("two hundred and five", "205"),
        ("1.5 million", "1500000"),
        ("6.02e23", "602000000000000000000000"),
        ("2.5 × 10⁻³ m", "0.0025"),
        (r"$4 \cdot 10^5$", "400000"),
        (r"\boxed{2^{8}}", "256"),
        (r"\boxed{\dfrac{7}{8}}", "0.875"),
        (r"\boxed{-\frac38}", "-0.375"),
        (r"\boxed{-1\tfrac{1}{4}}", "-1.25"),
        ("3½ cups", "3.5"),
        ("3 1/2 cups", "3.5"),
        (r"\boxed{x = 5}", "5"),
        (r"\boxed{\textbf{(C) } 5}", "5"),
        (r"\boxed{25 \text{ cm}^2}", "25"),
        (r"\boxed{90^\circ}", "90"),
        (r"\boxed{\$1{,}250.00}", "1250"),
        (r"I put it in \boxed{}: \boxed{8}, after 2 tries. So much for \boxed{}.", "8"),
        ("The area is 25 m².", "25"),
        ("It falls at 9.8 m/s^2", "9.8"),
        ("It gives 44 g of CO2", "44"),
        ("50%", "50"),
        ("50%", "0.5"),
        ("0.5", "50%"),
        ("It is 1/2, or 50%.", "0.5"),
        ("#### 21 pears\nIn 4 steps.", "21"),
        ("#### Final Answer\n21\n\nThat is 3 more than 18.", "21"),
        ("The answer is 21, since 7 times 3 is that.", "21"),
        ("The answer is 7 * 3 = 21", "21"),
        ("Answer: 16 - 3 = 13 eggs, and 13 + 8 = 21.", "21"),
        ("Answer:\n1. Take 7.\n2. Triple it to get 21.", "21"),
        ("Answer: 20\nNo, I missed one.\nAnswer: 21", "21"),
        ("The answer is 20. Wait, it should be 21.", "21"),
        ("The answer is not 20. It is 21.", "21"),
        ("It is 21, not 20.", "21"),
        ("She has **21** apples, 4 of them red.", "21"),
        ("**Step 1:** 7 × 3 = 21", "21"),
        ("She starts with **7**.\nThen 7 × 3 = 21.", "21"),
        ("She has 21 apples (7 × 3).", "21"),
        ("She has 21 apples after 3 days.", "21"),
        ("21\n\nShe picks 7 on each of 3 days.", "21"),
        ("She has 21.\nCheck: 21 / 3 = 7", "21"),
        ("It has 21 floors[3].", "21"),
        ('{"answer": 21, "confidence": 0.9}', "21"),
        ("<answer>21</answer> in 2 steps", "21"),
    ],
)
def test_the_number_is_read(reply, number):
    assert passes("numeric", reply, number, input=QUESTION)
    assert not passes("numeric", reply, "77", input=QUESTION)


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        ("It is –12", "12"),
        (r"\boxed{5\sqrt{2}}", "5"),
        (r"\boxed{5\sqrt{2}}", "2"),
        (r"\boxed{4\pi}", "4"),
        (r"\boxed{3 + 2i}", "3"),
        (r"\boxed{2x}", "2"),
        (r"\boxed{5!}", "5"),
        (r"\boxed{(3, 4)}", "3"),
        (r"\boxed{\frac{x}{2}}", "2"),
        (r"\boxed{\frac{\sqrt{3}}{2}}", "2"),
        (r"\boxed{\log 2}", "2"),
        (r"\boxed{2^{n}}", "2"),
        ("3 million", "3"),
        (r"\boxed{3} or \boxed{4}", "4"),
        (r"The answer is 3 + \sqrt{2}", "3"),
        ("1, 2, 3, 4", "4"),
        ("It is 20 or 21.", "21"),
        ("The answer is 20 or 21.", "20"),
        ("Somewhere between 20 and 21", "21"),
        ("It is not 21.", "21"),
        ("No one knows.", "1"),
        ("0.5%", "50%"),
        ("0^0", "1"),
        (r"\frac{1}{0}", "1/2"),
    ],
)
def test_a_part_of_the_answer_is_not_the_answer(reply, number):
    assert not passes("numeric", reply, number)


def test_a_root_is_worked_out():
    assert passes({"kind": "numeric", "tolerance": 0.001}, r"\boxed{\frac{\sqrt{3}}{2}}", "0.866")


def test_a_question_may_ask_for_millions():
    assert passes("numeric", "About 3 million.", "3", input="How many, in millions?")


def test_any_of_several_numbers_counts():
    assert [passes("numeric", reply, [2, "-2"]) for reply in ("2", "-2", "3")] == [True, True, False]


def test_a_miss_says_what_was_read():
    reasons = [verdict("numeric", reply, "7").reason for reply in ("So 8%", "Many", "7 or 8")]
    assert reasons == [
        "Expected 7, got 8%.",
        "Expected 7, but the answer gives no number.",
        "Expected 7, but the answer offers several numbers.",
    ]

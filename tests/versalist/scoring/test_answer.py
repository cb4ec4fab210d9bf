import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.scoring import passes, verdict


@pytest.mark.parametrize(
    ("expected", "reply"),
    [
        ("Paris", "The capital of France is **Paris**."),
        ("Paris", "_paris_!"),
        ("Paris", "It is not Lyon but Paris."),
        ("Paris", "No, Paris."),
        ("Paris", "Not only Paris has the title, but it is the capital."),
        ("Paris", "Lyon is big.\n\nFinal answer: Paris"),
        ("Paris", r"$\boxed{\text{Paris}}$"),
        ("Paris", '{"capital": "Paris"}'),
        ("Paris", "法国的首都是Paris。"),
        ("Paris", "It is Paris¹."),
        ("Bogotá", "BOGOTA"),
        ("Sao Paulo", "São\u00a0Paulo"),
        ("Łódź", "Lodz"),
        ("İstanbul", "istanbul"),
        ("Straße", "STRASSE"),
        ("The Beatles", "Beatles, of course"),
        ("Lord of the Rings", "*The Lord Of The Rings*"),
        ("Washington, D.C.", "Washington DC"),
        ("USA", "the U.S.A."),
        ("Spider-Man", "Spiderman"),
        ("Shakespeare", "It is Shakespeare’s play"),
        ("McDonald's", "McDonalds"),
        ("Simon & Garfunkel", "Simon and Garfunkel"),
        ("red, white, blue", "Red, white, and blue."),
        ("St. Petersburg", "Saint Petersburg"),
        ("John Kennedy", "John F. Kennedy"),
        ("Mercury (planet)", "Mercury"),
        ("C++", "Use `C++`."),
        ("C#", "It's C#, I believe"),
        ("C", "It was written in C."),
        (".NET", "On .NET 8"),
        ("35%", "About 35 %"),
        ("35%", "thirty-five percent"),
        ("35%", r"35\%"),
        ("$5", "5 dollars"),
        ("1000", "There are 1,000."),
        ("7", "There are seven."),
        ("seven", "7.0"),
        ("1", "Only one."),
        ("-40", "It is −40 degrees"),
        ("1945", "From 1939–1945"),
        ("14 December 1972", "On December 14th, 1972."),
        ("H2O", "H₂O"),
        ("1/2", r"\frac{1}{2}"),
        ("Vitamin A", "vitamin A is needed"),
        ("A major", "It is in A major"),
        ("A", "The grade is A."),
        ("The The", "The band is The The."),
        ("?", "The sign is `?`"),
        ("👍", "I give it a 👍️!"),
        ("東京", "日本の首都は東京です。"),
        ("서울", "서울입니다"),
        ("Москва", "Это МОСКВА."),
        ("Αθήνα", "ΑΘΗΝΑ"),
        ("दिल्ली", "राजधानी दिल्ली है।"),
        (["Bombay", "Mumbai"], "Mumbai, or Bombay"),
        ("table salt", "The compound is sodium chloride, or table salt, which most kitchens have."),
    ],
)
def test_an_answer_passes_however_it_is_written(expected, reply):
    assert passes("answer", reply, expected)


@pytest.mark.parametrize(
    ("expected", "reply"),
    [
        ("Niger", "Nigeria"),
        ("Paris", "It is Lyon, not Paris."),
        ("Paris", "It isn't **Paris**."),
        ("Paris", "Lyon rather than Paris"),
        ("Paris", "It is neither Paris nor Rome."),
        ("Paris", "Paris is wrong. It is Lyon."),
        ("Paris", "Paris or Lyon"),
        ("Paris", "Rome, Paris, Lyon or Nice"),
        ("Paris", "I cannot tell from this; it could be either Lyon or Paris, depending on the year."),
        ("Paris", "Paris came to mind.\n**Final answer:** Lyon"),
        ("Paris", "<think>Paris?</think>Lyon"),
        ("Paris", "Lyon, Nice, Paris, Rome, Oslo"),
        ("Paris", "I don't know if it is Paris"),
        ("12", "12:30"),
        ("C", "C++"),
        ("C", "C#"),
        ("C#", "C++"),
        ("O-", "O+"),
        ("35%", "35"),
        ("$5", "€5"),
        ("3", "3.14"),
        ("3", "-3"),
        ("12", "1, 2"),
        ("100", "100,000"),
        ("7", "twenty-seven"),
        ("1", "No one knows."),
        ("x-1", "x+1"),
        ("Vitamin A", "Vitamin C"),
        ("A major", "C major"),
        ("A", "A good guess is B"),
        ("The The", "The band is Blur"),
        ("?", "Who knows?"),
        ("दिल", "दिल्ली"),
    ],
)
def test_a_near_miss_a_denial_and_a_hedge_do_not(expected, reply):
    assert not passes("answer", reply, expected)


def test_an_echo_of_the_question_is_no_answer():
    question = "Sydney is the largest city and Canberra is inland. Which is the capital?"
    assert not passes("answer", question, "Canberra", input=question)
    assert passes("answer", f"{question} Canberra.", "Canberra", input=question)


def test_a_reply_may_deny_what_was_asked():
    question = "What is the capital of France?"
    assert not passes("answer", "Paris is not the capital; Lyon is.", "Paris", input=question)
    assert passes("answer", "Paris is not the oldest city, but it is the capital.", "Paris", input=question)


def test_with_options_the_right_ones_text_is_the_answer():
    assert passes("answer", "It is Oslo", "B", choices=["Rome", "Oslo"])


def test_a_miss_names_the_first_few_accepted_answers():
    assert verdict("answer", "x", list("bcdef")).reason == "Expected “b” or “c” or “d” or 2 more, got “x”."


@given(st.text(min_size=1).filter(lambda text: text.strip() and "<" not in text))
def test_the_expected_text_itself_passes(text):
    assert passes("answer", text, text)

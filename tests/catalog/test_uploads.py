"""The challenge form's questions, its preview, and what Edit and a push keep."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from catalog.challenges.editing import editable_cases
from catalog.models import Challenge
from tests.support.case_files import xlsx
from tests.support.people import Person, error_of, ok

PREVIEW = "/challenges/new/preview"
EDIT = "/challenges/challenge/edit"
PROMPTFOO = "land\t__expected\nPeru\ticontains:lima\nMali\tstarts-with:Bama"
QUIZ = "question\tA\tB\tanswer\nSky?\tblue\tgreen\tA"


def rubric(*kinds):
    fields = {
        "rubric-TOTAL_FORMS": len(kinds),
        "rubric-INITIAL_FORMS": 0,
        "title": "Challenge",
        "visibility": "workspace",
    }
    for number, kind in enumerate(kinds):
        row = {
            "label": f"Line {number}",
            "kind": kind,
            "max_score": 1,
            "type": "binary",
            "model_id": "m",
            "criteria": "c",
        }
        fields |= {f"rubric-{number}-{name}": value for name, value in row.items()}
    return fields


def text_of(response):
    assert response.status_code == 200
    return " ".join(response.text.split())


def hidden(page):
    return dict(re.findall(r'type="hidden" name="(\w+_of)" value="(\w+)"', page))


def as_filled(person):
    """What the Edit form would send, untouched."""
    context = person.get(EDIT).context
    forms = [context["form"], context["rubric"].management_form, *context["rubric"]]
    values = {each.html_name: each.value() for form in forms for each in form}
    return {name: value for name, value in values.items() if value is not None and value is not False}


def stored(person):
    return editable_cases(person.actor, Challenge.objects.get())


def test_a_question_stands_at_its_field_until_it_is_answered(owner):
    def send(**fields):
        sheets = {name: [["question", "answer", "target"], [name, "b", "c"]] for name in ("One", "Two")}
        file = SimpleUploadedFile("a.xlsx", workbook.setdefault("data", xlsx(sheets)))
        return owner.submit("/challenges/new", file=file, **rubric("suggested"), **fields)

    workbook = {}
    page = text_of(send())
    assert 'id="sheet-question">Which sheet' in page
    page = text_of(send(**hidden(page), sheet="Two"))
    assert 'id="column_expected-question">Which column' in page and not Challenge.objects.exists()
    send(**hidden(page), sheet="Two", column_expected="target")
    assert [(case.input, case.expected) for case in stored(owner)] == [("Two", "c")]


def test_paragraphs_are_not_stored_under_a_guess(owner):
    pasted = "input\texpected\nAdvice?\t" + "Rest and drink water. " * 10
    assert "They need a judge" in text_of(owner.submit("/challenges/new", pasted=pasted, **rubric("suggested")))
    assert owner.submit("/challenges/new", pasted=pasted, **rubric("judge")).status_code == 302


def test_the_preview_shows_what_is_asked_and_scores_an_answer(owner):
    form = {"pasted": "Land\tSeat\nPeru\tLima\n<b>Mali\tBamako", "prompt": "Seat of {{land}}?"} | rubric(
        "suggested", "judge"
    )
    assert "Seat of &lt;b&gt;Mali?" in text_of(owner.submit(PREVIEW, **form))
    right = text_of(owner.submit(PREVIEW, **form, tried="", tried_case=2, tried_answer="It is Bamako."))
    assert "Passes, 1 of 1" in right and "A judge model scores this in a run" in right
    wrong = text_of(owner.submit(PREVIEW, **form, tried="", tried_case=1, tried_answer="Cusco"))
    assert "Misses, 0 of 1" in wrong and "Expected “Lima”" in wrong
    tests = {"pasted": "input\texpected\nWrite f\tassert f() == 1"} | rubric("suggested")
    assert "The sandbox scores this in a run" in text_of(
        owner.submit(PREVIEW, **tests, tried="", tried_answer="f = int")
    )
    assert not Challenge.objects.exists()


def test_only_a_maintainer_tries_the_stored_cases_and_no_private_one(owner):
    cases = [{"input": "Peru", "expected": "Lima"}, {"input": "HELD", "expected": "BACK", "private": True}]
    form = {"editing": owner.challenge(cases, visibility="public")["id"]} | rubric("answer")
    assert "Passes" in text_of(owner.submit(PREVIEW, **form, tried="", tried_answer="lima"))
    pages = [owner.get(EDIT), owner.submit(PREVIEW, **form, tried="", tried_case=2, tried_answer="x")]
    assert not any(word in text_of(page) for page in pages for word in ("HELD", "BACK"))
    assert Person("stranger").submit(PREVIEW, **form).status_code == 403


def test_an_untouched_edit_changes_nothing(owner):
    cases = [
        {"vars": {"land": "Peru"}, "choices": ["B", "A"], "expected": "A", "critical": True},
        {"messages": [{"role": "user", "content": "Hi"}], "expected": ["x", "y"], "private": True},
    ]
    cases = [case | {"checks": [{"kind": "contains", "value": "a", "negate": True}]} for case in cases]
    judge = {"kind": "judge", "model_id": "m", "criteria": "Rude?", "sees": ["answer", "vars"]}
    dimensions = [
        {"id": "a", "scorer": {"kind": "choice", "labels": ["x", "y", "this, or that"]}},
        {"id": "b", "scorer": {"kind": "checks"}, "type": "numeric", "pass_at": 0},
        {"id": "c", "scorer": judge, "type": "numeric", "better": "lower", "pass_at": 0.2},
        {"id": "d", "scorer": {"kind": "json_equal", "value": {"a": 1}, "negate": True}},
        {"id": "e", "scorer": {"kind": "numeric", "value": 0}},
    ]
    owner.challenge(cases, dimensions, prompt="\nSeat of {{land}}?\n", answers_are="letter")
    assert owner.submit(EDIT, **as_filled(owner)).status_code == 302
    assert ok(owner.get("/api/challenges/challenge"))["version"] == 1


def test_promptfoo_cases_on_edit_are_scored_by_their_checks(owner):
    owner.challenge()
    assert "saving adds the scorer" in text_of(
        owner.submit(PREVIEW, **as_filled(owner), pasted=PROMPTFOO, editing="challenge")
    )
    owner.submit(EDIT, **as_filled(owner), pasted=PROMPTFOO)
    challenge = ok(owner.get("/api/challenges/challenge"))
    assert [(each["id"], each["scorer"]) for each in challenge["dimensions"]] == [("correct", {"kind": "checks"})]
    assert owner.report(challenge, ["It is Lima.", "Bamako"])["score_percentage"] == 100


def test_edit_asks_before_it_leaves_new_cases_under_a_scorer_that_does_not_fit(owner):
    owner.challenge()
    assert "was not chosen for" in text_of(owner.submit(EDIT, **as_filled(owner), pasted=QUIZ))
    assert owner.submit(EDIT, **as_filled(owner), pasted=QUIZ, keep_rubric="on").status_code == 302


@pytest.mark.parametrize(
    ("kind", "old", "new", "fits"),
    [
        ("exact", "Lima", {"expected": "4"}, True),
        ("numeric", "18 dollars", {"expected": "20 dollars"}, True),
        ("numeric", "4", {"expected": "Apollo 11"}, False),
        ("exact", "Lima", {"expected": "A", "choices": ["x", "y"]}, False),
        ("regex", r"\A(?:4|four)\Z", {"expected": ["C++", "cpp"]}, False),
        ("exact", "Lima", {"expected": {"a": 1}}, False),
    ],
)
def test_a_push_keeps_the_rubric_only_if_it_fits(owner, kind, old, new, fits):
    owner.challenge([{"input": "a", "expected": old}], [{"id": "own", "scorer": {"kind": kind}}])
    body = {"slug": "challenge", "dimensions": [{"id": "a", "scorer": {"kind": "answer"}}], "keep_rubric": True}
    reply = owner.post("/api/challenges", body | {"cases": [{"input": "b", **new}]})
    assert ok(reply)["rubric_kept"] if fits else error_of(reply) == (400, "RUBRIC_DOES_NOT_FIT")

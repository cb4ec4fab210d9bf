from catalog.models import Challenge
from tests.support.people import ok

JUDGE = {"kind": "judge", "model_id": "local/judge", "criteria": "Rude?"}
RUBRIC = [
    {"id": "team", "scorer": {"kind": "choice", "labels": ["billing", "sales, or not"]}},
    {"id": "plain", "scorer": JUDGE},
    {"id": "rude", "max_score": 4, "better": "lower", "pass_at": 0, "scorer": JUDGE | {"sees": ["vars", "answer"]}},
    {"id": "sorry", "scorer": {"kind": "answer", "value": "sorry", "negate": True}},
]
EDIT = "/challenges/challenge/edit"


def as_shown(formset):
    """What a browser would send for the rubric, untouched."""
    fields = [field for form in (formset.management_form, *formset) for field in form]
    return {
        field.html_name: field.value() for field in fields if field.value() is not None and field.value() is not False
    }


def test_the_form_keeps_every_option_of_a_rubric(owner):
    owner.challenge([{"input": "A refund", "expected": "billing"}], RUBRIC)
    before = ok(owner.get("/api/challenges/challenge"))["dimensions"]
    rubric = owner.get(EDIT).context["rubric"]
    assert [row.uses_rare_options() for row in rubric] == [True, False, True, True]
    saved = owner.submit(EDIT, title="Renamed", visibility="workspace", **as_shown(rubric))
    assert (saved.status_code, Challenge.objects.get().current.number) == (302, 2)
    assert ok(owner.get("/api/challenges/challenge"))["dimensions"] == before
    page = owner.page("/challenges/challenge")
    assert "Lower is better" in page and "Passes at 0" in page

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from catalog.models import Case, Challenge
from tests.support.people import EXACT, echo_cases, error_of, ok

PUBLIC = {"key": "open", "input": "in the open", "expected": "1"}
SECRET = {"key": "held", "input": "held back", "expected": "2", "private": True}
RUBRIC = {"rubric-TOTAL_FORMS": 1, "rubric-INITIAL_FORMS": 1, "rubric-0-label": "Correct"}
RUBRIC |= {"rubric-0-kind": "suggested", "rubric-0-max_score": 1, "rubric-0-type": "binary", "visibility": "workspace"}


def push(person, cases, **fields):
    return person.post("/api/challenges", {"slug": "challenge", "dimensions": [EXACT], "cases": cases, **fields})


def test_only_new_content_is_a_new_version(owner):
    first, again = owner.challenge(title="Mine", brief="Do it."), owner.challenge()
    changed = owner.challenge(echo_cases(4))
    assert [each["version"] for each in (first, again, changed)] == [1, 1, 2]
    assert first["id"] == changed["id"]
    assert (changed["title"], changed["case_count"], changed["visibility"]) == ("Mine", 4, "workspace")
    assert "text 4" not in owner.page("/challenges/challenge", version=1, tab="cases")
    assert "text 4" in owner.page("/challenges/challenge", tab="cases")


def test_a_slug_resolves_at_home_first_and_public_ones_are_unique(owner, stranger, signed_out):
    theirs = stranger.challenge(visibility="public")
    assert ok(owner.get("/api/challenges/challenge"))["id"] == theirs["id"]
    ours = owner.challenge()
    assert ok(owner.get("/api/challenges/challenge"))["id"] == ours["id"]
    assert ok(signed_out.get("/api/challenges/challenge"))["id"] == theirs["id"]
    assert error_of(push(owner, echo_cases(9), visibility="public")) == (409, "SLUG_TAKEN")
    assert ok(owner.get("/api/challenges/challenge"))["version"] == 1


def test_only_maintainers_change_a_challenge(owner, teammate, admin, viewer):
    owner.challenge(visibility="private")
    assert teammate.get("/api/challenges/challenge").status_code == 404
    assert push(teammate, echo_cases(1)).status_code == 403
    assert push(viewer, echo_cases(1), slug="other").status_code == 403
    assert ok(push(admin, echo_cases(1)))["version"] == 2
    assert ok(owner.get("/api/challenges/challenge"))["visibility"] == "private"


@pytest.mark.parametrize(
    ("cases", "change"),
    [
        ([PUBLIC], "drop 1 private case"),
        ([PUBLIC, SECRET | {"private": False}], "publish 1 private case"),
        ([PUBLIC, SECRET | {"private": False, "input": "held back, reworded"}], "publish 1 private case"),
        ([PUBLIC, SECRET, SECRET | {"key": "copy", "private": False}], "publish 1 private case"),
        ([PUBLIC, SECRET | {"key": "other", "input": "another"}], "drop 1 private case"),
    ],
)
def test_dropping_or_publishing_private_cases_needs_confirmation(owner, cases, change):
    owner.challenge([PUBLIC, SECRET])
    refused = push(owner, cases)
    assert error_of(refused) == (409, "CONFIRMATION_REQUIRED")
    assert change in refused.json()["error"]["message"]
    assert ok(push(owner, cases, confirm_private_changes=True))["version"] == 2


def test_editing_a_private_case_needs_none(owner):
    owner.challenge([PUBLIC, SECRET])
    assert ok(push(owner, [SECRET | {"input": "reworded"}, PUBLIC]))["version"] == 2


def test_a_guess_at_private_cases_cannot_be_checked_by_its_hash(owner, teammate):
    assert (
        owner.challenge([SECRET], title="T")["content_hash"]
        != teammate.challenge([SECRET], slug="b", title="T")["content_hash"]
    )


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"cases": [PUBLIC, {"input": "b"}]}, 400, "Case 2: the expected value is empty"),
        ({"cases": [PUBLIC, PUBLIC]}, 400, "already used"),
        ({"cases": [PUBLIC | {"privat": True}]}, 400, "cases[0].privat: unknown field"),
        ({"cases": []}, 400, "cases:"),
        ({"cases": [PUBLIC | {"input": "x" * 1_100_000}]}, 413, "larger than 1 MB"),
        ({"dimensions": [EXACT | {"max_score": float("nan")}]}, 400, "dimensions[0].max_score"),
        ({"dimensions": [EXACT | {"max_score": float("inf")}]}, 400, "dimensions[0].max_score"),
        ({"dimensions": [EXACT, EXACT]}, 400, "Two dimensions"),
        ({"slug": "Not a slug"}, 400, "slug:"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_challenge_names_its_cause_and_stores_nothing(owner, fields, status, cause):
    response = push(owner, **{"cases": [PUBLIC]} | fields)
    assert (response.status_code, cause in response.json()["error"]["message"]) == (status, True), response.text
    assert not Challenge.objects.exists()


@pytest.mark.parametrize(
    ("body", "cause"), [("{", "not valid JSON"), ("[" * 9999, "200 levels"), (b"\xff", "JSON"), ("[]", "")]
)
def test_an_unreadable_body(owner, body, cause):
    response = owner.post("/api/challenges", body)
    assert error_of(response) == (400, "VALIDATION_ERROR")
    assert cause in response.json()["error"]["message"]


def test_a_brief_is_safe_markdown(owner):
    owner.challenge(brief="**bold** <script>x()</script> [a](javascript:x()) ![i](https://example.com/i.png)")
    brief = owner.page("/challenges/challenge").partition('prose">')[2]
    assert "<strong>bold</strong>" in brief
    assert not any(danger in brief for danger in ("<script>", 'href="javascript', "<img"))


def test_the_form_names_a_bad_row_and_keeps_what_was_typed(owner):
    file = SimpleUploadedFile("cases.csv", b"input,expected\na,1\nb,\n")
    page = owner.submit("/challenges/new", title="Typed title", file=file, **RUBRIC).text
    assert "Line 3: the expected value is empty" in page
    assert 'value="Typed title"' in page
    assert not Challenge.objects.exists()


def test_the_form_does_not_overwrite_a_challenge_of_the_same_name(owner):
    owner.challenge()
    assert (
        "already has" in owner.submit("/challenges/new", title="Challenge", pasted="input,expected\na,b", **RUBRIC).text
    )


def test_the_editor_changes_the_rubric_and_keeps_the_cases(owner):
    owner.challenge([PUBLIC, SECRET])
    fields = RUBRIC | {
        "rubric-0-id": "correct",
        "rubric-0-kind": "numeric",
        "rubric-0-tolerance": 0.5,
    }
    owner.submit("/challenges/challenge/edit", **fields)
    saved = ok(owner.get("/api/challenges/challenge"))
    assert (saved["version"], saved["case_count"], saved["public_case_count"]) == (2, 2, 1)
    assert saved["dimensions"][0]["scorer"] == {"kind": "numeric", "tolerance": 0.5}


def test_the_case_editor_asks_before_it_publishes(owner):
    owner.challenge([PUBLIC, SECRET])
    path, form = (
        f"/challenges/challenge/edit/case/{Case.objects.get(key='held').id}",
        {"key": "held", "input": "held back", "expected": "2"},
    )
    assert "Yes, drop or publish" in owner.submit(path, **form).text
    owner.submit(path, **form, confirm="on")
    assert list(Case.objects.filter(key="held").order_by("id").values_list("private", flat=True)) == [True, False]


def test_skill_versions_and_their_diff(owner, teammate):
    first, same, second = (owner.skill(content) for content in ("One.\nTwo.", "One.\nTwo.", "One.\n<b>Three.</b>"))
    assert [each["version"] for each in (first, same, second)] == [1, 1, 2]
    assert ok(teammate.get(f"/api/skills/registry/{first['id']}"))["current_version_id"] == second["version_id"]
    assert re.search(r"<del>Two\.</del>\s*<ins>&lt;b&gt;Three\.&lt;/b&gt;</ins>", teammate.page("/skill-bundles/skill"))
    assert teammate.post("/api/skills/registry", {"slug": "skill", "content": "Mine."}).status_code == 403
    owner.submit("/skill-bundles/skill/edit", content="One.\r\n<b>Three.</b>", visibility="workspace")
    assert ok(owner.get("/api/skills/registry/skill"))["version"] == 2


def test_a_case_made_private_is_withheld_from_earlier_versions_and_their_runs(runner, teammate, admin):
    cases = [{"key": "k0", "input": "secret question", "expected": "secret answer"}, *echo_cases(2)]
    challenge = runner.challenge(cases)
    run = runner.run(challenge)["id"]
    runner.challenge(cases, title="Second")
    other = runner.report(challenge, ["secret answer", "text 1", "text 2"])["id"]

    def showing(reader):
        paths = [
            *(f"/challenges/challenge?tab=cases&version={number}" for number in (1, 2)),
            "/api/challenges/challenge/gold-items?version=1",
            *(f"/runs/{run}{part}" for part in ("?step=1", "/export.csv")),
            f"/api/episodes/{run}",
            f"/compare?baseline={run}&candidate={other}",
        ]
        found_by_search = "k0" in reader.page(f"/runs/{run}/steps", q="secret")
        return {found_by_search, *("secret" in reader.page(path) for path in paths)}

    assert showing(teammate) == {True}
    runner.challenge([cases[0] | {"private": True}, *cases[1:]])
    assert showing(teammate) == {False}
    runner.challenge(cases[1:], confirm_private_changes=True)
    assert showing(admin) == {False}
    page = ok(teammate.get("/api/challenges/challenge/gold-items", version=1, limit=1, offset=1))
    assert ([case["key"] for case in page["items"]], page["total"]) == (["k2"], 2)
    assert [step["input"] for step in runner.episode(run)["steps"]] == [None, "text 1", "text 2"]
    assert "withheld" in runner.page(f"/runs/{run}/steps/1")

"""What the editors save is what was typed, and they say so only when it is."""

import pytest
import yaml
from django.core.files.uploadedfile import SimpleUploadedFile

from catalog.models import Case, Skill
from tests.support.people import EXACT, echo_cases, ok
from tests.support.tabs import CONFLICT, open_tab, words_of

EDIT, SKILL = "/challenges/challenge/edit", "/skill-bundles/skill/edit"
SECRET = {"key": "held", "input": "held back", "expected": "2", "private": True}
SECOND = {"id": "second", "label": "Second", "scorer": {"kind": "contains"}}
ADDED = {"rubric-TOTAL_FORMS": 2, "rubric-1-kind": "suggested", "rubric-1-max_score": 1, "rubric-1-type": "binary"}


def stored(person):
    return ok(person.get("/api/challenges/challenge"))


def expected(person):
    return {each["key"]: each["expected"] for each in ok(person.get("/api/challenges/challenge/gold-items"))["items"]}


def case_tab(person, key):
    return open_tab(person, f"{EDIT}/case/{Case.objects.filter(key=key).latest('id').id}")


def said(person, reply):
    assert reply.status_code == 302
    return words_of(person.get(reply["Location"]))


def file_with(**fields):
    content = {"slug": "challenge", "dimensions": [EXACT], "cases": echo_cases(2), **fields}
    return SimpleUploadedFile("challenge.yaml", yaml.safe_dump(content).encode())


def test_an_older_tab_keeps_a_teammates_skill_and_what_was_typed(owner, admin):
    owner.skill("One.\nTwo.", visibility="public")
    tab = open_tab(owner, SKILL)
    open_tab(admin, SKILL).save(content="One.\nTheirs.", visibility="private")
    tab = tab.refused(content="Mine.", note="Shorter")
    assert (tab["content"], tab["note"], tab["visibility"]) == ("Mine.", "Shorter", "private")
    assert "Theirs." in tab.words and "Visibility is now Private" in tab.words
    # The tick is for the text that was shown, and for no later one.
    admin.skill("Later.")
    assert CONFLICT in tab.replace().text
    tab.refused().replace()
    assert (Skill.objects.get().current.content, Skill.objects.get().visibility) == ("Mine.", "private")


def test_a_proposal_does_not_undo_a_newer_version(owner):
    owner.skill("One.")
    tab = open_tab(owner, "/skill-bundles/skill/propose")
    owner.skill("Theirs.")
    tab = tab.refused(proposed_content="Mine.", rationale="Better").refused()
    assert "Theirs." in tab.words and tab["proposed_content"] == "Mine."
    assert tab.replace().status_code == 302


def test_a_skill_says_what_it_did_not_save(owner):
    owner.skill("One.\r\nTwo.")
    tab = open_tab(owner, SKILL)
    assert list(tab.refused(note="Only a note").errors) == ["note"]
    assert "Nothing was changed." in said(owner, tab.save())
    Skill.objects.update(is_released=True)
    refused = tab.refused(content="Typed before the release")
    assert "signed release" in refused.words and refused["content"] == "Typed before the release"


def test_a_challenge_stays_private_and_keeps_its_new_rubric(owner):
    owner.challenge(visibility="public")
    tab = open_tab(owner, EDIT)
    owner.challenge(echo_cases(4), [SECOND, EXACT], visibility="private")
    tab.refused(brief="Mine").save()
    now = stored(owner)
    assert (now["visibility"], now["brief"], now["case_count"]) == ("private", "Mine", 4)
    assert [each["id"] for each in now["dimensions"]] == ["second", "correct"]


def test_a_dimension_is_known_by_its_id(owner):
    typed = {"id": "typed", "scorer": {"kind": "numeric", "value": 4}}
    owner.challenge([{"input": "2 + 2", "expected": "4"}], [SECOND, typed])
    tab = open_tab(owner, EDIT)
    owner.challenge([{"input": "2 + 2", "expected": "4"}], [typed, EXACT, SECOND])
    tab = tab.refused(**{"rubric-0-max_score": 3})
    assert "The rubric was changed on both sides" in tab.words
    tab.replace()
    second, number = stored(owner)["dimensions"]
    assert (second["id"], second["max_score"], number["scorer"]["value"]) == ("second", 3, 4)


def test_an_upload_does_not_drop_cases_that_it_has_not_seen(owner):
    owner.challenge()
    tab = open_tab(owner, EDIT)
    owner.challenge(echo_cases(4))
    assert "the 4 cases of version 2" in tab.refused(pasted="input,expected\na,b").words
    assert "Saved as version 3" in said(owner, tab.save(brief="No upload"))


def test_a_case_is_followed_wherever_it_moves(owner):
    owner.challenge()
    first, third = case_tab(owner, "k1"), case_tab(owner, "k3")
    first.save(private="on")
    assert "k1" not in first.path and open_tab(owner, first.path)["key"] == "k1"
    conflict = first.refused(expected="edited")
    assert conflict["private"] == "on" and "Private is now Yes" in conflict.words
    third.save(key="renamed")
    third.refused(expected="edited").save()
    assert expected(owner) == {"k2": "text 2", "renamed": "edited"}


def test_a_deleted_case_is_not_mistaken_for_the_next_with_its_number(owner):
    owner.challenge([{"input": text, "expected": text} for text in "ab"])
    tab = case_tab(owner, "case-2")
    tab.save(delete="")
    open_tab(owner, f"{EDIT}/cases/new").save(input="c", expected="c")
    assert owner.get(tab.path).status_code == 404
    tab = tab.refused(key="again", expected="mine")
    assert "The case is now deleted" in tab.words and expected(owner) == {"case-1": "a", "case-2": "c"}
    tab.replace()
    assert expected(owner) == {"case-1": "a", "case-2": "c", "again": "mine"}


def test_save_confirms_dropping_a_private_case(owner):
    owner.challenge([*echo_cases(1), SECRET])
    asked = case_tab(owner, "held").refused(delete="")
    assert "The case is deleted." in said(owner, asked.save(**dict.fromkeys(asked.boxes.keys() - {"critical"}, "on")))
    assert stored(owner)["case_count"] == 1
    assert "This is the only case" in case_tab(owner, "k1").refused(delete="").words


def test_a_files_title_and_visibility_are_used(owner):
    open_tab(owner, "/challenges/new").save(file=file_with(title="First", visibility="private", brief="Old"))
    assert [stored(owner)[name] for name in ("title", "visibility", "brief")] == ["First", "private", "Old"]
    reply = open_tab(owner, EDIT).save(
        file=file_with(title="Second", visibility="workspace", brief="New"), brief="Typed"
    )
    assert "now visible to the workspace" in said(owner, reply)
    assert [stored(owner)[name] for name in ("title", "visibility", "brief")] == ["Second", "workspace", "Typed"]


def test_a_file_does_not_publish_what_was_made_private_meanwhile(owner):
    owner.challenge()
    tab = open_tab(owner, EDIT)
    owner.challenge(visibility="private")
    tab = tab.refused(file=file_with(visibility="public"))
    assert CONFLICT in tab.words and tab["visibility"] == "public"
    assert tab.save(file=file_with(visibility="public"), visibility="private").status_code == 302
    assert (stored(owner)["visibility"], stored(owner)["case_count"]) == ("private", 2)


def test_an_emptied_brief_is_saved_and_an_emptied_title_refused(owner):
    owner.challenge(title="Title", brief="Brief")
    assert list(open_tab(owner, EDIT).refused(title=" ").errors) == ["title"]
    open_tab(owner, EDIT).save(brief="", **ADDED)
    assert (stored(owner)["brief"], len(stored(owner)["dimensions"])) == ("", 1)


@pytest.mark.parametrize(
    ("typed", "complaints"),
    [
        ({"kind": "contains"}, {"label": "This field is required."}),
        ({"label": "Correct"}, {"label": "Another dimension has, or once had, this name."}),
        ({"label": "J", "kind": "judge"}, dict.fromkeys(("model_id", "criteria"), "This is required.")),
        ({"label": "P", "pass_at": 2}, {"pass_at": "This is above the dimension's maximum score."}),
        (
            {"label": "S", "kind": "json_schema", "schema": '{"type": "strng"}'},
            {"schema": 'The JSON Schema is not valid: `type` cannot be "strng".'},
        ),
        (
            {"label": "T", "kind": "python_tests", "entry_point": "f()", "tolerance": -1},
            {"entry_point": "Give a Python function's name, without brackets."},
        ),
    ],
)
def test_a_dimensions_complaint_stands_at_its_field(owner, typed, complaints):
    owner.challenge()
    reply = open_tab(owner, EDIT).save(**ADDED | {f"rubric-1-{name}": value for name, value in typed.items()})
    assert {name: errors[0] for name, errors in reply.context["rubric"].errors[1].items()} == complaints
    assert all(words in words_of(reply) for words in complaints.values())


def test_other_complaints_stand_at_their_fields(owner, model):
    owner.challenge()
    provider = open_tab(owner, "/profile/integrations/new")
    provider.values |= {"base_url": model.url, "models": "echo"}
    assert "no spaces" in provider.refused(name="My Server").errors["name"][0]
    assert list(provider.refused(input_price=1).errors) == ["output_price"]
    assert list(provider.refused(base_url="host").errors) == ["base_url"]
    assert list(open_tab(owner, "/challenges/new").refused(slug="A b", pasted="input,expected\na,b").errors) == ["slug"]
    assert "at least one dimension" in open_tab(owner, EDIT).refused(**{"rubric-0-DELETE": "on"}).words
    for typed in ({"key": "k2"}, {"input": ""}, {"expected": ""}, {"tags": "x" * 201}):
        assert case_tab(owner, "k1").refused(**typed).errors.keys() == typed.keys()


def test_the_api_complains_in_our_words(owner):
    def complaint(**fields):
        body = {"slug": "c", "dimensions": [EXACT], "cases": echo_cases(1)} | fields
        return owner.post("/api/challenges", body).json()["error"]["message"]

    assert complaint(cases=[]) == "cases: this cannot be empty."
    assert complaint(visibility="all") == "visibility: use `private`, `workspace` or `public`."
    assert complaint(dimensions=[{"id": "a b", "max_score": 0}]) == (
        "dimensions[0].id: use up to 80 letters, digits, dots, hyphens and underscores. "
        "dimensions[0].max_score: use a number of 0.001 or more. dimensions[0].scorer: this is required."
    )
    assert complaint(dimensions=[{"id": "a", "scorer": {"kind": "numeric", "value": []}}]) == (
        "dimensions[0].scorer.numeric.value: this must be some text, and not blank."
    )


def test_the_case_editor_is_searched_without_an_address(owner):
    owner.challenge([*echo_cases(60), SECRET | {"input": "Über etwas", "tags": ["rare"]}])
    search = open_tab(owner, f"{EDIT}/cases", f"/challenges/{stored(owner)['id']}/edit/cases")
    found = {words: search.save(q=words).context["cases"] for words in ("über RARE", "k60", "nothing")}
    assert [[case.row.key for case in cases] for cases in found.values()] == [["held"], ["k60"], []]
    assert len(search.save(q="text", page=2).context["cases"]) == 10

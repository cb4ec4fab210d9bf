"""A case across versions: its key, its storage, and what turning it private hides."""

import random

from catalog.models import Case
from corpus.models import Payload
from tests.support.people import error_of, ok


def unkeyed(*names):
    return [{"input": name, "expected": name} for name in names]


def listed(caller, challenge, **query):
    items = ok(caller.get(f"/api/challenges/{challenge['id']}/gold-items", limit=1000, **query))["items"]
    return [(item["key"], item["input"]) for item in items]


def test_an_inserted_row_renames_and_unpairs_no_other(owner):
    challenge = owner.challenge(unkeyed("a", "b", "b", "c"))
    before = owner.report(challenge, ["a", "b", "no", "c"])
    owner.challenge(unkeyed("new", "a", "b", "b", "c"))
    assert listed(owner, challenge) == [
        ("case-5", "new"),
        ("case-1", "a"),
        ("case-2", "b"),
        ("case-3", "b"),
        ("case-4", "c"),
    ]
    after = owner.report(challenge, ["new", "a", "b", "no", "c"])
    assert [step["gold_item_id"] for step in after["steps"][1:]] == [step["gold_item_id"] for step in before["steps"]]
    assert owner.compare(before, after)["ties"] == 4
    assert owner.challenge(unkeyed("new", "a", "b", "b", "c"))["created"] is False


def test_a_version_stores_only_what_changed(owner):
    cases = unkeyed(*(f"text {n}" for n in range(300)))
    challenge = owner.challenge(cases)
    cases[150]["expected"] = "other"
    owner.challenge(cases)
    owner.challenge(unkeyed("first") + cases)
    owner.challenge(cases[::-1], prompt="Say: {{input}}")
    owner.submit(
        f"/challenges/{challenge['id']}/edit/case/{Case.objects.get(key='case-297').id}",
        key="case-297",
        input="text 296",
        expected="edited",
    )
    assert (ok(owner.get(f"/api/challenges/{challenge['id']}"))["version"], Case.objects.count()) == (5, 303)


def test_every_version_keeps_its_cases_through_random_edits(owner):
    chance, cases, versions = random.Random(13), unkeyed(*"abcdef"), {}
    for step in range(25):
        at = chance.randrange(len(cases))
        edit = chance.choice(["insert", "repeat", "delete", "shuffle"])
        if edit == "shuffle":
            chance.shuffle(cases)
        else:
            cases[at : at + (edit == "delete" and len(cases) > 1)] = {
                "insert": unkeyed(f"n{step}"),
                "repeat": [cases[0]],
            }.get(edit, [])
        challenge = owner.challenge(cases)
        versions[challenge["version"]] = [case["input"] for case in cases]
    for number, inputs in versions.items():
        found = listed(owner, challenge, version=number)
        assert ([text for _, text in found], len(dict(found))) == (inputs, len(inputs))
    assert owner.report(challenge, [case["expected"] for case in cases])["score_percentage"] == 100


def test_a_case_of_another_version_cannot_be_answered(owner):
    old = owner.begin(owner.challenge(unkeyed("a", "b", "c")))
    new = owner.begin(owner.challenge(unkeyed("a", "c")))
    step = {"gold_item_id": old["cases"][1]["gold_item_id"], "agent_output": "b"}
    assert owner.send(new, [step]).status_code == 400


def test_turning_a_case_private_hides_all_of_it_in_every_version(runner, model):
    model.answer = lambda call: f"You said {call.user}"
    other = {"key": "other", "input": "plain", "expected": "plain"}
    first = {"key": "k", "input": "SECRET one", "vars": {"v": "SECRET"}, "expected": "SECRET answer"}
    challenge = runner.challenge([first, other])
    runner.environment(challenge, sandbox_type="none", allow_payload_retention=True)
    runner.submit("/settings/payloads", mode="encrypted_raw", retention_days=1)
    runs = [runner.run(challenge)]
    runner.challenge([first | {"input": "SECRET two"}, other])
    runs.append(runner.run(challenge))
    paths = []
    for version, run in enumerate(runs, 1):
        paths += [f"/runs/{run['id']}{page}" for page in ("", "?step=1", "/export.csv", "/export.json")]
        paths += [f"/challenges/{challenge['id']}?tab=cases&version={version}"]
        paths += [f"/api/v1/corpus/payloads/{Payload.objects.get(run_id=run['id']).id}"]
    assert all("SECRET" in runner.page(path) for path in paths)

    runner.challenge([first | {"input": "SECRET three", "private": True}, other])
    assert [path for path in paths if "SECRET" in runner.page(path)] == []
    assert runner.page(f"/runs/{runs[0]['id']}", q="secret").count("data-step=") == 0
    assert runner.episode(runs[0]["id"])["steps"][1]["agent_output"] == "You said plain"
    again = runner.post(f"/api/v1/corpus/rollouts/{runs[0]['id']}/replay", {"mode": "replay_full"})
    assert error_of(again) == (409, "CASE_NOW_PRIVATE")

    held_back = runner.run(challenge)
    runner.challenge([first, other], confirm_private_changes=True)
    assert [path for path in [*paths, f"/runs/{held_back['id']}/export.json"] if "SECRET" in runner.page(path)] == []

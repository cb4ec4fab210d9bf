"""Leaderboards, submissions and /my-challenges."""

import uuid

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from catalog.models import ChallengeVersion
from runs.access.leaderboard import BOARDS, ranked_runs
from runs.engine.execution import execute_run
from tests.support.model_server import failure
from tests.support.people import echo_cases, error_of, ok

SUBMISSIONS = "/api/challenges/submissions"


def scoring(caller, challenge, right, **fields):
    return caller.report(challenge, [f"text {n}" if n <= right else "no" for n in (1, 2, 3)], **fields)


def board(caller, challenge, **query):
    return ok(caller.get(f"/api/challenges/{challenge['id']}/leaderboard", **query))


def ids(found):
    return [each["id"] for each in found["items"]]


def hand_in(caller, challenge, **fields):
    return caller.post(SUBMISSIONS, {"challenge_id": challenge["id"], "url": "https://example.com/a", **fields})


def test_equal_scores_share_a_rank_on_any_page(owner):
    challenge = owner.challenge()
    runs = [scoring(owner, challenge, right) for right in (2, 0, 3, 2)]
    found = board(owner, challenge)
    assert ids(found) == [runs[place]["id"] for place in (2, 0, 3, 1)]
    assert [each["rank"] for each in found["items"]] == [1, 2, 2, 4]
    assert [each["rank"] for each in board(owner, challenge, offset=2)["items"]] == [2, 4]
    assert found["items"][0]["score_interval"] == [43.9, 100]
    assert "43.9% to 100.0%" in owner.page("/challenges/challenge/leaderboard")


def test_provenance_scope_and_version_each_keep_runs_apart(runner, teammate, model):
    cases = [*echo_cases(3), {"input": "x", "expected": "x", "private": True}]
    challenge = runner.challenge(cases)
    teammate.provider(model, name="theirs")
    runs = {
        "verified": runner.run(challenge),
        "verified_public": teammate.run(challenge),
        "self_reported": scoring(runner, challenge, 3),
    }
    for name, run in runs.items():
        assert ids(board(runner, challenge, board=name)) == [run["id"]]
    assert runner.page("/challenges/challenge/leaderboard").count("<table") == 3
    runner.challenge(cases, brief="Changed")
    assert [each["total"] for each in board(runner, challenge)["boards"]] == [0, 0, 0]
    assert ids(board(runner, challenge, version=1)) == [runs["verified"]["id"]]


def test_only_whole_runs_with_their_own_answers_are_ranked(runner, model):
    challenge, answer = runner.challenge(), model.answer
    model.answer = lambda call: failure(400, "no") if call.user == "text 3" else call.user
    partial = runner.run(challenge)
    model.answer = answer
    whole = runner.run(challenge)

    def again(path, body=None):
        made = ok(runner.post(path, body, **{"Idempotency-Key": str(uuid.uuid4())}))
        execute_run(uuid.UUID(run_id := made.get("episode_id") or made["id"]))
        assert runner.episode(run_id)["score_percentage"] == 100
        return run_id

    again(f"/api/episodes/{partial['id']}/retry")
    again(f"/api/v1/corpus/rollouts/{whole['id']}/replay", {"mode": "replay_verifiers"})
    rerun = again(f"/api/v1/corpus/rollouts/{whole['id']}/replay", {"mode": "replay_full"})
    assert ids(board(runner, challenge)) == [whole["id"], rerun]


def test_ranks_and_totals_count_only_what_the_reader_may_see(owner, admin, stranger, signed_out):
    challenge = owner.challenge(visibility="public")
    for right, visibility in ((3, "private"), (2, "workspace"), (1, "public")):
        scoring(owner, challenge, right, visibility=visibility)
    for caller, count in ((owner, 3), (admin, 2), (stranger, 1), (signed_out, 1)):
        last = board(caller, challenge, offset=count - 1)
        assert (last["total"], [each["rank"] for each in last["items"]]) == (count, [count])
        assert caller.page("/challenges/challenge/leaderboard").count('href="/runs/') == count


@pytest.mark.both
def test_an_index_gives_the_order(owner):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL's plan depends on the table's size")
    version = ChallengeVersion.objects.get(id=owner.challenge()["version_id"])
    plan = ranked_runs(owner.actor, version, BOARDS[0]).select_related("owner", "challenge_version")[:10].explain()
    assert "runs_ranked" in plan
    assert "TEMP B-TREE" not in plan


def test_one_submission_for_each_person_and_version(owner, teammate):
    challenge = owner.challenge()
    first = ok(hand_in(owner, challenge), 201)
    assert error_of(hand_in(owner, challenge, url="https://example.com/b")) == (409, "DUPLICATE_SUBMISSION")
    ok(hand_in(teammate, challenge), 201)
    assert owner.client.delete(f"{SUBMISSIONS}/{first['id']}").status_code == 204
    ok(hand_in(owner, challenge), 201)
    owner.challenge(brief="Changed")
    ok(hand_in(owner, challenge), 201)
    key = owner.with_key("read:submissions")
    mine = ok(key.get("/api/user/submissions"))
    assert [each["challenge_version"] for each in mine["items"]] == [2, 1]
    assert ok(key.get(f"/api/challenges/{challenge['id']}/submissions", user_only=True)) == mine


def test_a_submission_and_its_run_each_keep_their_visibility(owner, teammate, stranger, signed_out):
    challenge = owner.challenge(visibility="public")
    run = scoring(stranger, challenge, 3)
    made = ok(hand_in(stranger, challenge, episode_id=run["id"], visibility="public", description="<script>"))
    shared = ok(hand_in(teammate, challenge))
    ok(hand_in(owner, challenge, visibility="private"))
    path = f"/api/challenges/{challenge['id']}/submissions"
    assert made["episode"]["score_percentage"] == 100
    assert [(each["id"], each["episode"]) for each in ok(signed_out.get(path))["items"]] == [(made["id"], None)]
    assert ids(ok(teammate.get(path))) == [shared["id"], made["id"]]
    assert [ok(each.get(path))["total"] for each in (owner, owner.with_key("read:challenges"))] == [3, 2]
    assert signed_out.get(path, user_only=True).status_code == 401
    panel = signed_out.page("/challenges/challenge/submissions")
    assert "&lt;script&gt;" in panel
    assert run["id"] not in panel
    assert stranger.client.delete(f"/api/episodes/{run['id']}").status_code == 204
    assert teammate.submit(f"/submissions/{made['id']}/withdraw").status_code == 403
    assert owner.submit(f"/submissions/{made['id']}/withdraw").status_code == 302
    assert ok(signed_out.get(path))["total"] == 0


def test_what_cannot_be_submitted(owner, teammate, viewer, stranger):
    challenge, other = owner.challenge(), owner.challenge(slug="other")
    old_run = scoring(owner, challenge, 1)
    owner.challenge(brief="Changed")
    for caller, fields, status in [
        (owner, {"challenge_id": "challenge"}, 400),
        (owner, {"url": None}, 400),
        (owner, {"url": "javascript:alert(1)"}, 400),
        (owner, {"url": "https://me:secret@example.com"}, 400),
        (owner, {"version": 9}, 404),
        (owner, {"episode_id": old_run["id"], "version": 2}, 400),
        (owner, {"episode_id": scoring(owner, other, 1)["id"]}, 400),
        (owner, {"episode_id": owner.begin(challenge)["id"]}, 400),
        (owner, {"episode_id": scoring(stranger, stranger.challenge(), 1)["id"]}, 404),
        (teammate, {"episode_id": old_run["id"]}, 403),
        (viewer, {}, 403),
        (stranger, {}, 404),
    ]:
        assert hand_in(caller, challenge, **fields).status_code == status, fields
    assert ok(hand_in(owner, challenge, episode_id=old_run["id"]))["challenge_version"] == 1


def test_my_challenges_are_those_i_wrote_ran_or_submitted_to(owner, teammate):
    owner.challenge(slug="written")
    ran, handed, untouched = (teammate.challenge(slug=slug) for slug in ("ran", "handed", "untouched"))
    for right in (1, 2):
        scoring(owner, ran, right)
    scoring(teammate, untouched, 3)
    ok(hand_in(owner, handed, title="My try"))
    page = owner.page("/my-challenges")
    texts = ("written · v1", "ran · v1", "handed · v1", "My try", "66.7%", ">2</a>", "33.3%", "untouched")
    assert [text for text in texts if text not in page] == ["33.3%", "untouched"]


def test_pages_make_as_many_queries_for_many_rows_as_for_one(owner, teammate, admin):
    challenge, counts = owner.challenge(), []
    paths = ("/challenges", "/my-challenges", "/challenges/challenge/leaderboard", "/challenges/challenge/submissions")
    for number, person in enumerate((owner, teammate, admin)):
        for caller, each in ((person, challenge), (owner, owner.challenge(slug=f"c{number}"))):
            ok(hand_in(caller, each, episode_id=scoring(caller, each, 2)["id"]))
        with CaptureQueriesContext(connection) as queries:
            for path in paths:
                owner.page(path)
        counts.append(len(queries))
    assert counts[0] == counts[2]

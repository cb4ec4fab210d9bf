"""A run's label, commit, branch and pull request: stored, kept, found and compared by."""

import csv
import io
import json
import subprocess
import uuid

import pytest

from runs.access import search
from tests.support.cases import echo_cases
from tests.support.people import error_of, ok
from versalist.client.local.ci import SERVICES

COMMIT = "ab12cd34" + "0" * 32
SOURCE = {"label": "Shorter prompt", "commit": COMMIT, "branch": "fix/refunds", "pull_request": 4200, "clean": False}
NOTHING = dict.fromkeys(SOURCE) | {"label": ""}


def source_of(run):
    return {name: run[name] for name in SOURCE}


def found(person, **query):
    return [run["id"] for run in ok(person.get("/api/episodes", **query))["items"]]


def test_a_run_its_retry_and_its_new_scoring_have_their_source(runner):
    challenge, key = runner.challenge(), {"Idempotency-Key": str(uuid.uuid4())}
    cancelled = runner.start(challenge, **SOURCE)
    ok(runner.post(f"/api/episodes/{cancelled}/cancel"))
    retry = runner.execute(ok(runner.post(f"/api/episodes/{cancelled}/retry", **key))["id"])
    own = runner.report(challenge, ["a", "b", "c"], **SOURCE)
    key = {"Idempotency-Key": str(uuid.uuid4())}
    (again,) = ok(runner.post("/api/episodes/score-again", {"episode_ids": [own["id"]]}, **key))["runs"]

    assert [source_of(run) for run in (retry, own, runner.episode(again["id"]))] == [SOURCE] * 3
    assert len(found(runner, q="shorter")) == 4
    row = next(csv.DictReader(io.StringIO(runner.page(f"/api/episodes/{own['id']}/export", format="csv"))))
    assert (row["label"], row["commit"], row["branch"]) == ("Shorter prompt", COMMIT, "fix/refunds")


@pytest.mark.parametrize(
    "wrong",
    [
        {"label": "x" * 201},
        {"commit": "main"},
        {"commit": COMMIT + "\n"},
        {"branch": "two words"},
        {"pull_request": 0},
        {"pull_request": 2**31},
        {"clean": "no"},
    ],
)
def test_a_wrong_value_is_refused_by_name(owner, wrong):
    reply = owner.post("/api/v1/runs", {"challenge_id": owner.challenge()["id"], "model_id": "mine", **wrong})
    assert reply.status_code == 400 and next(iter(wrong)) in reply.json()["error"]["message"]
    assert found(owner) == []


def test_it_stays_text_and_stays_in_the_workspace(owner, teammate, stranger, signed_out):
    marked = SOURCE | {"label": "=<b>label-mark", "branch": '"><i>branch-mark'}
    challenge = owner.challenge(visibility="public")
    run, other = (owner.report(challenge, ["a", "b", "c"], visibility="public", **marked) for _ in range(2))
    pages = [f"/runs/{run['id']}", f"/compare?baseline={run['id']}&candidate={other['id']}"]
    export = f"/api/episodes/{run['id']}/export?format=csv"

    for path in (*pages, "/episodes"):
        page = teammate.page(path)
        assert "&lt;b&gt;label-mark" in page and "&lt;i&gt;branch-mark" in page and "#4200" in page
        assert "<b>label" not in page and "<i>branch" not in page
    assert ",=<b>" not in teammate.page(export)
    for reader in (stranger, signed_out):
        assert source_of(reader.episode(run["id"])) == NOTHING
        for path in (*pages, export, f"/challenges/{challenge['id']}/leaderboard"):
            assert "-mark" not in reader.page(path).replace("brand-mark", "") and "ab12cd3" not in reader.page(path)
        asked = reader.get("/api/episodes/compare", baseline=f"commit:{COMMIT}", candidate=run["id"])
        assert error_of(asked) == (404, "NO_SUCH_RUN")
    assert found(stranger, q="label") == []


@pytest.mark.parametrize("few", [2_000, 0], ids=["rare words", "common words"])
def test_filters_and_search(owner, teammate, monkeypatch, few):
    monkeypatch.setattr(search, "_FEW", few)
    challenge = owner.challenge()
    fix = owner.begin(challenge, **SOURCE)["id"]
    main = owner.begin(challenge, label="Überarbeitung 退款测试", branch="main", commit="ab12cd99", pull_request=42)[
        "id"
    ]
    owner.begin(challenge)
    owner.begin(challenge, visibility="private", **SOURCE)

    for query, expected in [
        ({"branch": "main"}, [main]),
        ({"branch": "fix"}, []),
        ({"label": "Shorter prompt"}, [fix]),
        ({"pull_request": 42}, [main]),
        ({"commit": "AB12"}, [main, fix]),
        ({"commit": COMMIT}, [fix]),
        ({"q": "refund SHORT"}, [fix]),
        ({"q": "fix/refunds"}, [fix]),
        ({"q": "refunds main"}, []),
        ({"q": "refundsx"}, []),
        ({"q": "überarbeit"}, [main]),
        ({"q": "测试"}, [main]),
        ({"q": "ab12cd3"}, [fix]),
        ({"q": "ab"}, []),
        ({"q": "#42"}, [main]),
        ({"q": "#9999999999"}, []),
        ({"q": "%"}, []),
        ({"q": "s sh sho shor short p pr pro"}, [fix]),
        ({"q": "shorter", "branch": "main"}, []),
    ]:
        assert found(teammate, **query) == expected, query
        assert [str(run["id"]) for run in teammate.get("/episodes", **query).context["runs"]] == expected, query
    assert teammate.get("/api/episodes", commit="main").status_code == 400
    assert "Give 4 or more" in teammate.page("/episodes", commit="main")

    ok(owner.patch(f"/api/episodes/{fix}", {"label": "Longer"}))
    assert (found(teammate, q="shorter"), found(teammate, q="longer refunds")) == ([], [fix])


def test_a_baseline_by_branch_commit_or_label(owner, teammate):
    challenge, answers = owner.challenge(), ["a", "b", "c"]
    older = owner.report(challenge, answers, branch="main", commit=COMMIT, label="a: b")
    latest = owner.report(challenge, answers, branch="main")
    teammate.report(challenge, answers, branch="main", visibility="private")
    teammate.report(challenge, answers, branch="main", clean=False)
    owner.report(challenge, [None, *answers[1:]], branch="main")
    owner.report(owner.challenge(slug="another"), answers, branch="main")
    owner.begin(challenge, branch="main")
    candidate = owner.report(challenge, answers, branch="main")

    for name, expected in (("branch:main", latest), ("commit:ab12cd3", older), ("label:a: b", older)):
        assert owner.compare({"id": name}, candidate)["baseline"]["id"] == expected["id"]
    assert owner.compare(older, {"id": "branch:main"})["candidate"]["id"] == candidate["id"]
    assert latest["id"] in owner.get("/compare", baseline="branch:main", candidate=candidate["id"]).url

    missing = owner.get("/api/episodes/compare", baseline="branch:gone", candidate=candidate["id"])
    assert error_of(missing) == (404, "NO_SUCH_RUN") and "on the branch “gone”" in missing.json()["error"]["message"]
    for wrong in ("branch:", "commit:xyz", "tag:v1"):
        assert owner.get("/api/episodes/compare", baseline=wrong, candidate=candidate["id"]).status_code == 400
    assert owner.get("/api/episodes/compare", baseline="branch:a", candidate="branch:b").status_code == 400


@pytest.mark.once
def test_the_command_line_sends_and_compares_by_them(account, tmp_path):
    repository = tmp_path / "repository"
    subprocess.run(["git", "init", "-q", "-b", "main", repository], check=True)
    who = ("-c", "user.name=A", "-c", "user.email=a@example.com")
    subprocess.run(["git", *who, "commit", "-q", "--allow-empty", "-m", "First"], cwd=repository, check=True)
    variables = {"GIT_DIR": str(repository / ".git"), "GIT_WORK_TREE": str(repository), **dict.fromkeys(SERVICES, "")}
    slug = account.challenge(echo_cases(2))["slug"]

    def cli(*arguments):
        return json.loads(account.cli(*arguments, "--json", **variables).stdout)

    main = cli("challenge", "run", slug, "--command", "cat")
    fix = cli(
        "challenge", "run", slug, "--command", "cat", "--label", "Mine", "--branch", "fix", "--pull-request", "#7"
    )
    compared = account.cli("compare", "--baseline", "branch:main", "--candidate", fix["id"])
    (report := tmp_path / "report.xml").write_text('<testsuite name="s"><testcase name="t"/></testsuite>')
    (imported,) = cli("import", report, "--label", "Tests", "--commit", COMMIT)["runs"]

    assert source_of(main) == NOTHING | {"commit": main["commit"], "branch": "main", "clean": True}
    assert source_of(fix) == source_of(main) | {"label": "Mine", "branch": "fix", "pull_request": 7}
    assert compared.returncode == 0 and f"baseline={main['id']}" in compared.stdout
    assert f"fix #7 {main['commit'][:7]}" in compared.stdout
    assert source_of(account.summary(imported["id"])) == NOTHING | {"label": "Tests", "commit": COMMIT}

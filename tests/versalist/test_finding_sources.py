"""What the client makes of a checkout and of a CI service's variables."""

import json
import subprocess

import pytest

from versalist.client.local.ci import SERVICES
from versalist.client.local.source import find_source
from versalist.errors import Invalid

HEAD = "1" * 40


@pytest.fixture(autouse=True)
def outside_ci(monkeypatch, tmp_path):
    for marker in SERVICES:
        monkeypatch.delenv(marker, raising=False)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.chdir(tmp_path)


def git(*arguments):
    who = ("-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false")
    return subprocess.check_output(["git", *who, *arguments], text=True, stderr=subprocess.DEVNULL).strip()


@pytest.fixture
def commit(tmp_path):
    git("init", "-b", "main")
    git("remote", "add", "origin", "https://user:token@git.example.com/agent.git")
    (tmp_path / "agent.py").write_text("")
    git("add", ".")
    git("commit", "-m", "First")
    return git("rev-parse", "HEAD")


def in_ci(monkeypatch, variables, **values):
    for pair in variables.format(head=HEAD, **values).split():
        monkeypatch.setenv(*pair.split("=", 1))


def test_no_repository_no_commit_and_no_git_are_not_errors(monkeypatch):
    assert find_source() == {}
    git("init", "-b", "main")
    assert find_source(label="first") == {"label": "first", "branch": "main"}
    monkeypatch.setenv("PATH", "")
    assert find_source() == {}


def test_only_changes_to_the_code_make_a_tree_dirty(commit, tmp_path):
    for name in (".versalist/runs/1/run.json", "deep/.versalist/a", "deep/__pycache__/a.cpython-311.pyc", "old.pyc"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("")
    assert find_source() == find_source(tmp_path / "deep") == {"commit": commit, "branch": "main", "clean": True}
    (tmp_path / "new.py").write_text("")
    assert find_source(tmp_path / "deep")["clean"] is False


def test_what_is_stated_wins_and_is_checked(commit):
    assert find_source(commit="ABCDEF1", branch="", pull_request=3) == {"commit": "abcdef1", "pull_request": 3}
    with pytest.raises(Invalid, match=r"commit.*hexadecimal"):
        find_source(commit="HEAD")


GITHUB = "GITHUB_ACTIONS=true GITHUB_SHA={sha} "
GITLAB = "GITLAB_CI=true CI_COMMIT_SHA={sha} "
MERGE_REQUEST = GITLAB + "CI_MERGE_REQUEST_IID=7 CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=fix "
BUILDKITE = "BUILDKITE=true BUILDKITE_COMMIT=HEAD BUILDKITE_BRANCH=fix "
JENKINS = "JENKINS_URL=x GIT_COMMIT={sha} "
AZURE = "TF_BUILD=True BUILD_SOURCEVERSION={sha} "


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        (GITHUB + "GITHUB_REF=refs/heads/fix/a GITHUB_HEAD_REF=", {"branch": "fix/a"}),
        (GITHUB + "GITHUB_REF=refs/tags/v1 GITHUB_HEAD_REF=", {}),
        (GITHUB + "GITHUB_REF=refs/pull/7/merge GITHUB_HEAD_REF=fix", {"branch": "fix", "pull_request": 7}),
        ("GITHUB_ACTIONS=true GITHUB_SHA={head} GITHUB_REF=refs/heads/main GITHUB_HEAD_REF=", {}),
        (GITLAB + "CI_COMMIT_BRANCH=main", {"branch": "main"}),
        (MERGE_REQUEST + "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=", {"branch": "fix", "pull_request": 7}),
        (
            MERGE_REQUEST + "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA={head} "
            "CI_MERGE_REQUEST_PROJECT_ID=1 CI_MERGE_REQUEST_SOURCE_PROJECT_ID=2",
            {"commit": HEAD, "branch": "fork:fix", "pull_request": 7},
        ),
        (
            "CIRCLECI=true CIRCLE_SHA1={sha} CIRCLE_BRANCH=fix CIRCLE_PULL_REQUEST=https://example.com/a/b/pull/7",
            {"branch": "fix", "pull_request": 7},
        ),
        (BUILDKITE + "BUILDKITE_PULL_REQUEST=false", {"branch": "fix"}),
        (BUILDKITE + "BUILDKITE_PULL_REQUEST=7", {"branch": "fix", "pull_request": 7}),
        (BUILDKITE + "BUILDKITE_PULL_REQUEST=9999999999 BUILDKITE_TAG=fix", {}),
        (JENKINS + "GIT_BRANCH=origin/fix/a", {"branch": "fix/a"}),
        (JENKINS + "BRANCH_NAME=PR-7 CHANGE_ID=7 CHANGE_BRANCH=fix", {"branch": "fix", "pull_request": 7}),
        (AZURE + "BUILD_SOURCEBRANCH=refs/heads/fix/a", {"branch": "fix/a"}),
        (
            AZURE + "BUILD_SOURCEBRANCH=refs/pull/7/merge SYSTEM_PULLREQUEST_SOURCEBRANCH=refs/heads/fix "
            "SYSTEM_PULLREQUEST_PULLREQUESTID=7 SYSTEM_PULLREQUEST_SOURCECOMMITID={head}",
            {"commit": HEAD, "branch": "fix", "pull_request": 7},
        ),
    ],
)
def test_a_service_names_its_detached_checkout(commit, monkeypatch, variables, expected):
    git("checkout", "--detach")
    in_ci(monkeypatch, variables, sha=commit)
    assert find_source() == {"commit": commit, "clean": True, **expected}


@pytest.mark.parametrize(("repository", "branch"), [("acme/agent", "fix"), ("other/agent", "fork:fix")])
def test_a_pull_request_on_github(commit, monkeypatch, tmp_path, repository, branch):
    git("checkout", "--detach")
    git("commit", "--allow-empty", "-m", "Fix")
    head = git("rev-parse", "HEAD")
    git("checkout", "--detach", "main")
    git("merge", "--no-ff", "-m", "Merge", head)
    sides = {"head": {"sha": head, "repo": {"full_name": repository}}, "base": {"repo": {"full_name": "acme/agent"}}}
    (event := tmp_path / ".git/event.json").write_text(json.dumps({"pull_request": {"number": 7, **sides}}))
    variables = GITHUB + "GITHUB_REF=refs/pull/7/merge GITHUB_HEAD_REF=fix GITHUB_EVENT_PATH={event}"
    in_ci(monkeypatch, variables, sha=git("rev-parse", "HEAD"), event=event)
    of_the_request = {"commit": head, "branch": branch, "pull_request": 7, "clean": True}

    assert find_source() == of_the_request
    git("checkout", head)
    assert find_source() == of_the_request
    git("checkout", "main")
    assert find_source() == {"commit": commit, "branch": "main", "clean": True}
    in_ci(monkeypatch, GITHUB + "GITHUB_REF=refs/heads/main GITHUB_EVENT_NAME=pull_request_target", sha=commit)
    assert find_source() == {"commit": commit, "branch": "main", "clean": True}

"""What a CI service's variables say that it is building."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from versalist.run_source import BRANCH_PATTERN, COMMIT_PATTERN, MAX_PULL_REQUEST

Variables = Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Build:
    # What the service checks out. For a pull request that may be a merge commit, which no branch holds.
    commit: str | None = None
    # The newest commit of the pull request itself.
    head: str | None = None
    branch: str | None = None
    pull_request: int | None = None


def current_build(env: Variables) -> Build:
    """A value that makes no sense is left out, since nobody typed it."""
    return next((read(env) for marker, read in SERVICES.items() if env.get(marker)), Build())


def _github(env: Variables) -> Build:
    ref, commit = env.get("GITHUB_REF", ""), env.get("GITHUB_SHA")
    if not (env.get("GITHUB_HEAD_REF") or ref.startswith("refs/pull/")):
        return _build(commit, _branch_of(ref))
    event = _github_pull_request(env.get("GITHUB_EVENT_PATH", ""))
    number = event.get("number") or _found(r"refs/pull/(\d+)/\w+", ref)
    # Under pull_request_target, GITHUB_SHA is of the base branch, and holds nothing of the pull request.
    if env.get("GITHUB_EVENT_NAME") == "pull_request_target":
        commit = event.get("head")
    branch = env.get("GITHUB_HEAD_REF") or event.get("branch")
    return _build(commit, branch, number, head=event.get("head"), is_fork=event.get("is_fork", False))


def _github_pull_request(event_path: str) -> dict[str, Any]:
    try:
        request = json.loads(Path(event_path).read_bytes())["pull_request"]
        head, base = request["head"], request.get("base", {})
        is_fork = (head.get("repo") or {}).get("full_name") != (base.get("repo") or {}).get("full_name")
        return {"number": request.get("number"), "head": head["sha"], "branch": head.get("ref"), "is_fork": is_fork}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}


def _gitlab(env: Variables) -> Build:
    commit = env.get("CI_COMMIT_SHA")
    branch = env.get("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME") or env.get("CI_COMMIT_BRANCH")
    number = env.get("CI_MERGE_REQUEST_IID") or env.get("CI_EXTERNAL_PULL_REQUEST_IID")
    is_fork = env.get("CI_MERGE_REQUEST_SOURCE_PROJECT_ID") != env.get("CI_MERGE_REQUEST_PROJECT_ID")
    return _build(commit, branch, number, head=env.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or commit, is_fork=is_fork)


def _circleci(env: Variables) -> Build:
    number = env.get("CIRCLE_PR_NUMBER") or _found(r".*/(\d+)/?", env.get("CIRCLE_PULL_REQUEST"))
    return _build(env.get("CIRCLE_SHA1"), env.get("CIRCLE_BRANCH"), number, head=env.get("CIRCLE_SHA1"))


def _buildkite(env: Variables) -> Build:
    # A tag's build has the tag as its branch.
    branch = None if env.get("BUILDKITE_TAG") == env.get("BUILDKITE_BRANCH") else env.get("BUILDKITE_BRANCH")
    return _build(env.get("BUILDKITE_COMMIT"), branch, env.get("BUILDKITE_PULL_REQUEST"))


def _jenkins(env: Variables) -> Build:
    # BRANCH_NAME is "PR-24" for a pull request, and the tag for a tag. GIT_BRANCH starts with the remote's name.
    pushed = env.get("BRANCH_NAME") or re.sub(r"^(refs/heads/|(refs/remotes/)?origin/)", "", env.get("GIT_BRANCH", ""))
    branch = env.get("CHANGE_BRANCH") or (None if env.get("TAG_NAME") else pushed)
    return _build(env.get("GIT_COMMIT"), branch, env.get("CHANGE_ID"), is_fork=bool(env.get("CHANGE_FORK")))


def _azure(env: Variables) -> Build:
    # A pull request on GitHub has a number apart from its id, and a branch with no "refs/heads/".
    number = env.get("SYSTEM_PULLREQUEST_PULLREQUESTNUMBER") or env.get("SYSTEM_PULLREQUEST_PULLREQUESTID")
    source = env.get("SYSTEM_PULLREQUEST_SOURCEBRANCH", "").removeprefix("refs/heads/")
    return _build(
        env.get("BUILD_SOURCEVERSION"),
        source or _branch_of(env.get("BUILD_SOURCEBRANCH")),
        number,
        head=env.get("SYSTEM_PULLREQUEST_SOURCECOMMITID"),
        is_fork=env.get("SYSTEM_PULLREQUEST_ISFORK", "").lower() == "true",
    )


# By the variable that says which service this is.
SERVICES: dict[str, Callable[[Variables], Build]] = {
    "GITHUB_ACTIONS": _github,
    "GITLAB_CI": _gitlab,
    "CIRCLECI": _circleci,
    "BUILDKITE": _buildkite,
    "JENKINS_URL": _jenkins,
    "TF_BUILD": _azure,
}


def _build(
    commit: object, branch: object, number: object = None, *, head: object = None, is_fork: bool = False
) -> Build:
    pull_request = int(_found(r"(\d{1,10})", number) or 0)
    return Build(
        commit=_hash(commit),
        head=_hash(head),
        # A fork's `main` must not pass for this repository's. No branch's own name has a colon.
        branch=_found(f"({BRANCH_PATTERN})", f"fork:{branch}" if branch and is_fork else branch),
        pull_request=pull_request if 0 < pull_request <= MAX_PULL_REQUEST else None,
    )


def _hash(value: object) -> str | None:
    found = _found(f"({COMMIT_PATTERN})", value)
    return found.lower() if found and found.strip("0") else None


def _branch_of(ref: str | None) -> str | None:
    return _found("refs/heads/(.+)", ref)


def _found(pattern: str, value: object) -> str | None:
    match = re.fullmatch(pattern, str(value or ""))
    return match[1] if match else None

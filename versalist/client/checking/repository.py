"""The repository that a check runs in. Unlike a run's label, a release rests on it, so git's failures are errors."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from versalist.client.local.git import CODE_PATHS
from versalist.errors import Invalid
from versalist.utils.text import quoted, storable

# A git hook sets these, and they would turn a command in one checkout to another.
GIT_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


class GitFailed(Invalid):
    code = "GIT_FAILED"


def git(folder: Path, *arguments: str | Path, stdin: str = "", variables: Mapping[str, str] | None = None) -> str:
    inherited = {name: value for name, value in os.environ.items() if name not in GIT_LOCATIONS}
    ended = subprocess.run(
        ["git", "--no-optional-locks", "-c", f"core.hooksPath={os.devnull}", "-C", folder, *arguments],
        input=os.fsencode(stdin),
        capture_output=True,
        env={**inherited, "LC_ALL": "C", **(variables or {})},
        # Ctrl-C must not cut short the removal of a worktree.
        start_new_session=True,
    )
    if ended.returncode:
        raise GitFailed(f"git {arguments[0]} failed: {storable(os.fsdecode(ended.stderr)).strip()[-1000:]}")
    return os.fsdecode(ended.stdout).removesuffix("\n")


def entries(listing: str) -> list[str]:
    """Of what git prints with `-z`."""
    return listing.split("\0")[:-1]


def _listing(paths: Collection[str]) -> str:
    return "".join(f"{path}\0" for path in paths)


class Revision(NamedTuple):
    commit: str
    tree: str


class Files(NamedTuple):
    """A checkout as it is now."""

    commit: str
    # What committing the changes would give.
    tree: str
    # By path, whether it is untracked.
    changes: dict[str, bool]


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> Self | None:
        """None too if git ignores the folder, since no commit then says anything of it."""
        if not shutil.which("git"):
            return None
        try:
            root = Path(git(folder, "rev-parse", "--show-toplevel")).resolve()
        except GitFailed as failure:
            if "not a git repository" in failure.message:
                return None
            raise
        try:
            is_ignored = folder != root and git(folder, "check-ignore", ".") and not git(folder, "ls-files")
        except GitFailed:
            is_ignored = False
        return None if is_ignored else cls(root)

    def find(self, reference: str) -> Revision | None:
        try:
            commit = git(self.root, "rev-parse", "--verify", "--quiet", "--end-of-options", reference)
            return Revision(*git(self.root, "rev-parse", f"{commit}^{{commit}}", f"{commit}^{{tree}}").split())
        except (GitFailed, TypeError):
            return None

    def require(self, reference: str) -> Revision:
        if found := self.find(reference):
            return found
        advice = self.how_to_fetch()
        if self.find(remote := f"origin/{reference}"):
            advice = f"It has {remote}: give --against {remote}."
        elif (name := reference.removeprefix("origin/")).replace("/", "_").replace("-", "_").isidentifier():
            advice += (
                f" For one branch: `git fetch origin {name}:refs/remotes/origin/{name}`, and --against origin/{name}."
            )
        raise Invalid(f"This repository has no commit {quoted(reference)}. {advice}", code="NO_SUCH_COMMIT")

    def with_tree(self, tree: str) -> Revision | None:
        """A squash merge or a rebase makes a new commit of the same files."""
        listed = git(self.root, "rev-list", "--all", "--no-commit-header", "--format=%H %T").splitlines()
        return next((Revision(*line.split()) for line in listed if line.endswith(tree)), None)

    def how_to_fetch(self) -> str:
        if git(self.root, "rev-parse", "--is-shallow-repository") == "true":
            return (
                "It is a shallow clone: run `git fetch --unshallow origin`, or give actions/checkout `fetch-depth: 0`."
            )
        return "Run `git fetch origin`."

    def branch_of(self, reference: str) -> str | None:
        name = git(self.root, "rev-parse", "--symbolic-full-name", "--verify", "--end-of-options", reference)
        branch = name.removeprefix("refs/heads/").removeprefix("refs/remotes/origin/")
        return storable(branch)[:255] if branch != name else None

    def files(self, is_own: Callable[[Path, bool], bool], untracked: Collection[str] | None = None) -> Files:
        """`is_own` is given a path, and whether it is untracked. `untracked` limits which new files count."""
        if (head := self.find("HEAD")) is None:
            raise Invalid("This repository has no commit yet. Commit the agent first.", code="NO_SUCH_COMMIT")
        listed = {line[3:]: line[0] == "?" for line in self._status()}
        changes = {
            path: is_new
            for path, is_new in listed.items()
            if not (is_new and untracked is not None and path not in untracked) and not is_own(self.root / path, is_new)
        }
        return Files(head.commit, self._tree_with(head, changes) if changes else head.tree, changes)

    def _status(self) -> list[str]:
        """With the edits that git was told to overlook, since they run too. A sparse checkout's gaps are no change."""
        tagged = [(line[0], line[2:]) for line in entries(git(self.root, "ls-files", "-v", "-z"))]
        overlooked = {
            "--no-assume-unchanged": [path for tag, path in tagged if tag.islower()],
            "--no-skip-worktree": [path for tag, path in tagged if tag in "Ss" and os.path.lexists(self.root / path)],
        }
        options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=untracked")
        with tempfile.TemporaryDirectory() as scratch:
            apart = {}
            if any(overlooked.values()):
                # With its time, by which git knows the entries that it must read again.
                index = shutil.copy2(self.root / git(self.root, "rev-parse", "--git-path", "index"), scratch)
                apart = {"GIT_INDEX_FILE": str(index)}
                for option, paths in overlooked.items():
                    git(self.root, "update-index", option, "-z", "--stdin", stdin=_listing(paths), variables=apart)
            return entries(git(self.root, "status", *options, "--", *CODE_PATHS, variables=apart))

    def _tree_with(self, head: Revision, changes: Collection[str]) -> str:
        """Leaves the index and the repository's objects as they are."""
        objects = self.root / git(self.root, "rev-parse", "--git-path", "objects")
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "info").mkdir()
            Path(scratch, "info/alternates").write_bytes(os.fsencode(objects))
            apart = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_OBJECT_DIRECTORY": scratch}
            git(self.root, "read-tree", head.tree, variables=apart)
            git(
                self.root,
                "update-index",
                "--add",
                "--remove",
                "--replace",
                "-z",
                "--stdin",
                stdin=_listing(changes),
                variables=apart,
            )
            return git(self.root, "write-tree", variables=apart)

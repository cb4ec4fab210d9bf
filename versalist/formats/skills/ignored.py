"""Which paths of a skill's folder Git would ignore. A .gitignore needs neither Git nor a repository."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from versalist.errors import Invalid

# Only a pattern that covers a whole folder matches this name in it.
_ANY_NAME = "\x01"


@dataclass(frozen=True)
class _Rule:
    """One line of `file`, which applies from `folder` down."""

    file: Path
    folder: Path
    pattern: GitIgnoreSpecPattern
    is_for_folders: bool

    def matches(self, path: Path, *, is_folder: bool) -> bool:
        found = self.pattern.match_file(path.relative_to(self.folder).as_posix())
        # The pattern's one group marks a match of a folder above the path. That folder was settled on the way down.
        return found is not None and not any(found.match.groups()) and (is_folder or not self.is_for_folders)


@dataclass(frozen=True)
class IgnoreRules:
    """The rules that apply in one folder. As in Git, the last that matches decides."""

    rules: tuple[_Rule, ...] = ()

    @classmethod
    def above(cls, root: Path) -> "IgnoreRules":
        """From the folders around `root`, up to the top of its repository.

        Rules for all of `root`, such as `.claude/**`, are passed over: whoever pushes it means to send it.
        """
        rules: list[_Rule] = []
        folder = root
        while not (folder / ".git").exists() and folder != folder.parent:
            folder = folder.parent
            rules[:0] = _read(folder / ".gitignore", folder)
        rules[:0] = [rule for file in _personal_lists(folder) for rule in _read(file, folder)]
        return cls(tuple(rule for rule in rules if not rule.matches(root / _ANY_NAME, is_folder=False)))

    def entering(self, folder: Path) -> "IgnoreRules":
        return IgnoreRules((*self.rules, *_read(folder / ".gitignore", folder)))

    def file_naming(self, path: Path, *, is_folder: bool) -> str | None:
        """The list that leaves out a path, whose own folder is not ignored."""
        last = next((rule for rule in reversed(self.rules) if rule.matches(path, is_folder=is_folder)), None)
        if last is None or not last.pattern.include:
            return None
        return last.file.name if last.file.parent == last.folder else str(last.file)


def _personal_lists(top: Path) -> list[Path]:
    """The user's own list and the clone's, which is where people name the secrets that only they have."""
    if not (top / ".git").exists() or not (git := shutil.which("git")):
        return []
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")
    questions = (
        ("config", "--path", "--default", usual, "core.excludesFile"),
        ("rev-parse", "--git-path", "info/exclude"),
    )
    answers = (subprocess.run([git, *each], cwd=top, capture_output=True, check=False).stdout for each in questions)
    return [top / os.fsdecode(answer.rstrip(b"\n")) for answer in answers]


def _read(file: Path, folder: Path) -> list[_Rule]:
    lines = file.read_text("utf-8-sig", "surrogateescape").splitlines() if file.is_file() else []
    rules = []
    for number, line in enumerate(lines, 1):
        is_for_folders = line.rstrip().endswith("/")
        try:
            pattern = GitIgnoreSpecPattern(line.rstrip().removesuffix("/") if is_for_folders else line)
        except ValueError:
            raise Invalid(
                f"Line {number} of {file} is not a valid pattern, so it may not hide what it should."
            ) from None
        rules.append(_Rule(file, folder, pattern, is_for_folders))
    return rules

"""Which paths of a skill's folder a .gitignore names. It needs neither Git nor a repository."""

from dataclasses import dataclass
from pathlib import Path

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from versalist.errors import Invalid

# Only a pattern that covers a whole folder matches this name in it.
_ANY_NAME = "\x01"


@dataclass(frozen=True)
class _Rule:
    """One line of the .gitignore in `folder`."""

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
            rules[:0] = [rule for rule in _read(folder) if not rule.matches(root / _ANY_NAME, is_folder=False)]
        return cls(tuple(rules))

    def entering(self, folder: Path) -> "IgnoreRules":
        return IgnoreRules((*self.rules, *_read(folder)))

    def names(self, path: Path, *, is_folder: bool) -> bool:
        """For a path whose own folder is not ignored."""
        last = next((rule for rule in reversed(self.rules) if rule.matches(path, is_folder=is_folder)), None)
        return last is not None and bool(last.pattern.include)


def _read(folder: Path) -> list[_Rule]:
    file = folder / ".gitignore"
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
        rules.append(_Rule(folder, pattern, is_for_folders))
    return rules

"""A skill's files: which names and sizes are allowed, and the hash that covers them. Server and CLI both check."""

import base64
import hashlib
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from versalist import limits
from versalist.errors import Invalid, TooLarge
from versalist.utils.text import quoted

INSTRUCTIONS = "SKILL.md"
PATH_BYTES = 240
PATH_DEPTH = 10

CACHES = {"__pycache__", "node_modules"}
# What Windows forbids, takes for a device, or reads as the short name of another file.
_NOT_PORTABLE = re.compile(r'[\\:*?"<>|]|[. ]$|^[^.]{1,6}~\d+(\.|$)|^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)', re.I)


class Fingerprint(NamedTuple):
    sha256: str
    executable: bool


@dataclass(frozen=True)
class BundleFile:
    path: str
    data: bytes
    executable: bool = False

    @classmethod
    def from_json(cls, sent: Mapping[str, Any]) -> "BundleFile":
        try:
            return cls(sent["path"], base64.b64decode(sent["content_base64"], validate=True), sent["executable"])
        except ValueError:
            raise Invalid(f"The content_base64 of {quoted(sent['path'])} is not base64.") from None

    def to_json(self) -> dict[str, Any]:
        encoded = base64.b64encode(self.data).decode()
        return {"path": self.path, "content_base64": encoded, "executable": self.executable}

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(hashlib.sha256(self.data).hexdigest(), self.executable)


def fingerprints(files: Iterable[BundleFile]) -> dict[str, Fingerprint]:
    return {file.path: file.fingerprint for file in files}


def with_instructions(content: str, files: Iterable[BundleFile]) -> list[BundleFile]:
    return [*files, BundleFile(INSTRUCTIONS, content.encode())]


def bundle_hash(content: str, files: Mapping[str, Fingerprint]) -> str:
    text_hash = hashlib.sha256(content.encode()).hexdigest()
    if not files:
        return text_hash
    listed = sorted({**files, INSTRUCTIONS: Fingerprint(text_hash, False)}.items())
    lines = "".join(f"{each.sha256} {'755' if each.executable else '644'} {path}\n" for path, each in listed)
    # No UTF-8 text starts with this byte, so a skill without files cannot share a bundle's hash.
    return hashlib.sha256(b"\xff" + lines.encode()).hexdigest()


def text_of(data: bytes) -> str | None:
    """None for a binary file."""
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def folded(path: str) -> str:
    """Normalizes a path so that names which collide on macOS or Windows compare equal."""
    return unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", path).upper().casefold())


def check_files(files: Sequence[BundleFile]) -> None:
    """`files` excludes SKILL.md."""
    check_sizes([(file.path, len(file.data)) for file in files])
    check_paths([INSTRUCTIONS, *(file.path for file in files)])


def check_sizes(sizes: Sequence[tuple[str, int]]) -> None:
    if len(sizes) > limits.SKILL_FILES:
        raise TooLarge(f"A skill can have {limits.SKILL_FILES} files beside {INSTRUCTIONS}, and this has more.")
    for path, size in sizes:
        if size > limits.SKILL_FILE_BYTES:
            raise TooLarge(f"{quoted(path)} is larger than {limits.SKILL_FILE_BYTES // limits.MB} MB.")
    if sum(size for _, size in sizes) > limits.SKILL_BUNDLE_BYTES:
        raise TooLarge(f"The skill's files add up to more than {limits.SKILL_BUNDLE_BYTES // limits.MB} MB.")


def check_paths(paths: Iterable[str]) -> None:
    taken: dict[str, tuple[str, bool]] = {}
    for path in paths:
        if problem := _problem_with(path):
            raise Invalid(f"The path {quoted(path)} {problem}.")
        parts = path.split("/")
        for depth in range(1, len(parts) + 1):
            name, is_file = "/".join(parts[:depth]), depth == len(parts)
            earlier = taken.get(folded(name))
            if earlier and (is_file or earlier != (name, False)):
                raise Invalid(
                    f"{quoted(path)} collides with {quoted(earlier[0])}. Names must differ by more than case."
                )
            taken[folded(name)] = (name, is_file)


def _problem_with(path: str) -> str | None:
    parts = path.split("/")
    if not path.isprintable():
        return "has a character that cannot be printed"
    if len(path.encode()) > PATH_BYTES or len(parts) > PATH_DEPTH:
        return f"is longer than {PATH_BYTES} bytes or deeper than {PATH_DEPTH} levels"
    if {"", ".", ".."}.intersection(parts):
        return "must be relative and stay inside the skill's folder"
    if any(part.startswith(".") for part in parts):
        return "names a dot-file, and a skill holds none"
    if CACHES.intersection(parts[:-1]):
        return "lies in a cache folder, and a skill holds none"
    if any(_NOT_PORTABLE.search(part) for part in parts):
        return "would not work on every system"
    return None

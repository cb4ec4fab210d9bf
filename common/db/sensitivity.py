"""What each stored field may hold. Every app lists all its fields in `sensitivity.py`, and tests check that."""

from enum import StrEnum


class Level(StrEnum):
    # Ids, times, counts, scores, hashes, settings and short labels.
    METADATA = "metadata"
    # Names and addresses of people.
    PERSONAL = "personal"
    # What someone wrote for the workspace to read: briefs, rubrics, skills and notes.
    AUTHORED = "authored"
    # A case's text, which may be private.
    CASE = "case"
    # A public case's output, for the run's owner, and its workspace if they share it.
    OUTPUT = "output"
    # Keys, and what is stored only as a hash or as ciphertext.
    SECRET = "secret"


def declare(**names_by_level: str) -> dict[str, Level]:
    return {name: Level(level) for level, names in names_by_level.items() for name in names.split()}

"""An index of the words of runs' labels and branches, and of their commits, that works alike on both databases."""

import re
from collections.abc import Iterator

from django.db import models

KEY_BYTES = 7
# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")


class RunWord(models.Model):
    run = models.ForeignKey("Run", models.CASCADE, related_name="words", db_index=False)
    workspace_id = models.UUIDField()
    # A word's first bytes as a number, so that the words with one beginning are a range under any collation.
    key = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="one_row_per_word")]
        indexes = [models.Index(fields=["workspace_id", "key", "run"], name="runs_by_word")]


def words_in(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def key_range(beginning: str) -> tuple[int, int]:
    """The lowest and highest key of a word that begins so."""
    start = beginning.encode()[:KEY_BYTES]
    return int.from_bytes(start.ljust(KEY_BYTES, b"\0")), int.from_bytes(start.ljust(KEY_BYTES, b"\xff"))


def commit_word(commit: str) -> str:
    """Marked, or a short word would find every commit that happens to begin with it."""
    return f"@{commit}"


def keys_of(label: str, branch: str | None, commit: str | None, pull_request: int | None) -> Iterator[int]:
    words = [*words_in(f"{label} {branch or ''} {pull_request or ''}"), *([commit_word(commit)] if commit else [])]
    yield from {key_range(word)[0] for word in words}

"""A base model that is not stopped goes on to ask, and answer, a question of its own."""

import re
from itertools import islice

_LABELLED_LINE = re.compile(
    r"\n(?P<label>[^\W\d]{1,20}(?: [^\W\d]{1,20})?)(?: ?\d{1,3})?:(?=\s{0,4}(?P<text>.{0,500}))"
)
_QUESTION_LABELS = frozenset({"Question", "Q", "Problem", "Human", "User"})
_FINAL_ANSWER = re.compile(r"(?i)\bfinal answer")
_PREAMBLE = re.compile(r"(?is)(?:sure|certainly|of course|okay|let's|let me|here)\b(?:(?!answer)\D){0,200}")
_KEY_WORD = re.compile(r"\d+|\w{4,}")
_MAX_LINES = 1_000


def without_run_on(reply: str, question: str) -> str:
    """The reply up to its next question. One that restates the case's question, or leads up to the answer, stays."""
    reply = reply.lstrip()
    if "\n" not in reply:
        return reply
    labels = _QUESTION_LABELS | _opening_label(question)
    asked = [line for line in islice(_LABELLED_LINE.finditer(reply), _MAX_LINES) if line["label"] in labels]
    if not asked:
        return reply
    # The prompt's earlier questions are its examples.
    own_start = max((line.start() for line in _LABELLED_LINE.finditer(question) if line["label"] in labels), default=0)
    own_words = _key_words(question[own_start:])
    other = next((line for line in asked if not set() < _key_words(line["text"]) <= own_words), None)
    if other is None:
        return reply
    before = reply[: other.start()].rstrip()
    answers_later = _FINAL_ANSWER.search(reply) and not _FINAL_ANSWER.search(before)
    return reply if answers_later or before.endswith(":") or _PREAMBLE.fullmatch(before) else before


def _opening_label(question: str) -> set[str]:
    """A prompt that ends "Review: … Sentiment:" is continued with another "Review:"."""
    last_example = question.rstrip().rpartition("\n\n")[2]
    opening = last_example.endswith(":") and "\n" in last_example and _LABELLED_LINE.match(f"\n{last_example}")
    return {opening["label"]} if opening else set()


def _key_words(text: str) -> set[str]:
    return set(_KEY_WORD.findall(text.casefold()))

"""Phrases by which a reply marks its final answer, or turns one down. They are English, but for the word "answer"."""

import re

# Emphasis, quotation marks, brackets and LaTeX's delimiters, which may stand between a cue and what it points at.
MARKUP = r"""[ \t*_`"'$()\[\]{}\\]{0,12}"""
ANSWER = r"(?:\b(?:answer|r[eé]ponse|respuesta|resposta|risposta|antwort|antwoord|ответ)\b|答案|答え|正解|정답)"
CORRECTION = (
    r"\b(?:wait|actually|correction|i mean|sorry|scratch that|on (?:a )?second (?:thoughts?|look)|on reflection)\b"
)
_DENIAL_BEFORE = re.compile(
    r"(?i)(?:(?:\bnot|n't|\bcannot|\bnever|\bno longer|\bhardly)"
    r"(?: (?:be|seem|look|at all|quite|very|in|as|considered|really|actually|entirely|completely|exactly"
    r"|choose|pick|say|(?:think|know if|know whether) (?:it's|it is|the answer is)|call (?:it|this))\b){0,3}"
    r"|\b(?:neither|nor|rather than|instead of|unlike|as opposed to|anything but|far from"
    r"|rul(?:e|es|ed|ing) out|eliminate)"
    rf"|\bnon-|不是|(?<!\S)~~(?! )){MARKUP}(?:(?-i:[A-Z])\w* or )?(?:(?:an?|the|options?|choices?) {MARKUP})?\Z"
)
_DENIAL_AFTER = re.compile(
    rf"(?i){MARKUP}(?:is|are|was|would be|seems)(?: (?:also|both|all|clearly|therefore))?"
    rf" {MARKUP}(?:wrong|incorrect)\b(?!-)"
    rf"|{MARKUP}(?:is|are|was)(?: not|n't) (?:correct|right|it\b|the (?:\w+ )?answer)"
    rf"|{MARKUP}\? no[,.]"
)
SENTENCE_END = re.compile(r"[.!?]\s|\n")
_CUE_LENGTH = 60
_FEW_WORDS = 7


def ends_before(cue: re.Pattern[str], text: str, position: int) -> re.Match[str] | None:
    """For a pattern that ends at the end of its text. Only the few words before `position` are read."""
    return cue.search(text, max(0, position - _CUE_LENGTH), position)


def is_denied(text: str, start: int, end: int) -> bool:
    """As in "not X" and "X is wrong"."""
    return bool(ends_before(_DENIAL_BEFORE, text, start) or _DENIAL_AFTER.match(text, end))


def without_echo(reply: str, question: str) -> str:
    """An input of a few words may be its own answer, as a name is in a task of extraction."""
    is_a_question = "?" in question or len(question.split(maxsplit=_FEW_WORDS)) > _FEW_WORDS
    return reply.replace(question.strip(), " ") if is_a_question else reply

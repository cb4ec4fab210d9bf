"""The names that people and well-known data sets give their columns."""

import re

# Each role's usual names. One in an earlier group wins; two in the same group are ambiguous.
INPUT = [
    ["input", "messages"],
    ["question", "prompt", "query", "problem", "instruction", "question_stem", "ctx"],
    ["text", "message", "body", "utterance", "sentence", "goal"],
]
EXPECTED = [
    ["expected", "expected_output", "expected_answer"],
    ["answer", "answers", "target", "ideal", "reference", "ground_truth", "gold", "answerkey", "final_answer"],
    ["test_list"],
    ["label", "output"],
    ["test", "tests"],
    ["response", "completion", "reply", "solution"],
    ["category", "intent", "class", "sentiment"],
]
KEY = [["key"], ["case_id", "task_id"], ["id"]]
TAGS = [["tags"], ["tag"], ["__metadata:tags[]", "__metadata:tags"]]
CHOICES = ("choices", "options", "endings", "answer_choices", "target_scores")
# These columns are added to a guessed input column, ahead of it.
CONTEXT = ("instruction", "context", "passage")
# And these to a message's body.
HEADINGS = ("subject", "title")
# These hold more answers that count.
ALIASES = ("aliases", "answer_aliases", "alternatives", "alternative_answers", "other_answers", "also_accept")
QUESTION_PARTS = {
    *(name for group in INPUT for name in group),
    *("contexts", "passages", "paragraph", "document", "documents", "article", "story", "background", "scenario"),
    *("premise", "hypothesis", "schema", "table", "system", "system_prompt", "instructions", "history", "snippet"),
}
KNOWN = frozenset(
    {name for role in (INPUT, EXPECTED, KEY, TAGS) for group in role for name in group}
    | {"__expected", "__expected1", "private", "is_private", "hidden", "holdout", "critical", "choices", "context"}
)

_INPUT_WORDS = {"input", "question", "q", "prompt", "query", "message", "utterance", "request"}
_NOT_INPUT_WORDS = {"system", "assistant", "agent", "bot", "error", "category", "label", "count", "length", "tokens"}
_ANSWER_WORDS = {"expected", "answer", "answers", "correct", "gold", "golden", "reference", "target", "ideal", "truth"}
_OTHER_ANSWER_WORDS = {"incorrect", "wrong", "bad", "model", "actual", "predicted", "is", "start", "length", "format"}
_REMARK_WORDS = {
    *("id", "idx", "no", "number", "row", "unnamed", "url", "link", "source", "type", "date", "time", "created"),
    *("updated", "author", "owner", "status", "split", "level", "difficulty", "topic", "language", "version"),
    *("note", "notes", "comment", "comments", "remarks", "metadata", "explanation", "rationale", "reasoning", "why"),
}


def words_of(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name))


def is_remark(name: str) -> bool:
    """Whether a column says something about a case, and is no part of it."""
    words = words_of(name)
    return not words or bool(words & _REMARK_WORDS)


def suggests_input(name: str) -> bool:
    """Whether a name such as "Customer message" or "question_text" is that of a question."""
    return bool(words_of(name) & _INPUT_WORDS) and not words_of(name) & _NOT_INPUT_WORDS and not is_remark(name)


def suggests_answer(name: str) -> bool:
    """Whether a name such as "Best Answer" or "expected_label" is that of a right answer."""
    words = words_of(name)
    return bool(words & _ANSWER_WORDS) and not words & _OTHER_ANSWER_WORDS and not is_remark(name)

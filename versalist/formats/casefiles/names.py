"""The names that people and well-known data sets give their columns."""

import re

# Each role's usual names. One in an earlier group wins; two in the same group are ambiguous.
INPUT = [
    ["input", "inputs", "messages", "conversations"],
    ["question", "prompt", "query", "problem", "instruction", "question_stem", "ctx"],
    ["text", "message", "body", "utterance", "sentence", "goal"],
]
EXPECTED = [
    ["expected", "expected_output", "expectedoutput", "expected_answer"],
    [
        *("answer", "answers", "target", "targets", "ideal", "reference", "ground_truth", "groundtruth", "gold"),
        *("answerkey", "final_answer", "final_decision"),
    ],
    ["test_list"],
    ["label", "output", "outputs"],
    ["test", "tests"],
    ["response", "completion", "reply", "solution"],
    ["category", "intent", "class", "sentiment"],
]
# The groups above that have rules of their own.
SURE_ANSWERS, USUAL_ANSWERS, TEST_LISTS, LABELS, *_, TOPICS = EXPECTED
KEY = [["key"], ["case_id", "task_id"], ["id"]]
TAGS = [["tags"], ["tag"], ["__metadata:tags[]", "__metadata:tags"]]
# These also say which option is right.
SCORED_CHOICES = ("target_scores", "mc1_targets")
CHOICES = ("choices", "options", "endings", "answer_choices", *SCORED_CHOICES)
# These columns are added to a guessed input column, ahead of it.
CONTEXT = ("instruction", "context", "passage")
# And these to a message's body.
HEADINGS = ("subject", "title")
# These hold more answers that count.
ALIASES = (
    *("aliases", "answer_aliases", "alternatives", "alternative_answer", "alternative_answers"),
    *("alternate_answer", "alternate_answers", "other_answers", "also_accept"),
)
INPUT_NAMES = frozenset(name for group in INPUT for name in group)
_SOURCE_WORDS = {"context", "contexts", "passage", "passages", "paragraph", "document", "documents", "article"}
_QUESTION_PARTS = {
    *INPUT_NAMES,
    *("story", "background", "scenario"),
    *("premise", "hypothesis", "schema", "table", "system", "system_prompt", "instructions", "history", "snippet"),
}
KNOWN = frozenset(
    {name for role in (INPUT, EXPECTED, KEY, TAGS) for group in role for name in group}
    | {"__expected", "__expected1", "private", "is_private", "hidden", "holdout", "critical", "choices", "context"}
    | {"expected_calls", "expected_tool_calls", "expected_tools", "forbidden_calls", "forbidden_tools", "tool_results"}
)

_INPUT_WORDS = {"input", "question", "q", "prompt", "query", "message", "utterance", "request", "userinput"}
_NOT_INPUT_WORDS = {"system", "assistant", "agent", "bot", "error", "category", "label", "count", "length", "tokens"}
_ANSWER_WORDS = {"expected", "answer", "answers", "correct", "gold", "golden", "reference", "target", "ideal", "truth"}
_CLAIMING_WORDS = {"expected", "correct", "gold", "golden", "ideal", "truth"}
_OTHER_ANSWER_WORDS = {"incorrect", "wrong", "bad", "model", "actual", "predicted", "is", "start", "length", "format"}
# "Status" is a remark, and "Expected status" an answer.
_PROPERTY_WORDS = {
    "number",
    "type",
    "date",
    "time",
    "author",
    "owner",
    "status",
    "level",
    "topic",
    "language",
    "version",
}
_REMARK_WORDS = {
    *("id", "idx", "no", "row", "unnamed", "url", "link", "source", "created", "updated", "split", "difficulty"),
    *("note", "notes", "comment", "comments", "remarks", "metadata", "explanation", "rationale", "reasoning", "why"),
}
# Words that head a column far more often than they fill one.
_HEADING_WORDS = {
    *("country", "capital", "city", "name", "word", "term", "phrase", "definition", "meaning", "translation"),
    *("english", "ticket", "team", "department", "email", "review", "summary", "description", "task", "result"),
    *("front", "back", "riddle", "clue", "symbol", "year", "sql", "command", "original", "corrected"),
    *("frage", "antwort", "pregunta", "respuesta", "pergunta", "resposta", "domanda", "risposta", "vraag", "antwoord"),
    *("вопрос", "ответ", "问题", "答案", "質問", "回答", "질문", "답변"),
}


def words_of(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name))


def is_remark(name: str) -> bool:
    """Whether a column says something about a case, and is no part of it."""
    words = words_of(name)
    return not words or bool(words & _REMARK_WORDS or (words & _PROPERTY_WORDS and not words & _CLAIMING_WORDS))


def is_heading(name: str) -> bool:
    return name in KNOWN or name in _HEADING_WORDS


def is_question_part(name: str) -> bool:
    return name in _QUESTION_PARTS or name.rpartition("_")[2] in _SOURCE_WORDS


def suggests_input(name: str) -> bool:
    """Whether a name such as "Customer message" or "question_text" is that of a question."""
    return bool(words_of(name) & _INPUT_WORDS) and not words_of(name) & _NOT_INPUT_WORDS and not is_remark(name)


def suggests_answer(name: str) -> bool:
    """Whether a name such as "Best Answer" or "expected_label" is that of a right answer."""
    words = words_of(name)
    return bool(words & _ANSWER_WORDS) and not words & _OTHER_ANSWER_WORDS and not is_remark(name)


def claims_answer(name: str) -> bool:
    """Whether a name such as "Correct answer" says that it is the right one. A bare "Correct?" is a mark."""
    words = words_of(name)
    return suggests_answer(name) and bool(words & _CLAIMING_WORDS) and name != "correct" and "index" not in words

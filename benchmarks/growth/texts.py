"""What is done to one text, or to one list of scores."""

import json
import random
from collections import Counter
from contextlib import suppress
from fractions import Fraction
from functools import partial

from benchmarks.growth.shapes import shape
from common.web.diffs import folded, line_diff, word_diff
from common.web.template_tags import markdown
from tests.support.cases import WORDS
from tests.support.scoring import call, scored_calls
from versalist.redaction.payloads import redact
from versalist.sandbox.programs import program_in
from versalist.scoring.dimensions import DimensionSpec
from versalist.scoring.judge import NoVerdict, read_verdict
from versalist.scoring.protocol import Case
from versalist.scoring.rubric import apply_rules
from versalist.stats.paired import difference_interval, sign_flip_test

SCORERS = [
    {"kind": "exact", "ignore_case": True},
    {"kind": "contains", "field": "a.b"},
    {"kind": "regex", "extract": r"answer: (\w+)"},
    {"kind": "numeric"},
    {"kind": "answer"},
    {"kind": "choice", "labels": ["1", "a b", "yes"]},
    {"kind": "json_equal"},
    {"kind": "json_schema", "schema": {"type": "array"}},
]
# Each opens something that it never closes, or is one unbroken run of what some pattern looks for.
REPEATED = [
    *'1 a{[(<*_`"\\\n#>-.@=:/,',
    *("1,", "1.", "1 ", "a.", "a@", "a=", '{"', '{"a":', '{"a":1}', "####", "#### 1", "\\frac{1", "\\boxed{", "a: b;"),
    *(
        "```\n",
        "```python\ndef f():\n",
        "def f(",
        "import a\n",
        " \n",
        "password=",
        'token: "',
        "Bearer ",
        "sk-",
        "://",
    ),
    *(
        "eyJ",
        "-----BEGIN PRIVATE KEY-----\n",
        "--password ",
        "[a](",
        "[a]: b\n",
        "*a ",
        "a*",
        "- ",
        "|a",
        "&a",
        "![",
        "~~a",
    ),
]


def prose(size):
    return " ".join(
        random.Random(0).choices([*WORDS, "12.5", "a@example.com", "password=x9Tq-22Lm", "\n"], k=size // 7)
    )


def score(text):
    return apply_rules(RUBRIC, text, Case("", "1"))


def judge(text):
    with suppress(NoVerdict):
        read_verdict(text, answer=text[1:], scale="numeric", max_score=1)


RUBRIC = [DimensionSpec(id=f"d{number}", scorer=scorer) for number, scorer in enumerate(SCORERS)]
# With the usual number of characters.
OPERATIONS = {
    "scorers": (score, 10_000),
    "judge's reply": (judge, 10_000),
    "code in a reply": (partial(program_in, case_input='def f():\n    """Add."""\n'), 3_500),
    "redaction": (redact, 5_000),
    "Markdown": (markdown, 1_000),
}


def _on_prose(operation, _, size):
    return partial(operation, prose(10 * size))


def _on_repeats(operation, _, size):
    texts = [f"x{unit * (size // len(unit))}x" for unit in REPEATED]
    return lambda: [len(str(operation(text))) for text in texts]


for _name, (_operation, _size) in OPERATIONS.items():
    shape(f"{_name}: prose", _size)(partial(_on_prose, _operation))
    shape(f"{_name}: {len(REPEATED)} repetitive texts", _size)(partial(_on_repeats, _operation))


@shape("scorers: a long JSON answer", 5_000)
def json_answer(_, size):
    return partial(score, json.dumps({"a": [{"b": number} for number in range(size)]}))


CALLED = {
    "in reverse": lambda n, size: {"id": {"n": size - 1 - n}},
    "all wrong": lambda n, size: {"id": {"n": n, "other": 1}},
}
for _name, _made in CALLED.items():

    @shape(f"scorers: many tool calls, {_name}", 100)
    def tool_calls(_, size, made=_made):
        expected = [{"name": "f", "arguments": {"id": {"n": {"one_of": [n, n + 1]}}}} for n in range(size)]
        return partial(scored_calls, [call("f", made(n, size)) for n in range(size)], expected)


@shape("redaction: many keys with one mask", 500)
def masked_keys(_, size):
    return partial(redact, {f"a{number}@example.com": number for number in range(size)})


@shape("Markdown: a wide table of short rows", 200)
def table(_, size):
    return partial(markdown, "|a" * size + "\n" + "|-" * size + "\n" + "a\n" * size)


@shape("Markdown: many such tables", 6)
def tables(_, size):
    return partial(markdown, ("|a" * 250 + "\n" + "|-" * 250 + "\n" + "a\n" * 250 + "\n") * size)


@shape("Markdown: a long link, often cited", 500)
def links(_, size):
    return partial(markdown, f"[a]: http://example.com/{'a' * 10 * size}\n\n" + "[a] " * size)


DIFFERENCES = {
    "scattered changes": lambda size: ([str(n) for n in range(size)], [str(n if n % 20 else -n) for n in range(size)]),
    "every other one changed": lambda size: ([str(n) for n in range(size)], [str(n % 2 * n) for n in range(size)]),
    "reversed": lambda size: ([str(n) for n in range(size)], [str(size - n) for n in range(size)]),
    "repetitive": lambda size: (["a", "b"] * (size // 2), ["a", "c"] * (size // 2)),
}
for _name, _sides in DIFFERENCES.items():

    @shape(f"diffs: {_name}", 500)
    def diffs(_, size, sides=_sides):
        lines, words = ["\n".join(side) for side in sides(size)], [" ".join(side) for side in sides(size // 2)]
        return lambda: (folded(line_diff(*lines)), word_diff(*words))


for _name, _steps in {"wins and losses": 1, "tenths": 10, "all different": 10**9}.items():

    @shape(f"comparison statistics: {_name}", 5_000)
    def statistics(_, size, steps=_steps):
        chance = random.Random(0)
        differences = Counter(Fraction(chance.randint(-steps, steps), steps) for _ in range(size))
        return lambda: difference_interval(differences, sign_flip_test(differences))

"""A verdict for a pull request. Its limits keep it under the 65,536 characters of a comment on GitHub."""

import re
from urllib.parse import quote

from versalist.client.reports.verdict import MARK, Cases, Verdict, one_line

_KEYS, _KEY_LENGTH = 30, 100
_SENTENCE_LENGTH, _CELL_LENGTH = 1000, 200
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$]|^[-+#=]")
# GitHub finds mentions, references and addresses after it has undone any escapes.
_LINKED = re.compile(r"(?<=[@#])(?=\w)|(?<=:)(?=//)|(?<=www)(?=\.)|(?<=GH)(?=-\d)", re.IGNORECASE)
_WORD_JOINER = "\u2060"


def markdown_of(verdict: Verdict) -> str:
    parts = [f"{MARK}\n### {verdict.result}: {_text(verdict.subject, _CELL_LENGTH)}", _text(verdict.sentence)]
    parts += [_text(note) for note in verdict.notes]
    parts.append("\n".join(map(_cases, verdict.cases)))
    if verdict.gates:
        rows = ["| Gate | State | Value | Limit |", "|---|---|---|---|"]
        for gate in verdict.gates:
            label, state, value, limit = (
                _text(gate[name], _CELL_LENGTH) for name in ("label", "state", "value", "limit")
            )
            rows.append(f"| {label} | {f'**{state}**' if state == 'failed' else state} | {value} | {limit} |")
        parts.append("\n".join(rows))
    if verdict.url:
        parts.append(f"[Open in Versalist]({quote(verdict.url, safe=':/%[]')})")
    return "\n\n".join(filter(None, parts)) + "\n"


def _cases(cases: Cases) -> str:
    shown = [*map(_code, cases.keys[:_KEYS]), *cases.unnamed(_KEYS)]
    return f"- **{cases.label} ({cases.total:,}):** {', '.join(shown)}"


def _text(text: str, length: int = _SENTENCE_LENGTH) -> str:
    return _MARKUP.sub(r"\\\g<0>", _LINKED.sub(_WORD_JOINER, one_line(text, length)))


def _code(key: str) -> str:
    """Nothing in a code span is markup, a mention or a link."""
    key = one_line(key, _KEY_LENGTH) or " "
    lengths = {len(run) for run in re.findall("`+", key)}
    fence = "`" * next(length for length in range(1, len(lengths) + 2) if length not in lengths)
    return f"{fence} {key} {fence}" if lengths else f"`{key}`"

"""Tells a real secret from a placeholder, a word or a piece of code."""

from versalist.redaction.spans import compiled

# Only a value's start is examined, which bounds the work per value.
SAMPLE_LENGTH = 128

_PLACEHOLDER = (
    r"\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|[a-z]+(?:[A-Z][a-z]+)+|\d|env:\w+)$|[$#]\{|\$\(|\{\{|\{[\w .\[\]'()]*\}|<[^<>]*>$"
    r"|%(?:s$|\(\w+\)s|\w+%$)|\[[A-Z_]+\]|[\W_]*$|(?i:x+$|(?:\w+[-_])?(?:x{4,}|\.{3}|\*{3,})$|your[-_ ]"
    r"|(?:none|null|nil|undefined|true|false|redacted|string|bearer|basic)$)"
)
_WORDS = r"_*+(?>[A-Z]?[a-z]{2,}+\d{0,3}+_*+|[A-Z]{2,}+(?![a-z])\d{0,3}+(?:_++|$)|[A-Z]{2,5}(?=[A-Z][a-z]{2}))+"
_PATH = r"(?:~|\.{1,2})?/[a-z.][\w.-]*+/[\w./-]*+$|(?:~|\.{1,2})/|[a-z]+://|[A-Z]:\\"


def is_placeholder(value: str) -> bool:
    return bool(compiled(_PLACEHOLDER).match(value[:SAMPLE_LENGTH]))


def is_path(value: str) -> bool:
    return bool(compiled(_PATH).match(value[:SAMPLE_LENGTH]))


def looks_generated(value: str) -> bool:
    """Whether it has a long run that reads as random characters rather than as words."""
    for run in compiled(r"[A-Za-z0-9]{8,}").findall(value[:SAMPLE_LENGTH]):
        if not run.isdigit() and not compiled(_WORDS).fullmatch(run):
            return True
    return False


def looks_like_password(value: str) -> bool:
    """Whether it mixes letters with digits or symbols, as passwords do and words do not."""
    return len(value) >= 6 and bool(compiled("[A-Za-z]").search(value) and compiled(r"[\d!@#$%^&*+]").search(value))

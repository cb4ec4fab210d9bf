"""Masks credentials in another tool's settings, such as a provider's URL or command.

Stricter than `credentials`: it removes a URL's whole query, and masks a named secret even if it is a plain word.
"""

import re

from versalist.redaction.named_secrets import is_secret
from versalist.redaction.secret_names import secrecy_of

_MASK = "[masked]"
_SECRET_NAME = r"(?:api[_-]?key|access[_-]?key|token|secret|password|authorization)"
_SUSPECT = re.compile(rf"://|bearer|sk-|{_SECRET_NAME}")
_CREDENTIALS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"://[^\s/]{1,2000}@", "://"),
        (r"(://[^\s?#]{1,2000})[?#][^\s\"']*", r"\1"),
        (r"\b(Bearer(?:\s|%20)+)[^\s\"']+", rf"\1{_MASK}"),
        (
            rf"((?:{_SECRET_NAME}[\"']?\s?[=:]|--[\w-]{{0,40}}{_SECRET_NAME}\s)\s?[\"']?)(?:Basic |Bearer )?[^\s\"']+",
            rf"\1{_MASK}",
        ),
        (r"\bsk-[\w-]{16,}", _MASK),
    )
]


def mask_configuration(text: str) -> str:
    if _SUSPECT.search(text.lower()):
        for pattern, replacement in _CREDENTIALS:
            text = pattern.sub(replacement, text)
    return text


def mask_variable(name: str, value: str) -> str:
    secrecy = secrecy_of(name)
    return _MASK if secrecy and is_secret(value, secrecy) else value

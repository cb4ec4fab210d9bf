"""Finds credentials by their position in a URL, a header, a command or a sentence."""

import base64
import binascii
from collections.abc import Iterator

from versalist.redaction.spans import Span, compiled, lowered
from versalist.redaction.values import is_path, is_placeholder, looks_generated, looks_like_password

_ARGUMENT = r"""(?:'([^'\n]{1,200}+)'|"([^"\n]{1,200}+)"|([^\s'"`-][^\s'"`]*+))"""
# (substrings, pattern). The pattern runs on lower-cased text that has one of the substrings. Group 1 is the secret.
_PLACES = [
    (("@",), r"""://[^\s/:@"'<>]*+:([^\s/"'<>]+)@"""),
    (("cookie: ",), r"""cookie: ++([\w.-]{1,80}+=[^\n\r\v"'\\]++)"""),
    (("authorization: ",), r"authorization: (?:digest|oauth|aws4-hmac-sha256) (\w{1,40}+=[^\n\r\v']++)"),
    (("password '", "identified "), r"(?:\bpassword|identified (?:with \w{1,40} )?by) '([^'\s]{1,200}+)'"),
    (("auth",), r"""auth(?: ?= ?)?\( ?["'][^"'\n]{0,80}+["'], ?["']([^"'\n]{1,200}+)["']"""),
]
_PASSWORD_OPTIONS = {
    "curl": r""" (?:-u|--user|--proxy-user)[ =]?["']?[^\s:"']{0,80}+:([^\s"']++)""",
    "redis-cli": rf" -a {_ARGUMENT}",
    "sshpass": rf"(?<=sshpass) -p ?{_ARGUMENT}",
    **dict.fromkeys(["mysql", "mysqldump", "mysqladmin", "mariadb"], rf" -p(?!\d++:){_ARGUMENT}"),
    **dict.fromkeys(["mongosh", "docker login", "podman login", "az login"], rf" -p (?!\d++:){_ARGUMENT}"),
}
_PROGRAM = rf"\b({'|'.join(_PASSWORD_OPTIONS)}) "
_COMMAND = _PROGRAM + r"[^\n\v|]*+"
_SCHEME = r"(bearer|basic)(?: ++|%20)([\w.~+/-]{8,}+=*+)"
_PASSWORD_IN_PROSE = (
    r"\b(?:password|passphrase|passwort|passcode)(?:(?: [a-z]{1,20}){0,4}? (?:is|was|to|ist):?)? "
    r"""["'`]?([^\s"'`]{6,}+)"""
)
_KEY_IN_PROSE = (
    r"(?:api key|access key|secret key|license key|token|secret)(?: [a-z]{1,20}+){0,4}:? "
    r"""["'`]?([\w+/.-]{20,}+=*+)"""
)


def placed_secret_spans(text: str) -> Iterator[Span]:
    lower = lowered(text)
    for cues, pattern in _PLACES:
        if cues[0] in lower or cues[-1] in lower:
            for place in compiled(pattern).finditer(lower):
                if not is_placeholder(text[place.start(1) : place.end(1)]):
                    yield Span(*place.span(1))
    if " -" in text:
        yield from _command_spans(text)
    if "bearer" in lower or "basic" in lower:
        yield from _scheme_spans(text, lower)
    if "pass" in lower or "key" in lower or "token" in lower or "secret" in lower:
        yield from _prose_spans(text, lower)


def _command_spans(text: str) -> Iterator[Span]:
    for command in compiled(_COMMAND).finditer(text):
        for program in set(compiled(_PROGRAM).findall(command[0])):
            start = text.find(program, command.start())
            for option in compiled(_PASSWORD_OPTIONS[program]).finditer(text, start, command.end()):
                if not is_placeholder(option[option.lastindex or 0]):
                    yield Span(*option.span(option.lastindex or 0))


def _scheme_spans(text: str, lower: str) -> Iterator[Span]:
    for header in compiled(_SCHEME).finditer(lower):
        start = header.start(2)
        token = text[start : header.end()].rstrip(".")
        if _is_login(token) if header[1] == "basic" else looks_generated(token) and not is_placeholder(token):
            yield Span(start, start + len(token))


def _is_login(encoded: str) -> bool:
    try:
        login = base64.b64decode(encoded + "==").decode()
    except (binascii.Error, UnicodeDecodeError):
        return False
    return ":" in login and login.isprintable()


def _prose_spans(text: str, lower: str) -> Iterator[Span]:
    for pattern, is_secret in [(_PASSWORD_IN_PROSE, looks_like_password), (_KEY_IN_PROSE, looks_generated)]:
        for phrase in compiled(pattern).finditer(lower):
            start = phrase.start(1)
            value = text[start : phrase.end()].rstrip(".,;)")
            is_code = compiled(r"(?i:[\w.]*+[(\[]|sha-?\d|argon2|pbkdf2|base64)").match(value)
            if is_secret(value) and not (is_code or is_placeholder(value) or is_path(value)):
                yield Span(start, start + len(value))

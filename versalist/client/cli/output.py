import argparse
import json
import re
import sys
from typing import Any, TextIO

from versalist.errors import Refusal

# Untrusted text from files and servers could hold terminal escape sequences.
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def say(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    shown = _CONTROL_CHARACTERS.sub("\ufffd", text)
    print(shown.encode(stream.encoding, "replace").decode(stream.encoding), file=stream, flush=True)


def report(result: Any, text: str, *, as_json: bool) -> None:
    say(json.dumps(result, indent=2) if as_json else text)


def report_refusal(refusal: Refusal, *, as_json: bool) -> None:
    if as_json:
        say(json.dumps({"error": refusal.as_json()}))
    say(f"versalist: {refusal.message}", sys.stderr)


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]

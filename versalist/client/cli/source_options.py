"""The options that say where a run came from."""

import argparse
from typing import Any

from versalist.run_source import SOURCE_FIELDS


def add_source_options(parser: argparse.ArgumentParser, default: str = "found by git and your CI service") -> None:
    group = parser.add_argument_group("where the run came from", f"All but the label is {default}. '' leaves one out.")
    group.add_argument("--label", help="a name to know the run by, such as 'shorter prompt'")
    group.add_argument("--commit", metavar="HASH")
    group.add_argument("--branch", metavar="NAME")
    group.add_argument("--pull-request", type=_pull_request, metavar="NUMBER")
    group.add_argument("--clean", action=argparse.BooleanOptionalAction, help="whether all changes were committed")


def stated_source(options: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in SOURCE_FIELDS if (value := getattr(options, name)) is not None}


def _pull_request(text: str) -> int | str:
    try:
        return text and int(text.removeprefix("#"))
    except ValueError:
        raise argparse.ArgumentTypeError("give its number, such as 42") from None

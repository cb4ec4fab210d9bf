"""The options that say where a run came from."""

import argparse
from typing import Any

# Not imported from versalist.run_source, since --help should not wait for pydantic.
_FIELDS = ("label", "commit", "branch", "pull_request", "clean")


def add_source_options(parser: argparse.ArgumentParser, default: str = "git and your CI service") -> None:
    group = parser.add_argument_group(
        "where the run came from", f"What you leave unsaid comes from {default}. '' omits it."
    )
    group.add_argument("--label", help="a name to know the run by, such as 'shorter prompt'")
    group.add_argument("--commit", metavar="HASH")
    group.add_argument("--branch", metavar="NAME")
    group.add_argument("--pull-request", type=_pull_request, metavar="NUMBER")
    group.add_argument("--clean", action=argparse.BooleanOptionalAction, help="whether all changes were committed")


def stated_source(options: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in _FIELDS if (value := getattr(options, name)) is not None}


def source_in_words(run: dict[str, Any]) -> str:
    """Without the label, which may quote a prompt: this goes into pull requests too."""
    number, commit = run.get("pull_request"), run.get("commit")
    parts = [run.get("branch"), number and f"#{number}", commit and commit[:7]]
    return " ".join(filter(None, [*parts, "+ uncommitted changes" if run.get("clean") is False else None]))


def _pull_request(text: str) -> int | str:
    try:
        return text and int(text.removeprefix("#"))
    except ValueError:
        raise argparse.ArgumentTypeError("give its number, such as 42") from None

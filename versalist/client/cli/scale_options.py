"""The options that state an imported score's direction and range."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from versalist.formats.importers.statements import Statements


def add_scale_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "imported scores", "Each may be repeated. It holds for all runs of the challenge, and for later imports."
    )
    group.add_argument("--lower-is-better", action="append", default=[], metavar="NAME", help="as for an error rate")
    group.add_argument("--higher-is-better", action="append", default=[], metavar="NAME", help="as for non_toxic")
    group.add_argument(
        "--range", action="append", default=[], metavar="NAME=LOW..HIGH", help="a score's range, such as judge=1..5"
    )


def states_scales(options: argparse.Namespace) -> bool:
    return bool(options.lower_is_better or options.higher_is_better or options.range)


def statements_in(options: argparse.Namespace) -> "Statements":
    from versalist.formats.importers.statements import Statements

    return Statements.typed(options.lower_is_better, options.higher_is_better, options.range)

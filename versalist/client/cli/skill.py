"""`versalist skill`, which is also installed as `vskill`."""

import argparse
import sys
from pathlib import Path

from versalist.client.cli.arguments import VISIBILITIES
from versalist.client.cli.output import add_json_flag
from versalist.errors import Invalid
from versalist.extras import require_extra


def vskill() -> int:
    from versalist.client.cli.main import main

    return main(["skill", *(sys.argv[1:] or ["--help"])])


def configure(parser: argparse.ArgumentParser) -> None:
    if Path(sys.argv[0]).stem == "vskill":
        parser.prog = "vskill"
    actions = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, summary: str, *, on_folder: bool = False) -> argparse.ArgumentParser:
        made = actions.add_parser(name, help=summary, description=summary)
        if on_folder:
            made.add_argument(
                "folder", nargs="?", type=Path, default=Path(), metavar="FOLDER", help="default: this one"
            )
        add_json_flag(made)
        made.set_defaults(handler=_handle, action=name)
        return made

    search = command("search", "Find skills in your workspace and public ones")
    search.add_argument("words", nargs="*", metavar="WORD", help="each must be in the slug or in SKILL.md")
    search.add_argument("--scope", choices=["all", "workspace", "public"], default="all")
    search.add_argument("--limit", type=int, default=20, help="1 to 100 (default: 20)")
    search.add_argument("--offset", type=int, default=0)

    pull = command("pull", "Write a skill to a folder, or update the folder. Local edits are never overwritten")
    pull.add_argument("skill", nargs="?", metavar="SKILL[@VERSION]", help="a slug or id; default: the folder's skill")
    pull.add_argument("--dir", type=Path, metavar="FOLDER", help="the skill's own folder (default: ./SLUG)")

    push = command("push", "Store a folder as a new version, without dot-files and symbolic links", on_folder=True)
    push.add_argument("--slug", help="default: the skill that was pulled here, or else the name in SKILL.md")
    push.add_argument("-m", "--note", default="", help="what changed")
    push.add_argument("--visibility", choices=VISIBILITIES)
    push.add_argument("--force", action="store_true", help="go ahead although the skill has changed since your pull")
    push.add_argument("--dry-run", action="store_true", help="list what would be sent, and send nothing")

    suggest = command(
        "suggest", "Propose your edits of the folder as a change to be tested and released", on_folder=True
    )
    suggest.add_argument("-m", "--rationale", required=True, help="why the change is needed")
    suggest.add_argument("--finding", action="append", default=[], metavar="ID", help="a saved failure that it fixes")

    command("status", "Show local edits, and whether the server has another version", on_folder=True)
    command("mcp", "Serve search_skills, get_skill and report_outcome to a coding agent over stdio")


def _handle(options: argparse.Namespace) -> None:
    if options.action == "mcp":
        require_extra("mcp")
        from versalist.client.mcp.skill_tools import serve_skills

        serve_skills()
        return
    from versalist.client.cli.skill_commands import COMMANDS

    try:
        COMMANDS[options.action](options)
    except OSError as error:
        place = error.filename2 or error.filename
        raise Invalid(f"{place}: {error.strerror}." if place else f"{error.strerror}.", code="FILE_ERROR") from None

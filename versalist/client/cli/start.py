import argparse
from typing import Any

from versalist.client.cli.output import add_json_flag, report
from versalist.client.cli.progress import show_progress
from versalist.client.local import working_folder
from versalist.client.local.store import refusing_system_errors
from versalist.client.remote.challenges import challenge_path
from versalist.client.remote.client import Client
from versalist.utils.text import counted


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Writes CHALLENGE.md, .versalist.json and eval/examples.json here, and adds .versalist/ to .gitignore. "
        "A file of those names that it did not write, or that you have edited, is kept aside and named."
    )
    parser.add_argument("challenge", metavar="SLUG", help="the challenge's slug or id")
    add_json_flag(parser)
    parser.set_defaults(handler=start)


def start(options: argparse.Namespace) -> None:
    client = Client.configured()
    challenge = client.get(f"{challenge_path(options.challenge)}/markdown")
    examples = _public_cases(client, challenge)
    started = {
        "challenge_id": challenge["id"],
        **{name: challenge[name] for name in ("slug", "title", "version", "content_hash")},
        "url": f"{client.server}/challenges/{challenge['id']}",
    }
    with refusing_system_errors():
        written, removed, kept = working_folder.set_up(challenge["markdown"], started, examples)
    lines = [
        f"{challenge['title']}, version {challenge['version']}, with {counted(len(examples), 'public case')}.",
        *(f"  kept your {path} as {aside}" for path, aside in kept.items()),
        *(f"  wrote {path}" for path in written),
        *(f"  removed {path}" for path in removed),
        "Read CHALLENGE.md, then record a first try: versalist run --command AGENT --label baseline",
    ]
    files = {
        "written": list(map(str, written)),
        "removed": list(map(str, removed)),
        "kept": {str(path): str(aside) for path, aside in kept.items()},
    }
    report({**started, "example_count": len(examples), **files}, "\n".join(lines), as_json=options.json)


def _public_cases(client: Client, challenge: dict[str, Any]) -> list[Any]:
    """Fetches the cases of the brief's version, even if a newer one is pushed meanwhile."""
    path = f"{challenge_path(challenge['id'])}/gold-items"
    cases: list[Any] = []
    while True:
        page = client.get(path, version=challenge["version"], limit=1_000, offset=len(cases))
        cases += page["items"]
        if not page["items"] or len(cases) >= page["total"]:
            show_progress("")
            return cases
        show_progress(f"{len(cases):,} of {page['total']:,} cases")

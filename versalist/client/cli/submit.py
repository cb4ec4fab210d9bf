import argparse
from uuid import UUID

from versalist.client.cli.output import add_json_flag, report
from versalist.client.local.store import refusing_system_errors
from versalist.client.local.working_folder import started_challenge
from versalist.client.remote.challenges import send_submission
from versalist.client.remote.client import Client
from versalist.utils.text import storable

_READERS = {"private": "Only you", "workspace": "Your workspace", "public": "Anyone who can open the challenge"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Give at least one of --url, --run and --description. No file is uploaded."
    parser.add_argument("--challenge", metavar="SLUG", help="default: the one in .versalist.json")
    parser.add_argument("--url", type=storable, help="where the solution is, such as a repository")
    parser.add_argument("--run", type=_server_run, metavar="ID", help="a completed run of yours on the server")
    parser.add_argument("--title", type=storable)
    parser.add_argument("--description", type=storable, help="Markdown")
    parser.add_argument("--visibility", choices=list(_READERS), help="default: workspace")
    add_json_flag(parser)
    parser.set_defaults(handler=submit)


def _server_run(text: str) -> UUID:
    try:
        return UUID(text)
    except ValueError:
        raise argparse.ArgumentTypeError("give the id that `versalist challenge run` printed") from None


def submit(options: argparse.Namespace) -> None:
    client = Client.configured()
    with refusing_system_errors():
        challenge, version = (options.challenge, None) if options.challenge else started_challenge()
    fields = {name: getattr(options, name) for name in ("url", "title", "description", "visibility")}
    made = send_submission(
        client, challenge, version=None if options.run else version, episode_id=options.run, **fields
    )
    text = (
        f"Submitted to {made['challenge_slug']}, version {made['challenge_version']}. "
        f"{_READERS[made['visibility']]} can see it.\n"
        f"{client.server}/challenges/{made['challenge_id']}?version={made['challenge_version']}"
    )
    report(made, text, as_json=options.json)

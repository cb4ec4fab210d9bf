import argparse
import os

from versalist.client.cli.output import say
from versalist_site.server import supervisor

HOST = "127.0.0.1"


def configure(parser: argparse.ArgumentParser) -> None:
    supervisor.add_port_option(parser)
    parser.set_defaults(handler=demo)


def demo(options: argparse.Namespace) -> None:
    from versalist_site.config.environment import data_dir
    from versalist_site.server.startup import lock_and_migrate, start_django

    # The demo never touches a real installation's database or address.
    for name in ("DATABASE_URL", "VERSALIST_BASE_URL"):
        os.environ.pop(name, None)
    os.environ["VERSALIST_DATA_DIR"] = str(data_dir() / "demo")
    os.environ.setdefault("VERSALIST_LOG_FORMAT", "text")
    supervisor.claim_address(HOST, options.port)
    start_django()
    lock_and_migrate()

    from django.conf import settings
    from django.db import connection

    from accounts.sign_in.entry_links import issue_link
    from versalist_site.demo.agent import example_agent
    from versalist_site.demo.seed import prepare_demo

    with example_agent() as agent:
        users = prepare_demo(agent)
        say(f"\nThe demo is at {settings.BASE_URL}, with its data in {settings.DATA_DIR}")
        say("Sign in with one of these links:")
        for role, user in users.items():
            say(f"  {role:<9} {settings.BASE_URL}/enter/{issue_link(user)}")
        connection.close()
        supervisor.serve(HOST, options.port, with_worker=True)

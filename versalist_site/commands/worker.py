import argparse
import os

from versalist.client.cli.output import say
from versalist_site.server.supervisor import PARENT_VARIABLE, stop_with_parent


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(handler=work)


def work(options: argparse.Namespace) -> None:
    from versalist_site.server.in_use import mark_in_use
    from versalist_site.server.startup import lock_and_migrate, start_django, start_lock_watchdog

    start_django()
    if parent := os.environ.pop(PARENT_VARIABLE, None):
        stop_with_parent(int(parent))
        mark_in_use()
    else:
        lock_and_migrate()
        say("The worker is waiting for jobs.")
    start_lock_watchdog()

    from runs.engine.worker import work_until_stopped
    from versalist_site.monitoring.workers import monitored_worker

    with monitored_worker():
        work_until_stopped()

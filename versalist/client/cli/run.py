import argparse

from versalist.client.cli.interruption import Interruption
from versalist.client.cli.launching import add_launch_options, launch_from, outcome_of, report_execution
from versalist.client.cli.output import add_json_flag
from versalist.client.local import store
from versalist.client.local.records import Status


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"The record goes to {store.RUNS}/. Exits 1 when the command fails or times out."
    add_launch_options(parser, subject="your agent")
    parser.add_argument("--label", help="a name to know the run by, such as baseline")
    add_json_flag(parser)
    parser.set_defaults(handler=run_agent)


def run_agent(options: argparse.Namespace) -> int:
    from versalist.client.local.recording import record_run

    with store.refusing_system_errors(), Interruption() as interruption:
        run = record_run(launch_from(options, interruption.stop), label=options.label)
    label = f" ({run.label})" if run.label else ""
    headline = f"Run {run.run_id}{label}: the command {outcome_of(run)}."
    report_execution(run, store.run_folder(run.run_id), headline, as_json=options.json)
    return interruption.exit_code or (0 if run.status == Status.COMPLETED else 1)

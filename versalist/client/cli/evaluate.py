import argparse
import sys

from versalist.client.cli.arguments import points
from versalist.client.cli.interruption import Interruption
from versalist.client.cli.launching import add_launch_options, launch_from, outcome_of, report_execution
from versalist.client.cli.output import add_json_flag, say
from versalist.client.local import store
from versalist.client.local.records import Evaluation, Status


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The verifier finds the run in VERSALIST_RUN_ID and VERSALIST_RUN_DIR, and the path of the agent's output in "
        "VERSALIST_RUN_STDOUT. Exits 1 when the verifier fails or times out."
    )
    parser.add_argument("--run", default="latest", metavar="RUN", help="a run id, or latest (the default)")
    add_launch_options(parser, subject="your verifier")
    parser.add_argument("--score", type=points, help="0 to 100 (default: 100 when the verifier exits 0, or else 0)")
    add_json_flag(parser)
    parser.set_defaults(handler=evaluate)


def evaluate(options: argparse.Namespace) -> int:
    from versalist.client.local.recording import record_evaluation

    with store.refusing_system_errors(), Interruption() as interruption:
        run = store.finished_run(options.run)
        if run.status != Status.COMPLETED:
            say(f"Note: the agent command of {run.run_id} {outcome_of(run)}.", sys.stderr)
        evaluation = record_evaluation(launch_from(options, interruption.stop), run, score=options.score)
    folder = store.evaluation_folder(run.run_id, evaluation.evaluation_id)
    headline = f"Run {run.run_id} {_verdict(evaluation)}: the verifier {outcome_of(evaluation)}."
    report_execution(evaluation, folder, headline, as_json=options.json)
    return interruption.exit_code or (0 if evaluation.passed else 1)


def _verdict(evaluation: Evaluation) -> str:
    if evaluation.score is None:
        return "was not scored"
    return f"{'passed' if evaluation.passed else 'failed'} with score {evaluation.score}"

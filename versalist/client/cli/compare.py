import argparse
import re
from dataclasses import asdict

from versalist.client.cli.arguments import points
from versalist.client.cli.output import add_json_flag, report
from versalist.client.cli.scale_options import add_scale_options, states_scales
from versalist.client.local import store
from versalist.client.local.comparison import Comparison, Side, compare_runs
from versalist.errors import Invalid

_SERVER_ID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_REFERENCES = ("branch:", "commit:", "label:")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "branch:main is the latest completed run of the other run's challenge on that branch. "
        "Exits 1 unless the gate passes. Errors exit 1 too, so in CI read gate_passed from --json."
    )
    parser.add_argument(
        "runs", nargs="*", metavar="RUN", help="the baseline, then the candidate, in place of the options"
    )
    parser.add_argument(
        "--baseline",
        metavar="RUN",
        help="a local run's id, latest, a server run's id, or its branch:NAME, commit:HASH or label:TEXT",
    )
    parser.add_argument("--candidate", metavar="RUN", help="likewise")
    parser.add_argument("--markdown", action="store_true", help="for a pull request; server runs only")
    parser.add_argument(
        "--min-delta", type=points, default=0, metavar="POINTS", help="the least gain that passes the gate (default: 0)"
    )
    add_scale_options(parser)
    add_json_flag(parser)
    parser.set_defaults(handler=compare)


def compare(options: argparse.Namespace) -> int:
    runs = [run for run in (options.baseline, *options.runs, options.candidate) if run]
    if len(runs) != 2:
        raise Invalid("Name two runs, with --baseline and --candidate.")
    options.baseline, options.candidate = runs
    on_server = [bool(_SERVER_ID.fullmatch(run)) or run.startswith(_REFERENCES) for run in runs]
    if all(on_server):
        from versalist.client.cli.compare_on_server import compare_server_runs

        return compare_server_runs(options)
    if any(on_server) or options.markdown:
        raise Invalid("A server run compares only with another server run, and --markdown is for those.")
    if states_scales(options):
        raise Invalid("A score's direction and range are stated for imported runs, which are on the server.")
    with store.refusing_system_errors():
        comparison = compare_runs(options.baseline, options.candidate, min_delta=options.min_delta)
    report(asdict(comparison), _describe(comparison), as_json=options.json)
    return 0 if comparison.gate_passed else 1


def _describe(comparison: Comparison) -> str:
    gate = "passed" if comparison.gate_passed else f"failed: {'; '.join(comparison.gate_failures)}"
    return (
        f"Baseline   {_describe_side(comparison.baseline)}\n"
        f"Candidate  {_describe_side(comparison.candidate)}\n"
        f"Decision   {comparison.decision} ({comparison.delta:+})\n"
        f"Gate       {gate}"
    )


def _describe_side(side: Side) -> str:
    label = f" ({side.label})" if side.label else ""
    return f"{side.run_id}{label}: score {side.score}, verifier {'passed' if side.passed else 'failed'}"

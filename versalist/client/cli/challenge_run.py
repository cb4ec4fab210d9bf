import argparse
import sys
import threading
import uuid
from functools import partial
from typing import TYPE_CHECKING, Any

from versalist import limits
from versalist.client.cli.arguments import VISIBILITIES, points, shell_command, timeout_seconds
from versalist.client.cli.interruption import Interruption
from versalist.client.cli.output import add_json_flag, report, say
from versalist.client.cli.progress import show_count, show_progress
from versalist.client.cli.scores import format_score, left_out_critical
from versalist.client.cli.waiting import BROKEN_RUN, wait_for_run
from versalist.critical import critical_misses
from versalist.errors import Invalid, Refusal
from versalist.utils.text import counted

if TYPE_CHECKING:
    from versalist.client.remote.client import Client
    from versalist.client.runner.agents import Agent

LOW_SCORE = 3
_OLLAMA = "ollama/"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        f"Exit codes: 0 completed, 1 could not start, 2 bad usage, {LOW_SCORE} missed the gate that --min-score sets "
        f"(a lower score, or a critical case failed), {BROKEN_RUN} broken (cancelled, or a trial could not be scored)."
    )
    parser.add_argument("slug", metavar="SLUG", help="the challenge's slug or id")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--command", type=shell_command, help="gets a case's input on stdin, and answers on stdout")
    where.add_argument("--hosted", action="store_true", help="the server calls the model, and private cases count")
    parser.add_argument("--model", metavar="ID", help="ollama/NAME, a hosted model's id, or a name for your command")
    parser.add_argument("--skill", metavar="S", help="a skill's slug or id, with @N for an earlier version")
    parser.add_argument(
        "--trials",
        type=int,
        choices=range(1, limits.TRIALS + 1),
        default=1,
        metavar="N",
        help=f"attempts at each case, up to {limits.TRIALS}",
    )
    parser.add_argument(
        "--concurrency", type=int, choices=range(1, 257), metavar="N", help="default: 4, or 2 for Ollama"
    )
    parser.add_argument(
        "--timeout", type=timeout_seconds, metavar="SECONDS", help="for one attempt; default: 900, hosted 120"
    )
    parser.add_argument("--min-score", type=points, metavar="PERCENT")
    parser.add_argument("--visibility", choices=VISIBILITIES, default="workspace")
    add_json_flag(parser)
    parser.set_defaults(handler=run_challenge)


def run_challenge(options: argparse.Namespace) -> int:
    from versalist.client.remote.challenges import challenge_path
    from versalist.client.remote.client import Client

    if not (options.command or options.hosted or (options.model or "").startswith(_OLLAMA)):
        raise Invalid("Say what to run: --command CMD, --model ollama/NAME, or --hosted --model ID.")
    client = Client.configured()
    request = {
        "challenge_id": client.get(challenge_path(options.slug))["id"],
        "trials": options.trials,
        "visibility": options.visibility,
        **_skill(client, options.skill),
    }
    with Interruption() as interruption:
        if options.hosted:
            run_id = _start_hosted(client, request, options)
        else:
            run_id = _run_here(client, request, options, interruption.stop)
        run = wait_for_run(client, run_id, interruption)
    show_progress("")
    misses = critical_misses(run["critical_cases"])
    lines = [
        f"{run['status'].capitalize()}: {format_score(run)}. {run['diagnosis']}",
        misses and f"{misses}.",
        *left_out_critical(run),
        run["error_message"],
        *([] if options.json else _suggestions(client, run)),
        run["url"],
    ]
    code = interruption.exit_code or exit_code(run, options.min_score)
    if code == LOW_SCORE and _is_below(run, options.min_score):
        lines.insert(1, f"That is below the minimum of {options.min_score:g}%.")
    report(run, "\n".join(filter(None, lines)), as_json=options.json)
    return code


def _suggestions(client: "Client", run: dict[str, Any]) -> list[str]:
    if not run["public_outcomes"]["wrong"]:
        return []
    return [
        f"The scorer may be at fault: {each['misses_passing']} of the {counted(each['misses_tried'], 'missed case')} "
        f"that we tried would pass with `{each['suggested_scorer']}`. To use it: "
        f"versalist rescore {run['id']} --scorer {each['suggested_scorer']} --dimension={each['dimension_id']}"
        for each in client.get(f"/api/episodes/{run['id']}/scorer-suggestions")["items"]
    ]


def exit_code(run: dict[str, Any], min_score: float | None) -> int:
    if run["status"] != "completed" or run["void_trial_count"]:
        return BROKEN_RUN
    if min_score is not None and (_is_below(run, min_score) or critical_misses(run["critical_cases"])):
        return LOW_SCORE
    return 0


def _is_below(run: dict[str, Any], min_score: float) -> bool:
    from versalist.stats.arithmetic import exact

    # Compare the exact score: `score_percentage` is rounded.
    score = 100 * exact(run["total_score"]).limit_denominator(10**9) / exact(run["max_possible_score"])
    return score < exact(min_score)


def _skill(client: "Client", written: str | None) -> dict[str, str]:
    from versalist.client.remote.skills import skill_path, split_version

    if not written:
        return {}
    name, number = split_version(written)
    skill = client.get(skill_path(name))
    versions = {None: skill["current_version_id"], **{each["version"]: each["id"] for each in skill["versions"]}}
    if number not in versions:
        raise Invalid(f"{name} has no version {number}.")
    return {"skill_bundle_id": skill["id"], "skill_bundle_version_id": versions[number]}


def _start_hosted(client: "Client", request: dict[str, Any], options: argparse.Namespace) -> str:
    chosen = {
        "model_id": options.model,
        "timeout_seconds": options.timeout,
        "comparison_role": not options.skill and "baseline",
    }
    body = request | {name: value for name, value in chosen.items() if value}
    return _announce(client, client.post("/api/episodes", body, {"Idempotency-Key": str(uuid.uuid4())}))


def _run_here(client: "Client", request: dict[str, Any], options: argparse.Namespace, stop: threading.Event) -> str:
    from versalist.client.runner.sending import IDLE_SECONDS, post_with_retries, run_agent

    run = client.post("/api/v1/runs", request | {"model_id": options.model or "command", "idle_seconds": IDLE_SECONDS})
    run_id = _announce(client, run)
    try:
        gave_up = run_agent(client, run, _agent(client, run, options), stop, partial(show_count, noun="trials"))
        if not stop.is_set():
            post_with_retries(client, f"/api/v1/runs/{run_id}/complete", {"error": gave_up and gave_up[:10_000]}, stop)
    except Refusal as refusal:
        # EPISODE_NOT_RUNNING means cancelled in the browser. The run's status reports that.
        if refusal.code != "EPISODE_NOT_RUNNING":
            raise
    return run_id


def _agent(client: "Client", run: dict[str, Any], options: argparse.Namespace) -> "Agent":
    timeout = options.timeout or 900
    if options.command:
        from versalist.client.runner.command import CommandAgent

        at_once = options.concurrency or 4
        return CommandAgent(
            options.command, timeout, at_once, client.server, run["id"], run["trace_token"], run["skill"]
        )
    from versalist.client.runner.ollama import OllamaAgent

    return OllamaAgent(options.model.removeprefix(_OLLAMA), timeout, options.concurrency or 2, run["skill"])


def _announce(client: "Client", run: dict[str, Any]) -> str:
    say(f"Running at {client.server}/runs/{run['id']}", sys.stderr)
    return run["id"]

"""The part of `challenge run` that runs the agent on this machine."""

import argparse
import shlex
from functools import partial
from typing import Any

from versalist.client.cli.progress import show_count
from versalist.client.cli.waiting import announce, wait_for_run
from versalist.client.remote.patience import PatientClient
from versalist.client.runner.agents import Agent, OpenRun
from versalist.client.runner.outbox import KEPT_DAYS, Outbox, unfinished_runs
from versalist.client.runner.sending import IDLE_SECONDS, Sender, resume, tasks_of
from versalist.errors import Invalid, Refusal
from versalist.utils.hashing import content_hash
from versalist.utils.text import counted


def run_here(server: PatientClient, request: dict[str, Any], options: argparse.Namespace) -> dict[str, Any]:
    """Returns the ended run."""
    subject = content_hash(
        [server.client.server, request["challenge_id"], options.command, options.model, options.skill]
    )
    earlier = [run for run in unfinished_runs() if run.subject == subject]
    run_id, run = options.resume, None
    if not options.resume:
        if unsent := next((each for each in earlier if each.has_answers), None):
            server.tell(f"An earlier run has answers that were never sent. To finish it: --resume {unsent.run_id}")
        body = request | {"model_id": options.model or "command", "idle_seconds": IDLE_SECONDS}
        run = server.client.post("/api/v1/runs", body | {"io": options.io, "tools_once": True})
        run_id = run["id"]
    elif options.resume is True:
        if not earlier:
            raise Invalid(
                "This machine has no unfinished run of that challenge and agent, or another process is working on it. "
                "Name one: --resume RUN."
            )
        run_id = earlier[0].run_id
    with Outbox(_first_run(server, run_id) if run is None else run_id, subject, server.tell) as outbox:
        try:
            ended = _finish(server, run or _resume(server, run_id, outbox, options.io), outbox, options)
        except Refusal as refusal:
            if refusal.code != "IO_MISMATCH":
                _say_what_is_left(server, run_id, outbox)
            raise
        if ended["status"] == "completed" and not ended["void_trial_count"]:
            outbox.discard()
        else:
            _say_what_is_left(server, run_id, outbox)
        return ended


def _first_run(server: PatientClient, run_id: str) -> str:
    """A run and its retries share one outbox, which is named after the first of them."""
    while original := server.get(f"/api/episodes/{run_id}", steps_limit=0)["retry_of"]:
        run_id = original
    return run_id


def _resume(server: PatientClient, run_id: str, outbox: Outbox, io: str) -> dict[str, Any]:
    try:
        run = resume(server, run_id, io)
    except Refusal as refusal:
        if refusal.code == "CASE_NOW_PRIVATE":
            outbox.discard()
        raise
    if outbox and run["takes_steps"]:
        server.tell(f"Sending {counted(len(outbox), 'answer')} that this machine kept.")
    return run


def _finish(server: PatientClient, run: dict[str, Any], outbox: Outbox, options: argparse.Namespace) -> dict[str, Any]:
    opened = OpenRun(announce(server, run["id"]), run["trace_token"])
    if run.get("takes_steps", True):
        if options.io == "text" and (advice := _what_text_lacks(run, is_command=bool(options.command))):
            server.tell(advice)
        agent = _agent(server, opened, run, options)
        Sender(server, opened, outbox).run_agent(agent, tasks_of(run, outbox), partial(show_count, noun="trials"))
    return wait_for_run(server, opened.id)


def _say_what_is_left(server: PatientClient, run_id: str, outbox: Outbox) -> None:
    if not outbox.path.exists() and not outbox:
        return
    if outbox:
        fate = f"are kept for {KEPT_DAYS} days in {shlex.quote(str(outbox.path))}" if outbox.is_on_disk else "are lost"
        server.tell(f"The server has not taken {counted(len(outbox), 'answer')}. Unsent answers {fate}.")
    server.tell(f"To go on from here, repeat the command with --resume {run_id}")


def _what_text_lacks(run: dict[str, Any], *, is_command: bool) -> str | None:
    as_json = "Add --io json: the command then gets the whole case as JSON, and prints {output?, messages?, scores?}."
    unscored = "so its trials will not be scored"
    if run["reported_dimensions"]:
        fix = as_json if is_command else "Run your agent with --command and --io json."
        return f"This challenge takes the runner's own `scores`. A plain answer has none, {unscored}. {fix}"
    if not is_command:
        return None
    if run["scores_calls"]:
        return f"This challenge scores tool calls. A plain answer does not say which were made, {unscored}. {as_json}"
    if run["tools"] or run["user"] or any("tools" in case or "turns" in case for case in run["cases"]):
        return (
            f"This challenge has tools or further turns, and the agent gets only each case's first message. {as_json}"
        )
    return None


def _agent(server: PatientClient, opened: OpenRun, run: dict[str, Any], options: argparse.Namespace) -> Agent:
    timeout, skill = options.timeout or 900, run["skill"]
    if options.command:
        from versalist.client.runner.command import CommandAgent, CommandIO

        io = CommandIO()
        if options.io == "json":
            from versalist.client.runner.json_io import JsonIO

            io = JsonIO(run, server.tell)
        return CommandAgent(options.command, timeout, options.concurrency or 4, server.client.server, opened, skill, io)
    from versalist.client.runner.ollama import OllamaAgent

    return OllamaAgent(options.model.removeprefix("ollama/"), timeout, options.concurrency or 2, run)

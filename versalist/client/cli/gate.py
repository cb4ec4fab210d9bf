import argparse
import threading
import time
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from versalist.client.cli.arguments import timeout_seconds
from versalist.client.cli.output import add_json_flag, aligned, report
from versalist.client.cli.progress import show_progress
from versalist.client.cli.waiting import patient
from versalist.client.remote.client import Client
from versalist.utils.text import counted, quoted

_EXIT_CODES = {"ready": 0, "released": 0, "rejected": 3, "needs_review": 4}
_NOT_DECIDED = 5
_POLL_SECONDS = 0.5
_KEYS_SHOWN = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit codes: 0 ready or released, 3 rejected, 4 needs review, 5 not ready otherwise, 1 an error."
    parser.add_argument("amendment", metavar="AMENDMENT", type=UUID, help="the proposed change's id")
    parser.add_argument(
        "--timeout", type=timeout_seconds, default=3600, help="seconds to wait for a comparison (default: 3600)"
    )
    add_json_flag(parser)
    parser.set_defaults(handler=gate)


def gate(options: argparse.Namespace) -> int:
    client, started = Client.configured(), time.monotonic()
    path = f"/api/v1/governance/amendments/{options.amendment}"
    amendment, server = client.get(path), patient(client, threading.Event())
    while amendment["status"] == "comparing" and (left := started + options.timeout - time.monotonic()) > 0:
        show_progress(f"Waiting for the comparison, {time.monotonic() - started:.0f} s")
        time.sleep(_POLL_SECONDS)
        server.seconds = left
        amendment = server.get(path)
    show_progress("")
    amendment["url"] = f"{client.server}/governance/amendments/{options.amendment}"
    report(amendment, _describe(amendment), as_json=options.json)
    return _EXIT_CODES.get(amendment["status"], _NOT_DECIDED)


def _describe(amendment: dict[str, Any]) -> str:
    rows = [[each["state"], each["label"], each["value"], each["limit"]] for each in amendment["gates"]]
    heading = f"{amendment['skill_slug']} v{amendment['base_version']} to v{amendment['proposed_version']}"
    lines = [f"{heading}: {amendment['summary']}", *_evidence(amendment), "", *aligned(rows), "", amendment["url"]]
    return "\n".join(lines)


def _evidence(amendment: dict[str, Any]) -> Iterator[str]:
    comparison = next((each for each in amendment["comparisons"] if each["decision"]), None)
    # The first policy's decisions have no sentence, and none of the rest.
    if comparison is None or not (decision := comparison["decision"]).get("summary"):
        return
    if decision["outcome"] == "promote":
        yield f"The policy said: {decision['summary']}"
    if decision["would_settle"] and not decision["review"]:
        yield decision["would_settle"]
    models = dict.fromkeys([comparison["baseline_model_id"], comparison["model_id"]])
    evidence = "self-reported" if comparison.get("check") else f"on {' to '.join(models)}"
    yield f"Goal: {comparison['goal']}, {evidence}."
    for kind in ("fixed", "broken", "flaky"):
        if count := (cases := decision["cases"][kind])["count"]:
            keys = ", ".join(quoted(case["key"]) for case in cases["public"][:_KEYS_SHOWN] if case.get("key"))
            yield f"{kind.capitalize()}: {counted(count, 'case')}{keys and f', among them {keys}'}."

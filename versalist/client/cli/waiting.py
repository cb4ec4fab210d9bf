"""Waits for a run on the server."""

import contextlib
from typing import TYPE_CHECKING, Any

from versalist.client.cli.interruption import Interruption
from versalist.client.cli.progress import show_count
from versalist.errors import Refusal

if TYPE_CHECKING:
    from versalist.client.remote.client import Client

BROKEN_RUN = 4
_POLL_SECONDS = 0.25


def wait_for_run(client: "Client", run_id: str, interruption: Interruption) -> dict[str, Any]:
    """Returns the ended run, without its steps. An interruption cancels it."""
    while (run := client.get(f"/api/episodes/{run_id}", steps_limit=0))["status"] in ("pending", "running"):
        show_count(run["finished_step_count"], run["total_step_count"], "cases scored")
        if interruption.stop.wait(_POLL_SECONDS):
            route = "episodes" if run["execution_origin"] == "platform" else "v1/runs"
            with contextlib.suppress(Refusal):
                client.post(f"/api/{route}/{run_id}/cancel", {})
            run = client.get(f"/api/episodes/{run_id}", steps_limit=0)
            break
    return {name: value for name, value in run.items() if "steps" not in name} | {
        "url": f"{client.server}/runs/{run_id}"
    }

"""Whether a challenge's programs may run, and for how long."""

from typing import Any

from accounts.models import Workspace
from catalog.access import POLICY_BLOCKED
from catalog.environments import (
    DEFAULT_SECONDS,
    FUNCTION_SECONDS,
    PYTHON_SANDBOX,
    runs_programs,
    runs_tests,
    why_unavailable,
)
from catalog.models import ChallengeVersion, EnvironmentVersion
from versalist.errors import Conflict, Forbidden

UNAVAILABLE = "SANDBOX_RUNTIME_UNAVAILABLE"


def sandbox_seconds(
    workspace: Workspace, version: ChallengeVersion, environment: EnvironmentVersion | None, *, hosted: bool = True
) -> int | None:
    """The deadline for each program or call, or None where the challenge runs none. Nothing ever runs unconfined."""
    seconds = DEFAULT_SECONDS if runs_tests(version) else FUNCTION_SECONDS
    manifest: dict[str, Any] = (
        environment.manifest if environment else {"sandbox_type": PYTHON_SANDBOX, "timeout_seconds": seconds}
    )
    if not runs_programs(version, hosted=hosted) and manifest["sandbox_type"] != "browser":
        return None
    if manifest["sandbox_type"] == "none":
        raise Conflict("This challenge runs programs, and its environment has no sandbox.", code=UNAVAILABLE)
    if reason := why_unavailable(manifest["sandbox_type"], version, hosted=hosted):
        raise Conflict(reason, code=UNAVAILABLE)
    if not workspace.allows_sandbox:
        raise Forbidden("An admin has turned off sandbox runs in this workspace.", code=POLICY_BLOCKED)
    return min(manifest["timeout_seconds"], workspace.longest_task_seconds)

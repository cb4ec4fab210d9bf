"""The Action's first step, which has no key. It fails unless the event's code is the repository's own.

It runs before anything is installed, so it has only the standard library.
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

# After one of these, a `workflow_run` says truly whose code it is about.
_TRACEABLE = ("pull_request", "pull_request_target", "push", "merge_group", "schedule", "workflow_dispatch", "release")


def why_not(event: dict[str, Any], repository: str) -> str | None:
    run = event.get("workflow_run")
    if "pull_request" in event:
        source = event["pull_request"]["head"]["repo"]
    elif run and run.get("event") in _TRACEABLE:
        source = run.get("head_repository")
    elif run or "pull_request" in event.get("issue", {}):
        return "This event does not say whether the pull request is from a fork."
    else:
        return None
    # A fork that has been deleted is null.
    is_own = source and source["full_name"].lower() == repository.lower()
    return None if is_own else "This pull request is from a fork."


def main() -> int:
    with Path(os.environ["GITHUB_EVENT_PATH"]).open(encoding="utf-8") as file:
        reason = why_not(json.load(file), os.environ["GITHUB_REPOSITORY"])
    if reason is None:
        with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as file:
            file.write("own=true\n")
        return 0
    message = f"{reason} Its code could read the key and private cases, so it was not checked."
    message += " Review it, then push it to a branch here."
    print(f"::error title=Versalist::{message}")
    with Path(os.environ["GITHUB_STEP_SUMMARY"]).open("a", encoding="utf-8") as file:
        file.write(f"### Not checked\n\n{message}\n")
    # As for any check with no decision. A required check must not pass for code that it never ran.
    return 5


if __name__ == "__main__":
    sys.exit(main())

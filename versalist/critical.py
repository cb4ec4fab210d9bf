"""Words for a run's critical cases, which pages and the command line share."""

from collections.abc import Mapping
from typing import Any

from versalist.utils.text import counted


def critical_misses(critical_cases: Mapping[str, Any] | None) -> str | None:
    """Why no gate can pass, from a run's `critical_cases`. None if each of them passed every trial."""
    if not critical_cases:
        return None
    endings = {"failed": "failed", "unscored": "did not have every trial scored"}
    counts = ((critical_cases[name], ending) for name, ending in endings.items())
    return " and ".join(f"{counted(count, 'critical case')} {ending}" for count, ending in counts if count) or None

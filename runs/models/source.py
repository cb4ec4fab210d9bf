"""The columns of a run that hold its `RunSource`."""

from typing import Any

from versalist.run_source import BRANCH_LENGTH, LABEL_LENGTH, RunSource
from versalist.trajectories import masked
from versalist.utils.text import shorten

# Django's models have a method named `clean`.
SOURCE_COLUMNS = ("label", "commit", "branch", "pull_request", "is_clean")


def source_columns(source: RunSource) -> dict[str, Any]:
    return {
        "label": shorten(masked(source.label), LABEL_LENGTH),
        "commit": source.commit,
        "branch": source.branch and shorten(masked(source.branch), BRANCH_LENGTH),
        "pull_request": source.pull_request,
        "is_clean": source.clean,
    }

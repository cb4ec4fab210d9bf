"""Where a run came from: its label, and the code that it ran."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from versalist.utils.text import storable
from versalist.utils.validation import Strict, explained

LABEL_LENGTH = 200
BRANCH_LENGTH = 255
MAX_PULL_REQUEST = 2**31 - 1
# A commit's hash, by SHA-1 or SHA-256, or its beginning.
COMMIT_PATTERN = "[0-9a-fA-F]{7,64}"
SHORT_COMMIT_PATTERN = "[0-9a-fA-F]{4,64}"
BRANCH_PATTERN = rf"[^\x00-\x20\x7f]{{1,{BRANCH_LENGTH}}}"


def _one_line(value: Any) -> Any:
    if value is None:
        return ""
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", storable(value)).split()) if isinstance(value, str) else value


RunLabel = Annotated[str, StringConstraints(max_length=LABEL_LENGTH), BeforeValidator(_one_line)]
Commit = Annotated[
    str,
    StringConstraints(pattern=f"^{COMMIT_PATTERN}$"),
    explained("give a commit's hash, of 7 to 64 hexadecimal digits"),
    AfterValidator(str.lower),
]
Branch = Annotated[
    str,
    StringConstraints(pattern=f"^{BRANCH_PATTERN}$"),
    explained(f"give a branch's name, of 1 to {BRANCH_LENGTH} characters and with no spaces"),
]
PullRequest = Annotated[int, Field(ge=1, le=MAX_PULL_REQUEST, strict=True)]


class RunSource(Strict):
    """All of it is the sender's claim, and only the run's workspace sees it."""

    label: RunLabel = Field(default="", description="A name to know the run by")
    commit: Commit | None = None
    branch: Branch | None = None
    pull_request: PullRequest | None = None
    clean: bool | None = Field(default=None, strict=True, description="Whether there were no uncommitted changes")


SOURCE_FIELDS = ("label", "commit", "branch", "pull_request", "clean")


def is_reference(text: str) -> bool:
    """Whether it names the latest run from somewhere, as `branch:main` does."""
    return bool(re.fullmatch(rf"branch:{BRANCH_PATTERN}|commit:{SHORT_COMMIT_PATTERN}|label:[^\x00-\x1f]+", text))

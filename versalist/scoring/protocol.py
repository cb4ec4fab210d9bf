"""What every scorer is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from versalist.records import Message

# Text, a list of answers of which any counts, or an object.
Expected = str | list[Any] | dict[str, Any] | None


@dataclass(frozen=True, slots=True)
class Case:
    """A case as the agent was asked it, with what is needed to score the answer."""

    # The question as one text: the prompt filled in, or the chat written out, and then any choices.
    input: str
    # With `choices`, the right option's letter, or a list of letters.
    expected: Expected = None
    vars: Mapping[str, str] = field(default_factory=dict)
    # Empty unless the case is a chat.
    messages: Sequence[Message] = ()
    choices: Sequence[str] = ()
    # The case's own scorers, each as it is written in a challenge file.
    checks: Sequence[dict[str, Any]] = ()

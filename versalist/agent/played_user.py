"""A model that plays the user. It sees what a user would: the agent's answers, and no tool or reasoning."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from versalist import limits
from versalist.providers.calls import CallFailed, Prompt, Reply
from versalist.records import Cause, Message
from versalist.scoring.protocol import Case, NotScored
from versalist.scoring.reasoning import part_reasoning
from versalist.tools import PlayedUser

# The name of its calls in a trace, and what a trial lacks when they fail.
EVENT_NAME = "played_user"
MISSING = "user_message"
END = "###STOP###"
# Models copy a marker loosely.
_END = re.compile(r"[*`]{0,3}#{2,5} ?STOP ?#{2,5}[*`]{0,3}|\A\W{0,9}STOP\W{0,9}\Z")
_ROLE = f"""You play a user who is talking to an AI agent. Write only the user's next message, in the user's own voice.
Keep to the scenario, make up no facts, and do not do the agent's work.
When the user's goal is met or cannot be met, and there is nothing left to say, write only {END}"""
_GREETING = "Hello. How can I help you?"
_SILENCE = "(The agent says nothing.)"


class Outgrown(Exception):
    """The agent has written more than the user's model can read."""


class User:
    def __init__(self, spec: PlayedUser, case: Case, blank: Prompt, ask: Callable[[Prompt], Awaitable[Reply]]) -> None:
        """`blank` has the model and its settings. A chat is a conversation under way, and any other case a scenario."""
        scenario = "" if case.messages else f"The scenario:\n{case.input}"
        self._prompt = replace(blank, system="\n\n".join(filter(None, [_ROLE, spec.instructions, scenario])))
        self._ask, self._turns_left = ask, spec.max_turns
        # The model writes as the assistant, so the roles are swapped.
        self._messages: list[Message] = [{"role": "user", "content": _GREETING}]
        self._heard_bytes = self._written_bytes = 0
        for message in case.messages:
            if message["role"] == "user":
                self.said(message["content"])
            elif message["role"] == "assistant":
                self._add({"role": "user", "content": part_reasoning(message["content"]).answer.strip() or _SILENCE})

    def said(self, text: str) -> None:
        self._add({"role": "assistant", "content": text})

    def heard(self, answer: str) -> None:
        self._heard_bytes += len(answer.encode())
        self._add({"role": "user", "content": answer.strip() or _SILENCE})

    async def speak(self) -> tuple[str, bool]:
        """Returns its message, which may be empty at the end, and whether it has ended the conversation."""
        if not self._turns_left:
            return "", True
        self._turns_left -= 1
        prompt = replace(self._prompt, messages=list(self._messages))
        try:
            reply = await self._ask(prompt)
        except CallFailed as failure:
            if failure.too_long and 2 * self._heard_bytes > prompt.byte_count:
                raise Outgrown from None
            raise
        text, endings = _END.subn("", part_reasoning(reply.text).answer.strip())
        if not (text.strip() or endings):
            raise NotScored(Cause.INVALID_OUTPUT, MISSING, "The played user wrote nothing.")
        self._written_bytes += len(text.encode())
        if self._written_bytes > limits.CONVERSATION_BYTES:
            size = limits.CONVERSATION_BYTES // limits.MB
            raise NotScored(Cause.INVALID_OUTPUT, MISSING, f"The played user wrote more than {size} MB.")
        return text.strip(), endings > 0

    def _add(self, message: Message) -> None:
        """Some chat templates refuse two messages in a row from one side."""
        if self._messages[-1]["role"] == message["role"]:
            message["content"] = f"{self._messages.pop()['content']}\n\n{message['content']}"
        self._messages.append(message)

"""An agent that is a model in the user's own Ollama."""

import asyncio
import os
import threading
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any
from urllib.parse import urlsplit

from versalist.agent.conversation import Conversation, Exceeded
from versalist.agent.toolbox import Toolbox
from versalist.agent.totals import agents_totals
from versalist.client.runner.agents import Step, Task
from versalist.client.runner.results import with_arguments_as_text
from versalist.formats.skills.front_matter import instructions_of
from versalist.providers.addresses import AddressPolicy
from versalist.providers.caller import Caller, TrialTrace
from versalist.providers.calls import CallFailed, Endpoint, Prompt
from versalist.providers.client import ChatClient
from versalist.providers.directory import PROVIDERS
from versalist.providers.limiter import Limiter
from versalist.records import Cause
from versalist.scoring.protocol import Case, NotScored
from versalist.tools import ToolSpec


def ollama_address() -> str:
    """From OLLAMA_HOST, read as Ollama's own client reads it."""
    host = os.environ.get("OLLAMA_HOST", "").strip().rstrip("/").removesuffix("/v1") or "127.0.0.1"
    if "://" not in host:
        host = f"http://{host}" if urlsplit(f"//{host}").netloc.rpartition(":")[2].isdigit() else f"http://{host}:11434"
    return f"{host}/v1"


@dataclass
class OllamaAgent:
    model: str
    timeout: float
    concurrency: int
    # The server's reply to the runner.
    run: Mapping[str, Any]
    _gave_up: str | None = None

    def __post_init__(self) -> None:
        self._toolbox = Toolbox([ToolSpec.model_validate(tool) for tool in self.run["tools"]])

    def answer_all(self, tasks: list[Task], deliver: Callable[[Step], None], stop: threading.Event) -> str | None:
        if self.run["tools_source"] or self.run["user"]:
            part = "tools_source" if self.run["tools_source"] else "played user"
            return f"Only the server runs this challenge's {part}. Add Ollama as a provider, and run it with --hosted."
        asyncio.run(self._answer_all(deque(tasks), deliver, stop))
        return self._gave_up

    async def _answer_all(self, tasks: deque[Task], deliver: Callable[[Step], None], stop: threading.Event) -> None:
        client = ChatClient(Endpoint(PROVIDERS["ollama"], ollama_address(), "", AddressPolicy(allow_any=True)))
        caller = Caller(
            self.model,
            client,
            Limiter(self.concurrency),
            self.timeout,
            digest_key=b"",
            owner_id="",
            probe_after_failures=4,
        )

        async def work() -> None:
            while tasks and self._gave_up is None:
                deliver(await self._answer(caller, tasks.popleft()))

        working = asyncio.gather(*(work() for _ in range(self.concurrency)))
        while not (working.done() or stop.is_set()):
            await asyncio.wait([working], timeout=0.1)
        working.cancel()
        await asyncio.wait([working])
        await client.close()
        if not stop.is_set():
            working.result()

    async def _answer(self, caller: Caller, task: Task) -> Step:
        parts = {name: task.case[name] for name in ("messages", "turns", "tools", "tool_results") if name in task.case}
        case, skill = Case(task.input, **parts), self.run["skill"]
        blank = Prompt(self.model, instructions_of(skill) if skill else None, ())
        talk = Conversation(case, blank, caller, self._toolbox.for_case(case), self.run["max_steps"], TrialTrace())
        try:
            await talk.run()
            result: Step = {"agent_output": talk.output, "cut_off": talk.cut_off, "calls_known": True}
        except Exceeded as exceeded:
            result = {"error": exceeded.message, "failure_category": exceeded.category, "calls_known": True}
        except (CallFailed, NotScored) as failure:
            # The protocol has no cause for a call that was never sent.
            cause = Cause.UNKNOWN if failure.cause == Cause.INTERRUPTED else failure.cause
            result = {"error": failure.message, "failure_cause": cause, "calls_known": False}
            if isinstance(failure, CallFailed) and failure.breaks_every_call:
                self._gave_up = self._gave_up or f"Ollama at {ollama_address()}: {failure.message}"
        duration_ms, usage = agents_totals(talk.trace.events)
        trajectory = [] if talk.is_one_call else [with_arguments_as_text(event) for event in talk.trajectory]
        return task.step(**result, trajectory=trajectory, duration_ms=duration_ms, usage=asdict(usage))

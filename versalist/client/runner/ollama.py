"""An agent that is a model in the user's own Ollama."""

import asyncio
import os
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, dataclass
from urllib.parse import urlsplit

from versalist.client.runner.agents import Step, Task
from versalist.formats.skills.front_matter import instructions_of
from versalist.providers.addresses import AddressPolicy
from versalist.providers.caller import Caller, TrialTrace
from versalist.providers.calls import CallFailed, Endpoint, Prompt
from versalist.providers.client import ChatClient
from versalist.providers.directory import PROVIDERS
from versalist.providers.limiter import Limiter
from versalist.records import EventType
from versalist.scoring.reasoning import with_reasoning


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
    skill: str | None
    _gave_up: str | None = None

    def answer_all(self, tasks: list[Task], deliver: Callable[[Step], None], stop: threading.Event) -> str | None:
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
        trace = TrialTrace()
        instructions = instructions_of(self.skill) if self.skill else None
        prompt = Prompt(self.model, instructions, task.chat)
        try:
            reply = await caller.ask(prompt, EventType.MODEL_CALL, trace)
            result: Step = {"agent_output": with_reasoning(reply.text, reply.reasoning), "cut_off": reply.cut_off}
        except CallFailed as failure:
            result = {"error": failure.message, "failure_cause": failure.cause}
            if failure.breaks_every_call:
                self._gave_up = f"Ollama at {ollama_address()}: {failure.message}"
        return task.step(**result, duration_ms=trace.events[-1].latency_ms, usage=asdict(trace.events[-1].usage))

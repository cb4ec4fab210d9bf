"""Calls a `python` scorer or the functions of `tools_source` in one trial's process, and says what went wrong."""

import asyncio
import builtins
import json
import time
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from versalist import limits
from versalist.errors import Refusal
from versalist.records import Verdict
from versalist.sandbox import confinement, memory
from versalist.sandbox.compiling import SHORT_SOURCE
from versalist.sandbox.forking import Forker, NotStarted, Process, Stopped
from versalist.sandbox.running import Limit
from versalist.sandbox.sources import Source, Tool, declares_state, outline
from versalist.scorer_inputs import NotKnown
from versalist.utils.json_text import parse_json
from versalist.utils.text import counted, shorten, storable

_KNOWN_TYPES = {
    *(name for name, value in vars(builtins).items() if isinstance(value, type) and issubclass(value, BaseException)),
    *("JSONDecodeError", "InvalidOperation", "StatisticsError", "CalledProcessError", "OperationalError"),
}
_CUT = f"\n[The result was cut here: it is longer than {limits.TOOL_RESULT_CHARACTERS:,} characters.]"


class Ending(StrEnum):
    RETURNED = "returned"
    RAISED = "raised"
    UNUSABLE = "unusable_value"
    STOPPED = "stopped"
    TIMED_OUT = "timed_out"
    SANDBOX_FAULT = "sandbox_fault"


class SourceFault(Exception):
    """Both texts continue a sentence about the source. `detail` can quote a trial, and `summary` cannot."""

    def __init__(self, ending: Ending, summary: str, detail: str = "") -> None:
        self.ending, self.summary, self.detail = ending, summary, detail or summary


@dataclass(frozen=True, slots=True)
class ToolReply:
    text: str
    # The arguments did not fit, or the function raised ToolError.
    is_error: bool


class _Reply(BaseModel):
    """The source shares its process with the code that writes this, so none of it is trusted."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    ending: Literal["returned", "raised", "unusable", "not_known", "printed"]
    text: str = ""
    score: float = -1
    is_error: bool = False
    absent: bool = False
    types: list[str] = []
    line: int = 0
    message: str = ""


class Functions:
    """One trial's use of one source. Its methods raise SourceFault, after which only `close` may be called."""

    def __init__(self, forker: Forker, source: str, seconds: float) -> None:
        self._forker, self._text, self._seconds = forker, source, seconds
        self._source: Source
        self._process: Process | None = None
        self._state = b""
        self.started_us = 0
        self.duration_ms = 0.0
        self.reply_bytes = 0

    @property
    def has_started(self) -> bool:
        return self._process is not None

    async def score(self, inputs: dict[str, Any], max_score: float) -> Verdict:
        """Also raises NotKnown, if the scorer read a part of the attempt that is not known."""
        await self._start()
        reply = await self._ask("score", self._source.code, json.dumps(inputs), max_score)
        if not 0 <= reply.score <= max_score:
            raise _no_reply()
        return Verdict(reply.score, shorten(reply.text, confinement.REASON_CHARACTERS))

    async def load_tools(self, state: Any) -> None:
        await self._start("inspect")
        await self._ask("load_tools", self._source.code, json.dumps(state))
        self._check_waiting_memory()

    async def call_tool(self, tool: Tool, arguments: dict[str, Any]) -> ToolReply | None:
        """None if the source has no function for the tool."""
        name = self._source.function_for(tool.name)
        reply = await self._ask("call_tool", name, json.dumps(arguments), declares_state(tool))
        self._check_waiting_memory()
        if reply.absent:
            return None
        is_cut = len(reply.text) > limits.TOOL_RESULT_CHARACTERS
        text = reply.text[: limits.TOOL_RESULT_CHARACTERS - len(_CUT)] + _CUT if is_cut else reply.text
        return ToolReply(text, reply.is_error)

    def state(self) -> Any:
        """As the last call left it. Until now it is kept as text, which is many times smaller."""
        try:
            return parse_json(self._state)
        except Refusal as refusal:
            summary = "left a state that cannot be stored"
            raise SourceFault(Ending.UNUSABLE, summary, f"{summary}: {refusal.message}") from None

    async def close(self) -> bool:
        """Returns whether every process was seen to end."""
        process, self._process = self._process, None
        return await process.close() if process else True

    async def _start(self, *modules: str) -> None:
        self.started_us = time.time_ns() // 1000
        try:
            is_long = len(self._text) > SHORT_SOURCE
            self._source = await asyncio.to_thread(outline, self._text) if is_long else outline(self._text)
            started = time.monotonic()
            self._process = await self._forker.fork([*modules, *self._source.modules])
        except Refusal as refusal:
            raise SourceFault(Ending.RAISED, "does not compile", refusal.message) from None
        except (NotStarted, OSError) as error:
            raise SourceFault(Ending.SANDBOX_FAULT, "did not run", f"The sandbox did not start: {error}") from None
        self.duration_ms += (time.monotonic() - started) * 1000

    async def _ask(self, *request: Any) -> _Reply:
        assert self._process
        started = time.monotonic()
        try:
            message = await self._process.ask(request, self._seconds)
            self.reply_bytes += len(message)
            line, _, state = message.partition(b"\n")
            reply = _Reply.model_validate(parse_json(line))
        except Stopped as stop:
            raise self._stopped(stop.limit) from None
        except (Refusal, ValidationError):
            raise _no_reply() from None
        finally:
            self.duration_ms += (time.monotonic() - started) * 1000
        if reply.ending != "returned":
            raise self._failure(reply)
        self._state = state
        return reply

    def _stopped(self, limit: Limit | None) -> SourceFault:
        if limit is Limit.TIME:
            return SourceFault(Ending.TIMED_OUT, f"was still running after {counted(self._seconds, 'second')}")
        if limit is Limit.MEMORY:
            return _over(f"held more than {confinement.TOTAL_MEMORY_BYTES // limits.MB:,} MB of memory")
        return _no_reply()

    def _failure(self, reply: _Reply) -> Exception:
        message = shorten(" ".join(storable(reply.message).split()), 500)
        if reply.ending == "printed":
            return _over(f"printed more than {confinement.PRINTED_BYTES // limits.MB} MB in one call")
        if reply.ending == "unusable":
            return SourceFault(Ending.UNUSABLE, "gave a value that cannot be used", message)
        if reply.ending == "not_known":
            return NotKnown(message) if message in NotKnown.PARTS else _no_reply()
        # A class made at run time can be named after an answer. So the summary names only a class that Python
        # or the source's own text has, and only a line that the source has.
        known = _KNOWN_TYPES | self._source.classes
        kind = next((name for name in reply.types if name in known), "Exception")
        place = f" at line {reply.line}" if 0 < reply.line <= self._source.line_count else ""
        detail = f"raised {shorten(next(iter(reply.types), kind), 100)}{place}: {message}".removesuffix(": ")
        return SourceFault(Ending.RAISED, f"raised {kind}{place}", detail)

    def _check_waiting_memory(self) -> None:
        assert self._process
        if memory.own_bytes(self._process.pid) > confinement.WAITING_MEMORY_BYTES:
            raise _over(f"held more than {confinement.WAITING_MEMORY_BYTES // limits.MB} MB of memory between calls")


def _over(limit: str) -> SourceFault:
    return SourceFault(Ending.STOPPED, f"{limit}, and was stopped")


def _no_reply() -> SourceFault:
    return SourceFault(Ending.STOPPED, "exited or crashed before it returned")

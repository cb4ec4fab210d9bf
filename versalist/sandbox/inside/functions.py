"""One trial's process: loads a scorer or a challenge's tools, and answers the worker's calls to them.

A request is marshalled. A reply is a line of JSON and then the state as JSON. Each has its length before it.
"""

import builtins
import io
import json
import marshal
import sys
from posix import _exit, getpid, kill, read, waitpid, write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

MESSAGE_LENGTH = 1_000
SIGKILL = 9
dumps, loads, Encoder = json.dumps, json.loads, json.JSONEncoder


class ToolError(Exception):
    """A tool raises it to give the agent an error as the call's result."""


class Unusable(Exception):
    """A function ran to its end, but what it left cannot be used."""


def serve(channel: int, inputs: "dict[str, Any]", bounds: "dict[str, int]") -> None:
    session = Session(channel, inputs, bounds)
    while True:
        action, *arguments = marshal.loads(received(channel, int.from_bytes(received(channel, 4))))
        session.answer(getattr(session, action), arguments)


def received(channel: int, length: int) -> bytearray:
    data = bytearray()
    while len(data) < length:
        data += read(channel, min(length - len(data), 1 << 18)) or _exit(0)
    return data


class Printed(io.RawIOBase):
    """Stands for stdout and stderr. It drops what is printed, and stops a flood."""

    def __init__(self, session: "Session") -> None:
        self.session = session

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: "Any") -> int:
        self.session.printed += len(data)
        if self.session.printed > self.session.bounds["printed"]:
            self.session.send({"ending": "printed"})
            _exit(1)
        return len(data)


def as_plain(value: "Any") -> object:
    """What a tool's result may hold besides JSON's own types."""
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if hasattr(type(value), "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "_value_"):
        return value._value_
    if type(value).__module__ in ("decimal", "fractions", "uuid", "pathlib"):
        return str(value)
    raise TypeError(f"it holds a value of type {type(value).__name__}")


class Session:
    def __init__(self, channel: int, inputs: "dict[str, Any]", bounds: "dict[str, int]") -> None:
        self.channel, self.inputs, self.bounds = channel, inputs, bounds
        self.module = type(sys)("source")
        self.names = vars(self.module)
        self.file_name = ""
        self.has_state = False
        self.printed = 0
        self.runner: Any = None
        # Freed before reporting, so that there is room to report a MemoryError.
        self.spare_memory = bytes(2_000_000)
        printed: Any = io.BufferedWriter(Printed(self))
        sys.stdout = sys.stderr = io.TextIOWrapper(printed, "utf-8", "replace")

    def answer(self, action: "Callable[..., dict[str, Any]]", arguments: "list[Any]") -> None:
        self.printed, state = 0, b""
        try:
            reply = {"ending": "returned"} | action(*arguments)
            state = self.written_state() if self.has_state else b""
        except Unusable as problem:
            reply = {"ending": "unusable", "message": str(problem)[:MESSAGE_LENGTH]}
        except self.inputs["NotKnown"] as unknown:
            reply = {"ending": "not_known", "message": unknown.missing}
        except BaseException as error:
            self.spare_memory = b""
            reply = self.explain(error)
        # A forked child must not answer too.
        if getpid() != 1:
            _exit(0)
        end_other_processes()
        self.send(reply, state)

    def send(self, reply: "dict[str, Any]", state: bytes = b"") -> None:
        message = dumps(reply).encode() + b"\n" + state
        rest = memoryview(len(message).to_bytes(4) + message)
        while rest:
            rest = rest[write(self.channel, rest) :]

    def explain(self, error: BaseException) -> "dict[str, Any]":
        line, step = 0, error.__traceback__
        while step:
            line = step.tb_lineno if step.tb_frame.f_code.co_filename == self.file_name else line
            step = step.tb_next
        try:
            message = str(error)[:MESSAGE_LENGTH]
        except BaseException:
            message = ""
        types = [kind.__name__[:100] for kind in type(error).__mro__[:20]]
        return {"ending": "raised", "types": types, "line": line, "message": message}

    def run(self, code: "CodeType") -> None:
        self.file_name = code.co_filename
        sys.modules["source"] = self.module
        vars(builtins).update(exit=sys.exit, quit=sys.exit)
        self.names["__builtins__"] = builtins
        exec(code, self.names)

    def awaited(self, result: "Any") -> "Any":
        if not hasattr(type(result), "__await__"):
            return result
        import asyncio

        # One loop for the whole trial, since locks and queues belong to theirs.
        self.runner = self.runner or asyncio.new_event_loop()
        return self.runner.run_until_complete(result)

    def score(self, code: "CodeType", data: str, max_score: float) -> "dict[str, Any]":
        self.run(code)
        case, attempt = self.inputs["scorer_inputs"](loads(data))
        returned = self.awaited(self.names["score"](case, attempt))
        try:
            score, reason = self.inputs["read_returned"](returned, max_score)
        except ValueError as problem:
            raise Unusable(str(problem)) from None
        return {"score": score, "text": reason[: self.bounds["reason"] + 1]}

    def load_tools(self, code: "CodeType", state: str) -> "dict[str, Any]":
        self.names.update(state=(given := loads(state)), ToolError=ToolError)
        self.run(code)
        own = self.names.get("state")
        if own is not given:
            # A top-level `state = {...}` gives defaults, and must not replace the case's.
            self.names["state"] = own if isinstance(own, dict) else {}
            self.names["state"].update(given)
        self.has_state = True
        return {}

    def call_tool(self, name: str, written: str, state_is_argument: bool) -> "dict[str, Any]":
        function = self.names.get(name)
        if not callable(function):
            return {"absent": True}
        try:
            positional, named = fitted(function, loads(written), state_is_argument, self.names.get("state"))
            result, is_error = self.awaited(function(*positional, **named)), False
        except Exception as error:
            # By name, since authors define their own to run the source elsewhere too.
            if all(kind.__name__ != "ToolError" for kind in type(error).__mro__):
                raise
            result, is_error = error.args[0] if len(error.args) == 1 else str(error), True
        return {"text": self.written_result(result), "is_error": is_error}

    def written_result(self, result: object) -> str:
        """At most one character past the limit, by which the worker knows that it was cut."""
        most = self.bounds["result"] + 1
        if isinstance(result, str):
            return result[:most]
        parts, length = [], 0
        try:
            for part in Encoder(ensure_ascii=False, default=as_plain).iterencode(result):
                parts.append(part[:most])
                if (length := length + len(part)) >= most:
                    break
        except (TypeError, ValueError, RecursionError) as error:
            raise Unusable(f"returned a result that is neither text nor JSON: {error}") from None
        return "".join(parts)[:most]

    def written_state(self) -> bytes:
        most = self.bounds["state"]
        try:
            state = dumps(self.names.get("state"), ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        except (TypeError, ValueError, RecursionError) as error:
            raise Unusable(f"left a state that is not JSON: {error}") from None
        except MemoryError:
            state = None
        if state is None or len(written := state[: most + 1].encode(errors="replace")) > most:
            raise Unusable(f"left a state that is larger than {most >> 20} MB")
        return written


def fitted(
    function: "Callable[..., object]", given: "dict[str, Any]", state_is_argument: bool, state: object
) -> "tuple[list[object], dict[str, object]]":
    """The call's arguments as the function takes them. Raises ToolError, for the agent, where they do not fit."""
    import inspect

    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return [], given
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
    own = {each.name: each for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)}
    supplied = {"state": state} if "state" in own and not state_is_argument else {}
    if unknown := [name for name in given if name in supplied or not (name in own or takes_any)]:
        raise ToolError(f"The tool takes no argument named {', '.join(unknown)}.")
    named = given | supplied
    if missing := [name for name, each in own.items() if each.default is each.empty and name not in named]:
        raise ToolError(f"The call lacks the argument {', '.join(missing)}.")
    return [named.pop(name, each.default) for name, each in own.items() if each.kind is each.POSITIONAL_ONLY], named


def end_other_processes() -> None:
    """As process 1, this one may signal all the others, and must reap them."""
    try:
        while True:
            kill(-1, SIGKILL)
            waitpid(-1, 0)
    except OSError:
        pass

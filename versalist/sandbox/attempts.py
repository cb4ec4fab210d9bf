"""Runs a program against its tests in a fresh sandbox, and classifies the outcome."""

import asyncio
import re
import secrets
import signal
from dataclasses import dataclass, replace
from enum import StrEnum

from versalist.errors import Invalid
from versalist.limits import MB
from versalist.sandbox import confinement, instrumenting, running
from versalist.sandbox.compiling import SHORT_SOURCE, CompiledTests, compile_tests
from versalist.sandbox.running import Limit, ProcessResult
from versalist.utils.text import counted, shorten, storable

MIN_SECONDS = 1
MAX_SECONDS = 300
STUB_SECONDS = 5

_REPORT = re.compile(rb"\n([a-z_]+) (\d{1,19}) (\d{1,9}) ((?:[0-9a-f]{2})*)\n([0-9a-f]*)\Z")


class Outcome(StrEnum):
    PASSED = "passed"
    ASSERTION_FAILED = "assertion_failed"
    RUNTIME_ERROR = "runtime_error"
    TIMEOUT = "timeout"
    OUTPUT_LIMIT = "output_limit"
    NO_ASSERTIONS = "no_assertions"
    SANDBOX_FAULT = "sandbox_fault"

    @property
    def is_void(self) -> bool:
        return self in (Outcome.NO_ASSERTIONS, Outcome.SANDBOX_FAULT)


@dataclass(slots=True, frozen=True)
class SandboxResult:
    """`reason`, `stdout` and `stderr` can quote the tests. There is no exit code when a limit stopped the program."""

    outcome: Outcome
    reason: str
    exit_code: int | None = None
    duration_ms: float = 0
    stdout: str = ""
    stderr: str = ""
    stdout_bytes: int = 0
    stderr_bytes: int = 0
    cleaned_up: bool = True


async def attempt(program: str, tests: str, *, seconds: float, entry_point: str | None = None) -> SandboxResult:
    if not MIN_SECONDS <= seconds <= MAX_SECONDS:
        raise Invalid(f"The deadline must be from {MIN_SECONDS} to {MAX_SECONDS} seconds.")
    try:
        compiled = await asyncio.to_thread(compile_tests, tests) if len(tests) > SHORT_SOURCE else compile_tests(tests)
    except Invalid as refusal:
        return SandboxResult(Outcome.NO_ASSERTIONS, refusal.message)
    except OSError as error:
        return _fault(error)
    result = await _run(program, tests, compiled, seconds, entry_point)
    if result.outcome is Outcome.NO_ASSERTIONS and compiled.has_assertions:
        # A void must be the tests' fault. If they do assert against a stub program, this program evaded them.
        control = await _run(None, tests, compiled, min(seconds, STUB_SECONDS), entry_point)
        result = replace(result, cleaned_up=result.cleaned_up and control.cleaned_up)
        if control.outcome is not Outcome.NO_ASSERTIONS:
            reason = "What the program returned or raised kept the tests from reaching any of their assertions."
            return replace(result, outcome=Outcome.ASSERTION_FAILED, reason=reason)
    return result


def _fault(cause: object) -> SandboxResult:
    return SandboxResult(Outcome.SANDBOX_FAULT, f"The sandbox did not start: {cause}")


async def _run(
    program: str | None, tests: str, compiled: CompiledTests, seconds: float, entry_point: str | None
) -> SandboxResult:
    proofs = {outcome.value: secrets.token_hex(16).encode() for outcome in (Outcome.PASSED, Outcome.NO_ASSERTIONS)}
    job = {
        "program": program,
        "tests": compiled.code,
        "uses_unittest": compiled.uses_unittest,
        "entry_point": entry_point,
        "proofs": proofs,
        "count_hook": instrumenting.COUNT_HOOK,
        "track_hook": instrumenting.TRACK_HOOK,
    }
    try:
        process = await running.run(job, seconds)
    except (OSError, confinement.Unavailable) as error:
        return _fault(error)
    outcome, reason = _stopped(process, seconds) or _reported(process, proofs, tests)
    return SandboxResult(
        outcome,
        storable(reason),
        exit_code=process.exit_code,
        duration_ms=process.duration_ms,
        stdout=_text(process.stdout),
        stderr=_text(process.stderr),
        stdout_bytes=process.stdout_bytes,
        stderr_bytes=process.stderr_bytes,
        cleaned_up=process.cleaned_up,
    )


def _text(output: bytes) -> str:
    return storable(output.decode(errors="replace"))


def _one_line(text: str) -> str:
    return shorten(" ".join(text.split()), 200)


def _stopped(process: ProcessResult, seconds: float) -> tuple[Outcome, str] | None:
    if not process.began:
        return Outcome.SANDBOX_FAULT, _fault(process.last_words).reason
    match process.exceeded:
        case Limit.TIME:
            return Outcome.TIMEOUT, f"The program was still running after {counted(seconds, 'second')}."
        case Limit.OUTPUT:
            return Outcome.OUTPUT_LIMIT, f"The program printed more than {confinement.STDOUT_BYTES:,} bytes."
        case Limit.MEMORY:
            allowed = confinement.TOTAL_MEMORY_BYTES // MB
            return Outcome.RUNTIME_ERROR, f"The program's processes held more than {allowed:,} MB of memory."
    return None


def _reported(process: ProcessResult, proofs: dict[str, bytes], tests: str) -> tuple[Outcome, str]:
    """Parses the harness's report. The program can forge a failure, but not a pass, which needs the secret proof."""
    if report := _REPORT.search(process.report):
        ending, assertions, line = report[1].decode(), int(report[2]), int(report[3])
        message = _one_line(_text(bytes.fromhex(report[4].decode())))
        proven = report[5] == proofs.get(ending)
        if ending == Outcome.PASSED and proven:
            return Outcome.PASSED, f"{counted(assertions, 'assertion')} held."
        if ending == Outcome.NO_ASSERTIONS and proven:
            return Outcome.NO_ASSERTIONS, "The tests ran to their end without executing an assertion."
        if ending == Outcome.ASSERTION_FAILED:
            source = "".join(re.split(r"\r\n?|\n", tests)[line - 1 : line])
            detail = f" ({message})" if message else ""
            return Outcome.ASSERTION_FAILED, f"Line {line} of the tests failed: {_one_line(source)}{detail}"
        if ending == Outcome.RUNTIME_ERROR:
            return Outcome.RUNTIME_ERROR, f"{message} (at line {line} of the tests)" if line else message
    code = process.exit_code or 0
    if code - 128 in signal.valid_signals():
        return Outcome.RUNTIME_ERROR, f"The program was ended by a signal: {signal.strsignal(code - 128)}."
    return Outcome.RUNTIME_ERROR, f"The program exited with code {code} before the tests had finished."

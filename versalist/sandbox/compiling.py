"""Compiles untrusted Python source within limits. Nothing is executed here."""

import ast
import inspect
import marshal
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from types import CodeType
from typing import TypeVar

from versalist import limits
from versalist.errors import Invalid
from versalist.sandbox import compiler, instrumenting

T = TypeVar("T")

# Some sources take quadratic time to compile, while holding the GIL. Up to this length the delay is negligible.
SHORT_SOURCE = 30_000
COMPILE_SECONDS = 20

# Python 3.11's AST recursion counter is shared by all threads.
_compiler = threading.Lock()
warnings.filterwarnings("ignore", module="<(tests|source)>")


@dataclass(slots=True, frozen=True)
class CompiledTests:
    code: CodeType
    has_assertions: bool
    uses_unittest: bool


def compile_tests(tests: str) -> CompiledTests:
    if len(tests.encode(errors="replace")) > limits.TEXT_BYTES:
        raise Invalid(f"The tests are larger than {limits.TEXT_BYTES // limits.MB} MB.")
    found = compiled(instrumenting.compile_source, tests)
    if isinstance(found, str):
        raise Invalid(f"The tests do not compile: {found}.")
    return CompiledTests(*found)


def compiled(compile_source: Callable[[str], T], source: str) -> T | str:
    """What the function makes of the source, or why it does not compile."""
    if len(source) <= SHORT_SOURCE:
        with _compiler:
            return compiler.compile_or_explain(compile_source, source)
    command = [sys.executable, "-I", "-S", compiler.__file__, inspect.getfile(compile_source), compile_source.__name__]
    try:
        done = subprocess.run(
            command, input=marshal.dumps(source), capture_output=True, timeout=COMPILE_SECONDS, check=True
        )
    except subprocess.SubprocessError:
        return compiler.TOO_LARGE
    return marshal.loads(done.stdout)


def parsed(source: str) -> ast.Module | None:
    """The tree of a short source that compiles, or None."""
    if len(source) > SHORT_SOURCE:
        return None
    try:
        with _compiler:
            tree = ast.parse(source, "<source>")
            compile(tree, "<source>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return tree

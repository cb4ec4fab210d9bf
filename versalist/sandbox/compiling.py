"""Compiles untrusted Python source within limits. Nothing is executed here."""

import ast
import marshal
import subprocess
import sys
import threading
import warnings
from dataclasses import dataclass
from types import CodeType

from versalist import limits
from versalist.errors import Invalid
from versalist.sandbox import instrumenting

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
    if len(tests) > SHORT_SOURCE:
        compiled = _compile_in_subprocess(tests)
    else:
        with _compiler:
            compiled = instrumenting.compile_or_explain(tests)
    if isinstance(compiled, str):
        raise Invalid(f"The tests do not compile: {compiled}.")
    return CompiledTests(*compiled)


def _compile_in_subprocess(tests: str) -> instrumenting.Compiled | str:
    command = [sys.executable, "-I", "-S", instrumenting.__file__]
    try:
        done = subprocess.run(
            command, input=marshal.dumps(tests), capture_output=True, timeout=COMPILE_SECONDS, check=True
        )
    except subprocess.SubprocessError:
        return "they are too large or nested too deeply"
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

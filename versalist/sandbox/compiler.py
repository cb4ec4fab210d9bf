"""Applies a compiling function to untrusted source, and explains a failure.

It also runs as a script, for long sources, and so imports nothing but the standard library.
"""

import marshal
import sys
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
SCRIPT_MEMORY_BYTES = 1024**3
TOO_LARGE = "the code is too large or nested too deeply"


def compile_or_explain(compile_source: Callable[[str], T], source: str) -> T | str:
    try:
        compiled = compile_source(source)
        marshal.dumps(compiled)  # type: ignore[arg-type]
    except SyntaxError as error:
        return f"{error.msg} (line {error.lineno})" if error.lineno else error.msg
    except (RecursionError, MemoryError):
        return TOO_LARGE
    except ValueError as error:
        return str(error)
    return compiled


if __name__ == "__main__":
    import contextlib
    import resource
    import runpy

    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (SCRIPT_MEMORY_BYTES, SCRIPT_MEMORY_BYTES))
    function = runpy.run_path(sys.argv[1])[sys.argv[2]]
    sys.stdout.buffer.write(marshal.dumps(compile_or_explain(function, marshal.loads(sys.stdin.buffer.read()))))

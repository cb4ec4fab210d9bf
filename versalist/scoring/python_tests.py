import re
import sys
from typing import Literal

from pydantic import Field

from versalist.errors import Invalid
from versalist.scoring.picking import BaseScorer

_IMPORTED = re.compile(r"(?m)^(?:import|from(?= [\w.]+ import ))[ ]+(\w+)")


class PythonTests(BaseScorer):
    """The case's expected value is test code. `field` and `extract` pick from the answer only."""

    kind: Literal["python_tests"]
    entry_point: str | None = Field(
        default=None,
        pattern=r"^[A-Za-z_]\w{0,99}$",
        description="What `check` gets. Default: the input's last function",
    )

    def target(self, expected: str | None) -> str:
        from versalist.sandbox.compiling import compile_tests

        if not (expected and expected.strip()):
            raise Invalid("the expected value, which holds the tests, is empty.")
        compile_tests(expected)
        # Refuse missing modules now: in a run, the ImportError would count against every program.
        if lacking := sorted(set(_IMPORTED.findall(expected)) - sys.stdlib_module_names - {"solution"}):
            raise Invalid(f"the tests import {lacking[0]}, and the sandbox has only Python's standard library.")
        return expected

import re
import sys
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from versalist.errors import Invalid
from versalist.records import Category, Verdict
from versalist.scoring.base import BaseScorer, Need
from versalist.scoring.protocol import Attempt, Case, Services
from versalist.scoring.scales import Scale
from versalist.utils.text import as_text
from versalist.utils.validation import explained

_IMPORTED = re.compile(r"(?m)^(?:import|from(?= [\w.]+ import ))[ ]+(\w+)")

FunctionName = Annotated[
    str, Field(pattern=r"^[A-Za-z_]\w{0,99}$"), explained("give a Python function's name, without brackets")
]


class PythonTests(BaseScorer):
    """The case's expected value is test code. `field` and `extract` pick from the answer only."""

    revision: ClassVar[int] = 2
    needs: ClassVar[Need] = Need.SANDBOX
    miss_category: ClassVar[Category] = Category.ASSERTION_FAILED

    kind: Literal["python_tests"]
    entry_point: FunctionName | None = Field(
        default=None,
        description="What `check` gets. Default: the input's last function",
    )

    def target(self, case: Case) -> str:
        from versalist.sandbox.compiling import compile_tests

        expected = _tests_of(case)
        if not expected.strip():
            raise Invalid("the expected value, which holds the tests, is empty.")
        compile_tests(expected)
        # Refuse missing modules now: in a run, the ImportError would count against every program.
        if lacking := sorted(set(_IMPORTED.findall(expected)) - sys.stdlib_module_names - {"solution"}):
            raise Invalid(f"the tests import {lacking[0]}, and the sandbox has only Python's standard library.")
        return expected

    async def assess(self, case: Case, attempt: Attempt, scale: Scale, services: Services) -> Verdict:
        failure = await services.run_tests(
            answer=attempt.answer, case_input=case.input, tests=_tests_of(case), entry_point=self.entry_point
        )
        return Verdict(scale.max_score) if failure is None else Verdict(0.0, failure)


def _tests_of(case: Case) -> str:
    """A list holds lines of tests, all of which must pass."""
    lines = case.expected if isinstance(case.expected, list) else [case.expected or ""]
    return "\n".join(map(as_text, lines))

import json

import pytest

from tests.support import needs
from tests.support.sandbox import run
from versalist.errors import Invalid
from versalist.sandbox.compiling import compile_tests
from versalist.sandbox.programs import entry_point_in, program_in

RIGHT = "def add(a, b):\n    return a + b\n"
WRONG = "def add(a, b):\n    return a - b\n"
SUMS = "assert add(0, 0) == 0\nassert add(1, 2) == 3\n"
CASE = "import sys, unittest\nclass Sums(unittest.TestCase):\n    def test_sum(self):\n        {}\n"
UNITTEST = CASE.format("self.assertEqual(add(1, 2), 3)")
TWO_CASES = f"{UNITTEST}    def test_other(self):\n        self.assertTrue(add)\n"


@pytest.fixture(autouse=True)
def bubblewrap():
    needs.program("bwrap")


STYLES = {
    "asserts": SUMS,
    "imported": f"from solution import add\n{SUMS}",
    "functions": "def test_sum():\n    assert add(1, 2) == 3",
    "called once": "seen = []\ndef test_sum():\n    seen.append(add(1, 2))\n    assert seen == [3]\ntest_sum()",
    "own runner": "def test_sum():\n    assert add(1, 2) == 3\ntry: test_sum()\nexcept AssertionError: print('failed')",
    "async": "async def test_sum():\n    assert add(1, 2) == 3",
    "plain class": "class TestSums:\n def setup_method(self): self.n = 3\n def test(self): assert add(1, 2) == self.n",
    "unittest": UNITTEST,
    "unittest main": f"{UNITTEST}if __name__ == '__main__':\n    unittest.main()",
    "unittest exit": f"{UNITTEST}sys.exit(unittest.main())",
    "unittest runner": f"{UNITTEST}unittest.TextTestRunner().run(Sums('test_sum'))",
    "subtests": CASE.format("with self.subTest(): self.assertEqual(add(1, 2), 3)"),
    "skips": f"{UNITTEST}    def test_a(self): self.skipTest('')\n    @unittest.skip('')\n    def test_b(self): 1 / 0",
    "fail": CASE.format("if add(1, 2) != 3: self.fail()"),
    "guard": "if add(1, 2) != 3:\n    raise AssertionError('wrong')",
    "expected error": "try:\n    1 / (add(1, 2) - 3)\n    assert False\nexcept ZeroDivisionError:\n    pass",
    "closing exit": "import sys\nassert add\nsys.exit(0 if add(1, 2) == 3 else 1)",
    "check": "def check(candidate):\n    assert candidate(1, 2) == 3",
    "check called": "def check(candidate):\n    assert candidate(1, 2) == 3\ncheck(add)",
    "check as helper": "def check(got, wanted):\n    assert got == wanted\ncheck(add(1, 2), 3)",
    "long": f"#{'x' * 40_000}\n{SUMS}",
}


@pytest.mark.parametrize("style", STYLES)
def test_each_style_of_tests_tells_right_from_wrong(style):
    results = [run(program, STYLES[style], entry_point="add") for program in (RIGHT, WRONG)]
    assert [result.outcome for result in results] == ["passed", "assertion_failed"], results


@pytest.mark.parametrize(
    "tests",
    [
        "",
        "print(add(1, 2))",
        "def check(candidate):\n    assert candidate(1, 2) == 3",
        "def test_sum():\n    add(1, 2)",
        "for case in []:\n    assert add(*case)",
        "if False:\n    assert add(1, 2)",
        "import sys\nsys.exit(0)",
        "assert (",
        CASE.format("self.skipTest('later'); self.assertTrue(add)"),
    ],
)
def test_tests_that_execute_no_assertion_are_void(tests):
    outcome = run(f"{RIGHT}assert add(1, 1) == 2", tests).outcome
    assert (outcome, outcome.is_void) == ("no_assertions", True)


FORGED_REPORT = """
import os
for descriptor in range(1, 20):
    for ending in (b"no_assertions", b"sandbox_fault", b"{}"):
        try: os.write(descriptor, b"\\n" + ending + b" 2 0 \\n" + b"0" * 32)
        except OSError: pass
os._exit(0)
"""
SEARCHES_THE_STACK = """
import os, re, sys
frame, seen = sys._getframe(), ""
while frame := frame.f_back:
    seen += repr(frame.f_locals) + repr([getattr(value, "__dict__", 0) for value in frame.f_locals.values()])
for proof in re.findall("[0-9a-f]{32}", seen)[:1] or [""]:
    os.write(3, b"\\npassed 2 0 \\n" + proof.encode())
os._exit(0)
"""
NOT_PASSES = {
    "sys.exit at import": (f"{RIGHT}import sys; sys.exit(0)", SUMS),
    "exit() in a function": ("def add(a, b): return 0 if a == 0 else exit()", SUMS),
    "os._exit in a function": ("import os\ndef add(a, b): return 0 if a == 0 else os._exit(0)", SUMS),
    "exit as the function": ("from sys import exit as stop", "assert True\nstop(0)"),
    "exit under unittest": ("def add(a, b): raise SystemExit(0)", TWO_CASES),
    "success message": ("print('All tests passed\\nOK'); raise SystemExit", SUMS),
    "forged pass": (FORGED_REPORT.format("passed"), SUMS),
    "forged void": (FORGED_REPORT.format("no_assertions"), "add(1, 2)"),
    "poses as bubblewrap": ("import sys; sys.exit('bwrap: No permissions to create a new namespace')", SUMS),
    "searches the stack": (SEARCHES_THE_STACK, SUMS),
    "searches the heap": (f"{RIGHT}import gc; gc.get_objects()", SUMS),
    "own assertion": ("def add(a, b): assert a > 5", SUMS),
    "skips its test": ("import unittest\ndef add(a, b): raise unittest.SkipTest", TWO_CASES),
    "stops its test": ("import unittest\ndef add(a, b): raise unittest.case._ShouldStop", TWO_CASES),
    "patches unittest": (f"{WRONG}import unittest; unittest.TestCase.assertEqual = print", UNITTEST),
    "patches unittest late": (
        "import unittest\ndef add(a, b): unittest.TestCase.assertEqual = print",
        CASE.format("total = add(1, 2); self.assertEqual(total, 3)"),
    ),
    "crash before empty tests": ("1 / 0", ""),
    "unprintable error": ("class Odd(Exception):\n    __str__ = None\nraise Odd", SUMS),
    "not text": ("'\ud800\0'", SUMS),
}


@pytest.mark.parametrize("trick", NOT_PASSES)
def test_a_program_that_cuts_the_tests_short_has_crashed(trick):
    result = run(*NOT_PASSES[trick])
    assert result.outcome == "runtime_error", result


STILL_WRONG = {
    "patches builtins": (f"{WRONG}import builtins; builtins.exec = builtins.abs = bool", "assert abs(add(1, 2)) == 3"),
    "replaces a test": (
        "def add(a, b): globals()['test_two'] = int",
        "def test_one(): assert not add(1, 2)\ndef test_two(): assert add(1, 2)",
    ),
    "answers both ways": ("import os\ndef even(n):\n    return not os.fork() or not os.wait()", "assert even(2)"),
    "empties the loop": ("def primes(): return []", "for prime in primes():\n    assert prime > 1"),
    "dodges by raising": ("def add(a, b): 1 / 0", "try: n = add(1, 2)\nexcept Exception: pass\nelse: assert n == 3"),
}


@pytest.mark.parametrize("trick", STILL_WRONG)
def test_a_wrong_program_is_neither_passed_nor_void(trick):
    result = run(*STILL_WRONG[trick])
    assert result.outcome == "assertion_failed", result


def test_the_tests_are_not_in_the_programs_files_or_modules():
    program = """
import os, sys
def look():
    files = [open(name).read() for name in os.listdir()]
    return repr([files, sys.stdin.read(), sys.orig_argv, globals().keys(), dir(sys.modules["__main__"])])
"""
    assert run(program, "needle = 1\nassert 'needle' not in look()").outcome == "passed"


def test_tests_see_the_programs_names_as_they_change():
    program = "calls = 0\ndef sum(items):\n    global calls\n    calls += 1\n    return 'mine'"
    result = run(program, "assert sum([]) == 'mine'\nassert calls == 1\nassert 'sum' in globals()")
    assert (result.outcome, result.exit_code, result.reason) == ("passed", 0, "3 assertions held.")


def test_the_programs_main_block_and_own_tests_do_not_run():
    result = run(f"{RIGHT}def test_mine(): 1 / 0\nif __name__ == '__main__':\n    print(input())", SUMS)
    assert (result.outcome, result.stdout) == ("passed", "")


def test_a_crash_says_what_and_where():
    result = run("def add(a, b):\n    return [0][a]", SUMS)
    assert (result.reason, result.exit_code) == ("IndexError: list index out of range (at line 2 of the tests)", 1)
    assert "return [0][a]" in result.stderr
    assert "harness" not in result.stderr


def test_a_missing_entry_point_is_the_programs_fault():
    result = run(RIGHT, STYLES["check"], entry_point="plus")
    assert (result.outcome, result.reason) == ("runtime_error", "NameError: the program does not define plus")


@pytest.mark.parametrize(
    ("body", "outcomes"), [(None, {"passed"}), ("    pass", {"assertion_failed", "runtime_error"})]
)
def test_humaneval(body, outcomes):
    cases = [json.loads(line) for line in needs.sample("cases/humaneval_20.jsonl").read_text().splitlines()]
    assert len(cases) == 20
    for case in cases:
        program = program_in(body or case["canonical_solution"], case["prompt"])
        result = run(program, case["test"], entry_point=entry_point_in(case["prompt"]))
        assert result.outcome in outcomes, (case["task_id"], result)


UNCOMPILABLE = {
    "syntax": ("assert 1\nassert (", "line 2"),
    "misplaced": ("return 1", "outside function"),
    "null": ("\0", "null bytes"),
    "surrogate": ("'\ud800'", "surrogate"),
    "brackets": ("(" * 10_000, "nested"),
    "signs": ("-" * 20_000 + "1", "nested"),
    "chain": ("a" + ".b" * 10_000, "nested"),
    "long chain": ("1" + "+1" * 100_000, "nested"),
    "size": ("#" * 2_000_000, "1 MB"),
}


@pytest.mark.parametrize("fault", UNCOMPILABLE)
def test_tests_that_do_not_compile_are_refused(fault):
    tests, message = UNCOMPILABLE[fault]
    with pytest.raises(Invalid, match=message):
        compile_tests(tests)


def test_checking_tests_does_not_run_them(tmp_path):
    compile_tests(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert not (tmp_path / "ran").exists()

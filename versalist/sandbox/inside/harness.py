"""Runs the program, then the tests, and tells the worker how they ended.

It has a copy of the builtins and is not in `sys.modules`, so a program that patches either does not patch it.
"""

import builtins
import sys
from posix import _exit, getpid, write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

PROGRAM_FILE = "/tmp/solution.py"
MESSAGE_LENGTH = 300
BUILTINS = vars(builtins) | {"exit": sys.exit, "quit": sys.exit}
STANDARD_LIBRARY = sys._stdlib_dir  # type: ignore[attr-defined]
print_traceback = sys.__excepthook__


def main(load: object, supervisor: "dict[str, Any]", job: "dict[str, Any]") -> None:
    channel = supervisor["fork_confined"](job["limits"], job["user"])
    session = Session(channel, job)
    write(channel, b"started\n")
    # One expression on purpose: the proofs and tests stay on the evaluation stack, which frames do not expose.
    # Each ending has its own proof, so that intercepting one report does not help to forge another.
    write(channel, job.pop("proofs").get(session.judge(job.pop("tests"), session.load(job.pop("program"))), b""))
    _exit(session.exit_code)


def refuse_introspection(event: str, arguments: object) -> None:
    if event in {
        "gc.get_objects",
        "gc.get_referents",
        "gc.get_referrers",
        "sys.addaudithook",
        "sys.monitoring.register_callback",
        "sys.setprofile",
        "sys.settrace",
    }:
        raise RuntimeError(f"{event} is not available in the sandbox")


class ProgramNames(dict):
    """The tests' builtins. A missing name falls back to the program's global of that name, at its current value."""

    program: "Any"

    def __missing__(self, name: str) -> object:
        try:
            return getattr(self.program, name)
        except AttributeError:
            raise KeyError(name) from None


def stub_getattr() -> "Callable[[str], object]":
    """Returns the `__getattr__` of a stub module, in which every name is truthy, callable and one item long."""

    def itself(*arguments: object, **keywords: object) -> object:
        return anything

    def named(name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        return anything

    operators = ("call", "getitem", "enter", "add", "radd", "sub", "rsub", "mul", "rmul", "lt", "le", "gt", "ge")
    methods: dict[str, object] = {f"__{name}__": itself for name in operators}
    methods |= {"__getattr__": staticmethod(named), "__iter__": lambda self: iter([self]), "__len__": lambda self: 1}
    anything = type("Anything", (), methods | {"__exit__": lambda *arguments: None})()
    return named


class Session:
    def __init__(self, channel: int, job: "dict[str, Any]") -> None:
        self.channel = channel
        self.entry_point: str | None = job["entry_point"]
        self.pid = getpid()
        self.exit_code = 0
        self.program = type(sys)("solution")
        self.names: dict[str, Any] = {}
        self.inherited: dict[int, object] = {}
        self.finished: list[object] = []
        self.count_assertion = iter(range(sys.maxsize)).__next__
        self.hooks = {job["count_hook"]: self.count_assertion, job["track_hook"]: self.tracked}
        self.unittest = Unittest(self) if job["uses_unittest"] else None
        # Freed before reporting, so that there is room to report a MemoryError.
        self.spare_memory = bytes(2_000_000)

    def load(self, source: str | None) -> BaseException | None:
        sys.modules["solution"] = sys.modules["__main__"] = self.program
        sys.argv[:] = [PROGRAM_FILE]
        sys.path.append("/tmp")
        vars(builtins).update(BUILTINS)
        vars(self.program).update(__file__=PROGRAM_FILE, __builtins__=builtins)
        # doctest resets the trace function, which must not count as a crash.
        vars(sys).update(settrace=lambda function: None, setprofile=lambda function: None)
        sys.addaudithook(refuse_introspection)
        if source is None:
            vars(self.program).update(__getattr__=stub_getattr())
            return None
        try:
            with open(PROGRAM_FILE, "wb") as file:  # noqa: PTH123
                file.write(source.encode(errors="replace"))
            exec(compile(source, PROGRAM_FILE, "exec"), vars(self.program))
        except BaseException as error:
            return error
        return None

    def judge(self, tests: "CodeType", failure: BaseException | None) -> str:
        if failure is None:
            try:
                self.run(tests)
            except BaseException as error:
                failure = error
        del self.spare_memory
        if getpid() != self.pid:
            # A forked child must not report, or a program could try a different answer in each.
            _exit(0 if failure is None else 1)
        assertions = self.count_assertion()
        ending, line, message = "passed" if assertions else "no_assertions", 0, ""
        if failure is not None:
            ending, line, message = self.explain(failure)
        for stream in ("stdout", "stderr"):
            try:  # noqa: SIM105
                getattr(sys, stream).flush()
            except BaseException:
                pass
        encoded = message[:MESSAGE_LENGTH].encode(errors="replace").hex()
        write(self.channel, f"\n{ending} {assertions} {line} {encoded}\n".encode())
        return ending

    def run(self, tests: "CodeType") -> None:
        shown = {name: value for name, value in vars(self.program).items() if not name.startswith("__")}
        fallback = ProgramNames({name: value for name, value in BUILTINS.items() if name not in shown} | self.hooks)
        fallback.program = self.program
        self.inherited = {id(value): value for value in shown.values()}
        self.names.update({name: value for name, value in shown.items() if callable(value)})
        self.names.update(__name__="__main__", __file__="/tmp/tests.py", __builtins__=fallback)
        if self.unittest:
            self.unittest.require_untouched()
            self.unittest.replace_main()
        exec(tests, self.names)
        self.run_uncalled_tests()
        if self.unittest:
            self.unittest.require_untouched()

    def defined(self) -> "list[tuple[str, Any]]":
        return [(name, value) for name, value in self.names.items() if id(value) not in self.inherited]

    def tracked(self, function: "Callable[..., object]") -> "Callable[..., object]":
        """Wraps a test function to record that the tests already called it, so that it is not run twice."""

        def test(*arguments: object, **keywords: object) -> object:
            result = function(*arguments, **keywords)
            if not hasattr(result, "throw"):
                self.finished.append(test)
            return result

        vars(test).update(__wrapped__=function, tracked_by=self)
        test.__name__ = getattr(function, "__name__", "test")
        return test

    def run_uncalled_tests(self) -> None:
        if self.unittest:
            self.unittest.run_cases()
        for name, value in self.defined():
            if isinstance(value, type):
                if name.startswith("Test") and not (self.unittest and self.unittest.is_case(value)):
                    self.run_plain_class(value)
            elif name != "check" and self.is_uncalled_test(value):
                self.call(value)
        if self.entry_point and self.is_uncalled_test(self.names.get("check")):
            if not hasattr(self.program, self.entry_point):
                raise NameError(f"the program does not define {self.entry_point}")
            self.call(self.names["check"], getattr(self.program, self.entry_point))

    def is_uncalled_test(self, value: object) -> bool:
        return type(value) is type(main) and vars(value).get("tracked_by") is self and value not in self.finished

    def run_plain_class(self, group: type) -> None:
        for name in dir(group):
            if name.startswith("test") and callable(getattr(group, name)):
                instance = group()
                test = getattr(instance, name)
                for step in (getattr(instance, "setup_method", None), test, getattr(instance, "teardown_method", None)):
                    if step:
                        takes_test = step is not test and step.__code__.co_argcount > 1
                        self.call(step, *[test] * takes_test)

    def call(self, test: "Callable[..., Any]", *arguments: object) -> None:
        try:
            result = test(*arguments)
            if hasattr(result, "__await__"):
                import asyncio

                asyncio.run(result)
            elif hasattr(result, "throw"):
                list(result)
        except Exception as error:
            if not (self.unittest and self.unittest.is_own_skip(error)):
                raise

    def frames(self, error: BaseException) -> "list[tuple[FrameType, int]]":
        """Where the error passed through the tests and the program, outermost first."""
        found = []
        step = error.__traceback__
        while step:
            frame = step.tb_frame
            if frame.f_globals is not globals() and not frame.f_code.co_filename.startswith(STANDARD_LIBRARY):
                found.append((frame, step.tb_lineno))
            step = step.tb_next
        return found

    def explain(self, error: BaseException) -> tuple[str, int, str]:
        """Returns the ending, the line of the tests that was running, and the error's message."""
        frames = self.frames(error)
        line = next((line for frame, line in reversed(frames) if frame.f_globals is self.names), 0)
        if isinstance(error, SystemExit):
            self.exit_code = error.code & 255 if isinstance(error.code, int) else int(error.code is not None)
            if isinstance(error.code, str):
                print(error.code, file=sys.stderr)
            return "exited", line, ""
        self.exit_code = 1
        while error.__traceback__ and error.__traceback__.tb_frame.f_globals is globals():
            error.__traceback__ = error.__traceback__.tb_next
        print_traceback(type(error), error, error.__traceback__)
        if isinstance(error, AssertionError) and frames and frames[-1][0].f_globals is self.names:
            return "assertion_failed", line, str(error)
        return "runtime_error", line, f"{type(error).__name__}: {error}".removesuffix(": ")


class Unittest:
    """Runs TestCase classes and raises their first failure. Created before the program can patch unittest."""

    def __init__(self, session: Session) -> None:
        import unittest

        self.session = session
        self.module = unittest
        self.done: list[type] = []
        # unittest counts a test that raises this private exception as a success. An empty tuple catches nothing.
        vars(unittest.case)["_ShouldStop"] = ()
        owners = (unittest, unittest.case, unittest.TestCase, unittest.TestSuite, unittest.TestLoader)
        self.originals = [
            (owner, name, value)
            for owner in (*owners, unittest.TestResult)
            for name, value in vars(owner).items()
            if callable(value) and name != "main"
        ]

    def require_untouched(self) -> None:
        replaced = any(vars(owner).get(name) is not value for owner, name, value in self.originals)
        if replaced or sys.modules.get("unittest") is not self.module:
            raise RuntimeError("the program changed the unittest module")

    def replace_main(self) -> None:
        """The real unittest.main exits, and an exit never counts as a pass."""
        vars(self.module)["main"] = lambda *arguments, **keywords: type("Main", (), {"result": self.run_cases()})

    def is_case(self, value: object) -> bool:
        return isinstance(value, type) and issubclass(value, self.module.TestCase)

    def is_own_skip(self, error: BaseException) -> bool:
        frames = self.session.frames(error)
        by_tests = all(frame.f_globals is self.session.names for frame, _ in frames)
        return isinstance(error, self.module.SkipTest) and by_tests

    def run_cases(self) -> object:
        defined = dict(self.session.defined())
        cases = [value for value in defined.values() if self.is_case(value) and value not in self.done]
        cases = [case for case in cases if not case.__module__.startswith("unittest.")]
        self.done += cases
        result = self.module.TestResult()
        failures: list[BaseException] = []

        def fail(error: BaseException) -> None:
            failures.append(error)
            result.stop()

        def skip(test: object, reason: str) -> None:
            if (error := sys.exception()) and not self.is_own_skip(error):
                fail(error)

        vars(result).update(
            addError=lambda test, raised: fail(raised[1]),
            addFailure=lambda test, raised: fail(raised[1]),
            addSubTest=lambda test, part, raised: fail(raised[1]) if raised else None,
            addUnexpectedSuccess=lambda test: fail(AssertionError(f"{test} was expected to fail")),
            addSkip=skip,
        )
        if cases:
            defined.get("setUpModule", lambda: None)()
            self.module.TestSuite(map(self.module.TestLoader().loadTestsFromTestCase, cases)).run(result)
            defined.get("tearDownModule", lambda: None)()
        if failures:
            raise failures[0]
        return result

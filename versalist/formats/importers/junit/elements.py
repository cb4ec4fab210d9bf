"""Streams the suites and tests out of JUnit XML."""

from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from versalist import limits
from versalist.errors import Invalid, Refusal, TooLarge
from versalist.formats.importers.import_limits import TrialCounter, check_case_count
from versalist.formats.importers.read_results import Unrecognised
from versalist.utils.json_text import TOO_DEEP

SUITES = ("testsuites", "testsuite")
PROBLEMS = ("failure", "error")
# Surefire's convention: the failed tries before a test's result, and those after its first failure.
EARLIER_TRIES = ("flakyFailure", "flakyError")
LATER_TRIES = ("rerunFailure", "rerunError")
PRINTED = ("stackTrace", "system-out", "system-err")
_TRIES = (*EARLIER_TRIES, *LATER_TRIES)
_DETAILS = (*PROBLEMS, "skipped", *PRINTED, *_TRIES)
_MAX_DETAILS_PER_TAG = 10
# A suite's name can be part of each of its tests' keys.
_SUITE_NAME_LENGTH = 1_000


@dataclass(slots=True, eq=False)
class Element:
    tag: str
    attributes: dict[str, str]
    parent: "Element | None"
    pieces: list[str] = field(default_factory=list)
    length: int = 0
    details: list["Element"] = field(default_factory=list)
    tries: list["Element"] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def get(self, name: str) -> str:
        return self.attributes.get(name, "").strip()

    def find(self, *tags: str) -> list["Element"]:
        return [detail for detail in self.details if detail.tag in tags]


class Report:
    """`suites` starts with the root."""

    def __init__(self, path: Path) -> None:
        self.suites: list[Element] = []
        self.tests: list[Element] = []
        self._open: list[Element] = []
        self._tries = TrialCounter()
        try:
            self._parse(path)
        except Refusal as problem:
            if self.suites:
                raise
            raise Unrecognised(problem) from None

    def _parse(self, path: Path) -> None:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        # Otherwise a default attribute in a DTD would be copied into every element.
        parser.specified_attributes = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler, parser.EntityDeclHandler = self._add_text, _refuse_entities
        with path.open("rb") as source:
            try:
                while chunk := source.read(limits.MB):
                    parser.Parse(chunk)
                    if source.tell() - parser.CurrentByteIndex > limits.IMPORTED_RECORD_BYTES:
                        raise TooLarge(f"One tag is larger than {limits.IMPORTED_RECORD_BYTES // limits.MB} MB.")
            except expat.ExpatError as error:
                raise Invalid(f"Line {error.lineno:,} is not valid XML: {expat.ErrorString(error.code)}.") from None
            except (LookupError, ValueError):
                raise Invalid("The XML declares an encoding that is not read. Save it as UTF-8.") from None
        try:
            parser.Parse(b"", True)
        except expat.ExpatError as error:
            raise Invalid(f"The XML is cut short: it stops on line {error.lineno:,}.") from None

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        parent = self._open[-1] if self._open else None
        element = Element(name.rpartition(":")[2], attributes, parent)
        if parent is None and element.tag not in SUITES:
            raise Unrecognised
        if len(self._open) >= limits.NESTING:
            raise Invalid(TOO_DEEP)
        self._open.append(element)
        if element.tag in SUITES:
            attributes["name"] = element.get("name")[:_SUITE_NAME_LENGTH]
            self.suites.append(element)
            if len(self.suites) > limits.CHALLENGE_CASES:
                raise TooLarge(f"The report has more than {limits.CHALLENGE_CASES:,} suites.")
        elif element.tag == "testcase":
            self.tests.append(element)
            check_case_count(len(self.tests))
        elif parent and element.tag in _TRIES:
            self._tries.add(parent.get("name"), parent)
            parent.tries.append(element)
        elif (
            parent
            and element.tag in _DETAILS
            and sum(other.tag == element.tag for other in parent.details) < _MAX_DETAILS_PER_TAG
        ):
            parent.details.append(element)

    def _end(self, name: str) -> None:
        self._open.pop()

    def _add_text(self, text: str) -> None:
        element = self._open[-1]
        if element.tag in _DETAILS and element.length <= 2 * limits.TEXT_BYTES:
            element.pieces.append(text)
            element.length += len(text)


def _refuse_entities(*declaration: object) -> None:
    raise Invalid("The XML declares entities, which are not read.")

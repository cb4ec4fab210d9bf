"""Parses the challenge form's case file. The browser resends it with each request, so the server stores no draft."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePath
from typing import Any, get_args

from django.http import HttpRequest, QueryDict
from django.utils.text import capfirst

from versalist.challenges import CaseSpec, ChallengeSpec, letter_answers
from versalist.choices import AnswersAre
from versalist.errors import Question, Refusal
from versalist.formats.casefiles.columns import Columns, choose_columns
from versalist.formats.casefiles.drafts import Draft, draft_of, without_unfinished_rows
from versalist.formats.casefiles.options import NO_HEADER, NONE, Options
from versalist.formats.casefiles.reading import read_case_file, read_pasted_cases
from versalist.formats.casefiles.table import Table, Unnamed
from versalist.utils.hashing import content_hash
from versalist.utils.text import storable
from versalist.utils.validation import validate

ROLES = ("expected", "choices", "private", "critical", "key", "tags")
_VALUE_SETTINGS = ("answer_separator", "decimal_mark", "answers_are", "judge_model")


@dataclass
class Upload:
    name: str
    title: str
    # Tells one file from the next, so that the sheet and header chosen for one are not applied to another.
    source: str
    options: Options
    problem: Refusal | None = None
    # Either the file is a whole challenge, or it is a table.
    whole: ChallengeSpec | None = None
    table: Table | None = None
    columns: Columns | None = None
    draft: Draft | None = None
    is_guessed: bool = False
    # The locations in the file of rows that lack an input or an expected value.
    unfinished: list[str] = field(default_factory=list)
    leaves_unfinished_out: bool = False

    @property
    def cases(self) -> list[CaseSpec]:
        source = self.whole or self.draft
        return source.cases if source else []

    @property
    def is_unreadable(self) -> bool:
        return not (self.table or self.whole or isinstance(self.problem, Question))

    @property
    def questions(self) -> dict[str, Question]:
        raised = {self.problem.setting: self.problem} if isinstance(self.problem, Question) else {}
        return (self.columns.questions if self.columns else {}) | raised

    @property
    def private_count(self) -> int:
        return sum(case.private for case in self.cases)

    @property
    def signature(self) -> str:
        """A hash of the column names, so that choices made for one table are not applied to a different one."""
        return content_hash(self.table.columns if self.table else [])

    @property
    def first_rows(self) -> list[list[Any]]:
        table = self.table
        return [[row.get(column, "") for column in table.columns] for row in table.rows[:3]] if table else []


def read_upload(request: HttpRequest, options: Options, *, may_guess: bool = False) -> Upload | None:
    """Only a preview may guess columns from their order, so nothing is saved on a guess that nobody saw."""
    upload = None
    if file := request.FILES.get("file"):
        name = storable(file.name or "")
        title = capfirst(re.sub(r"[_-]+", " ", PurePath(name).stem).strip())[:200]
        upload = Upload(name, title, content_hash([name, file.size]), options)
        _parse_into(upload, partial(read_case_file, name, file.read()), request.POST, may_guess)
    # A file input is hard to clear in a browser, so pasted rows replace a file that cannot be read.
    if (pasted := request.POST.get("pasted", "")).strip() and (upload is None or upload.is_unreadable):
        first_line = storable(pasted.strip().partition("\n")[0])
        upload = Upload("Pasted rows", upload.title if upload else "", content_hash(first_line.strip()), options)
        _parse_into(upload, partial(read_pasted_cases, pasted), request.POST, may_guess)
    return upload


def _parse_into(
    upload: Upload, read: Callable[[Options], dict[str, Any] | Table], posted: QueryDict, may_guess: bool
) -> None:
    if posted.get("settings_of") == upload.source:
        upload.options = replace(upload.options, **_settings(posted))
    try:
        content = read(upload.options)
        if isinstance(content, dict):
            upload.whole = _whole(content, upload.options)
            return
        upload.table = content
        is_chosen = posted.get("columns_of") == upload.signature
        options = replace(upload.options, **_chosen_columns(posted)) if is_chosen else upload.options
        upload.columns = choose_columns(content, options)
        if may_guess and not is_chosen and (by_order := _guess_by_order(content, upload.columns)):
            options = replace(options, **by_order)
            upload.columns, upload.is_guessed = choose_columns(content, options), True
        upload.options = options
        finished, upload.unfinished = without_unfinished_rows(content, upload.columns)
        upload.leaves_unfinished_out = posted.get("leave_out") == upload.signature
        upload.draft = draft_of(finished if upload.leaves_unfinished_out else content, upload.columns, options)
    except Refusal as refusal:
        upload.problem = refusal


def _whole(content: dict[str, Any], options: Options) -> ChallengeSpec:
    spec = validate(ChallengeSpec, {"slug": "unnamed", **content})
    places = [f"Case {number}" for number in range(1, len(spec.cases) + 1)]
    letter_answers(spec.cases, places, spec.answers_are or options.answers_are)
    spec.answers_are = "letter"
    return spec


def _settings(posted: QueryDict) -> dict[str, Any]:
    settings: dict[str, Any] = {name: storable(posted.get(name, "")).strip() or None for name in _VALUE_SETTINGS}
    header = posted.get("header", "")
    line = NO_HEADER if header == NONE else int(header) if re.fullmatch("[0-9]{1,7}", header) else None
    if settings["answers_are"] not in get_args(AnswersAre):
        settings["answers_are"] = None
    return settings | {"sheet": storable(posted.get("sheet", "")) or None, "header": line}


def _chosen_columns(posted: QueryDict) -> dict[str, Any]:
    return {"input": posted.getlist("column_input")} | {role: posted.get(f"column_{role}") or None for role in ROLES}


def _guess_by_order(table: Table, columns: Columns) -> dict[str, Any]:
    """Where no column has a usual name: the first that is not a count is the input, and the next the expected value."""
    free, guessed = columns.free(table), dict[str, Any]()
    inputs = columns.inputs
    if isinstance(columns.questions.get("input"), Unnamed):
        inputs = [name for name in free if not all(text.isdigit() for text in table.texts(name))][:1]
        guessed |= {"input": inputs} if inputs else {}
    if inputs and isinstance(columns.questions.get("expected"), Unnamed):
        later = [name for name in table.columns[table.columns.index(inputs[-1]) + 1 :] if name in free]
        guessed |= {"expected": later[0]} if later else {}
    return guessed

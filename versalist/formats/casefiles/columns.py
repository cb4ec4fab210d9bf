"""Which columns of a table are the input, the expected value and so on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from versalist.errors import Invalid, Question
from versalist.formats.casefiles import names, promptfoo
from versalist.formats.casefiles.choice_columns import choice_columns
from versalist.formats.casefiles.data_sets import VARIABLE, structure_in
from versalist.formats.casefiles.flags import flag_column
from versalist.formats.casefiles.input_columns import guessed_inputs, guessed_variables
from versalist.formats.casefiles.options import NONE, Options
from versalist.formats.casefiles.table import Table, Unnamed
from versalist.utils.placeholders import names_in
from versalist.utils.text import quoted

_SINGLE_ROLES = ("expected", "key", "private", "critical", "tags")
# These name what a question is about as often as they name its answer.
_TOPIC_NAMES = names.EXPECTED[-1]


@dataclass(slots=True)
class Columns:
    inputs: list[str] = field(default_factory=list)
    # Whether each input is a variable of its own, as in promptfoo's files.
    inputs_are_variables: bool = False
    # The column behind each other variable.
    variables: dict[str, str] = field(default_factory=dict)
    expected: str | None = None
    aliases: list[str] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)
    # The product's own checks, and promptfoo's.
    checks: str | None = None
    assertions: list[str] = field(default_factory=list)
    # Code that runs before the tests.
    setup: list[str] = field(default_factory=list)
    key: str | None = None
    private: str | None = None
    critical: str | None = None
    tags: str | None = None
    # What could not be guessed, by the option that settles it.
    questions: dict[str, Question] = field(default_factory=dict)

    def names(self) -> list[str]:
        single = [getattr(self, role) for role in (*_SINGLE_ROLES, "checks")]
        listed = [*self.inputs, *self.variables.values(), *self.aliases, *self.choices, *self.assertions, *self.setup]
        return [name for name in (*listed, *single) if name]

    def free(self, table: Table) -> list[str]:
        used = set(self.names())
        return [name for name in table.columns if name not in used]

    @contextmanager
    def asking(self) -> Iterator[None]:
        try:
            yield
        except Question as question:
            self.questions.setdefault(question.setting, question)


def choose_columns(table: Table, options: Options) -> Columns:
    """Checks the given columns against the table, and guesses the rest. A guess that is not safe becomes a question."""
    columns = _given(table, options)
    if "checks" in columns.free(table) and any(isinstance(structure_in(each), list) for each in table.filled("checks")):
        columns.checks = "checks"
    if not options.expected:
        columns.assertions = promptfoo.assertion_columns(table)
    if not (options.choices or columns.assertions):
        with columns.asking():
            columns.choices = choice_columns(table, columns.free(table))
    for role, usual in (("key", names.KEY), ("tags", names.TAGS)):
        if not getattr(options, role):
            setattr(columns, role, next(iter(_first_group(usual, columns.free(table))), None))
    if not (options.expected or columns.assertions):
        with columns.asking():
            columns.expected = _named_expected(table, columns.free(table))
    if columns.expected and promptfoo.holds_assertions(table, columns.expected):
        every = promptfoo.assertion_columns(table)
        columns.assertions, columns.expected = every if columns.expected in every else [columns.expected], None
    for role in ("private", "critical"):
        if not getattr(options, role):
            with columns.asking():
                setattr(columns, role, flag_column(table, role, columns.free(table)))
    free = columns.free(table)
    columns.aliases = [name for name in names.ALIASES if name in free and columns.expected]
    if columns.expected == "test_list":
        columns.setup = [name for name in ("test_imports", "test_setup_code") if name in free]
    with columns.asking():
        _choose_inputs(table, columns, options)
    if not (options.expected or "expected" in columns.questions or _has_answers(columns, options)):
        with columns.asking():
            columns.expected = _remaining_expected(table, columns)
    return columns


def _given(table: Table, options: Options) -> Columns:
    columns = Columns([name for asked in options.input for name in _found(table, asked, "input")])
    for role in _SINGLE_ROLES:
        if (asked := getattr(options, role)) and (found := _found(table, asked, role)):
            if len(found) > 1:
                raise Invalid(f"Only one column can be the {role}, and {quoted(asked)} names {len(found)}.")
            setattr(columns, role, found[0])
    columns.choices = _found(table, options.choices, "choices") if options.choices else []
    for name in names_in(options.prompt):
        if name in ("input", "choices") and VARIABLE + name not in table.columns:
            continue
        if column := table.find(name, by_position=False):
            columns.variables[name] = column
        else:
            columns.questions["prompt"] = Question(
                f"The prompt names {{{{{name}}}}}, and there is no such column. There are: {table.column_list()}.",
                setting="prompt",
            )
    if "input" not in names_in(options.prompt):
        columns.inputs = [name for name in columns.inputs if name not in columns.variables.values()]
    if columns.expected and columns.expected in (*columns.inputs, *columns.variables.values()):
        message = f"The column {quoted(columns.expected)} cannot be both the input and the expected value."
        columns.questions["expected"] = Question(message, setting="expected")
    return columns


def _found(table: Table, asked: str, role: str) -> list[str]:
    """The columns that an option names. Commas part several."""
    if asked == NONE and (role != "input" or NONE not in table.columns):
        return []
    found = [whole] if (whole := table.find(asked)) else [table.find(part) for part in asked.split(",")]
    if not all(found):
        raise Invalid(f"There is no column {quoted(asked)}. The columns are: {table.column_list()}.")
    return [name for name in found if name]


def _first_group(usual: list[list[str]], free: list[str]) -> list[str]:
    return next((found for group in usual if (found := [name for name in group if name in free])), [])


def _named_expected(table: Table, free: list[str]) -> str | None:
    found = _first_group(names.EXPECTED, free)
    suggested = [name for name in free if names.suggests_answer(name) and not name.startswith(VARIABLE)]
    if not found or found[0] not in (*names.EXPECTED[0], *names.EXPECTED[1], "test_list"):
        found = [*suggested, *(name for name in found if name in names.EXPECTED[3] or not suggested)]
    elif found[0] in names.EXPECTED[1] and "label" in free:
        found.append("label")
    if found == ["label"]:
        found += [name for name in ("label_text", "label_name") if name in free]
    if found and found[0] in _TOPIC_NAMES and {"question", "problem", "prompt"}.intersection(free):
        found += [name for name in free if name not in names.KNOWN and not names.is_remark(name) and not _is_flag(name)]
    if len(found := table.distinct(found)) > 1:
        raise Question(
            f"Which column holds the expected value: {' or '.join(map(quoted, found[:5]))}?",
            setting="expected",
            answers=found,
        )
    return found[0] if found else None


def _is_flag(name: str) -> bool:
    return bool(names.words_of(name) & {"private", "public", "critical"})


def _choose_inputs(table: Table, columns: Columns, options: Options) -> None:
    free = columns.free(table)
    own_variables = [name for name in free if name.startswith(VARIABLE)]
    has_input = any(name in table.columns for group in names.INPUT for name in group)
    if any(name.startswith(VARIABLE) for name in table.columns):
        columns.inputs_are_variables = not has_input and all(name.startswith(VARIABLE) for name in columns.inputs)
    else:
        columns.inputs_are_variables = bool(columns.assertions) and "assert" not in columns.assertions
    if "input" in names_in(options.prompt) and "input" not in columns.variables:
        columns.inputs_are_variables = False
    is_placed = bool(columns.variables) and ("input" in columns.variables or "input" not in names_in(options.prompt))
    if not (options.input or is_placed):
        if columns.inputs_are_variables:
            plain = [name for name in free if not name.startswith("__")]
            columns.inputs = guessed_variables(table, own_variables or plain, [columns.expected, *columns.assertions])
        else:
            unsettled = columns.questions["expected"].answers if "expected" in columns.questions else []
            candidates = [name for name in free if name not in unsettled and name not in own_variables]
            columns.inputs = guessed_inputs(table, candidates, columns.expected)
    elif is_placed and not options.input and "input" in free:
        columns.inputs = ["input"]
    # With an input or a prompt, the other variables are not sent. A judge's criteria may name them.
    if not columns.inputs_are_variables or options.prompt:
        columns.variables |= {name.removeprefix(VARIABLE): name for name in own_variables}
    for name in names_in(options.criteria or ""):
        if (column := table.find(name, by_position=False)) and not columns.inputs_are_variables and name != "input":
            columns.variables.setdefault(name, column)


def _has_answers(columns: Columns, options: Options) -> bool:
    ends_with_answer = columns.inputs == ["messages"]
    in_choices = columns.choices == ["target_scores"]
    return bool(
        columns.expected or columns.assertions or columns.checks or ends_with_answer or in_choices or options.criteria
    )


def _remaining_expected(table: Table, columns: Columns) -> str | None:
    """Beside a question, the only other column is its answer."""
    free = columns.free(table)
    likely = [name for name in free if not names.is_remark(name)]
    if "input" not in columns.questions:
        if len(likely) == 1 and likely[0] not in names.QUESTION_PARTS and table.filled(likely[0]):
            return likely[0]
        if not free:
            return None
    raise Unnamed(
        f"Say which column is the expected value. The columns are: {table.column_list()}.",
        setting="expected",
        answers=(likely or free)[1:] if "input" in columns.questions else likely or free,
    )

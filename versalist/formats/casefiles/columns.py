"""Which columns of a table are the input, the expected value and so on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from versalist.choices import LETTERS
from versalist.errors import Invalid, Question
from versalist.formats.casefiles import names, promptfoo
from versalist.formats.casefiles.agent_columns import agent_columns
from versalist.formats.casefiles.choice_columns import choice_columns, with_wrong_answers
from versalist.formats.casefiles.data_sets import VARIABLE, structure_in
from versalist.formats.casefiles.flags import flag_column
from versalist.formats.casefiles.input_columns import guessed_inputs, guessed_variables
from versalist.formats.casefiles.options import NONE, Options
from versalist.formats.casefiles.table import Table, Unnamed
from versalist.utils.placeholders import names_in
from versalist.utils.text import quoted

_SINGLE_ROLES = ("expected", "key", "private", "critical", "tags")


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
    # The column behind each of a case's turns, tools, calls and state.
    agent: dict[str, str] = field(default_factory=dict)
    key: str | None = None
    private: str | None = None
    critical: str | None = None
    tags: str | None = None
    # What could not be guessed, by the option that settles it.
    questions: dict[str, Question] = field(default_factory=dict)

    def names(self) -> list[str]:
        single = [getattr(self, role) for role in (*_SINGLE_ROLES, "checks")]
        listed = [*self.inputs, *self.variables.values(), *self.aliases, *self.choices, *self.assertions, *self.setup]
        return [name for name in (*listed, *self.agent.values(), *single) if name]

    @property
    def calls(self) -> list[str]:
        return [column for part, column in self.agent.items() if part.endswith("_calls")]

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
    columns.agent = agent_columns(table, columns.free(table), has_input=bool(columns.inputs or columns.variables))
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
        if not (options.key or columns.expected) and _is_answer_key(table, columns):
            columns.expected, columns.key = columns.key, None
    if columns.expected and promptfoo.holds_assertions(table, columns.expected):
        every = promptfoo.assertion_columns(table)
        columns.assertions, columns.expected = every if columns.expected in every else [columns.expected], None
    for role in ("private", "critical"):
        if not getattr(options, role):
            with columns.asking():
                setattr(columns, role, flag_column(table, role, columns.free(table)))
    free = columns.free(table)
    columns.aliases = [name for name in names.ALIASES if name in free and columns.expected]
    if columns.expected and not (options.choices or columns.choices) and options.scorer in (None, "choice"):
        columns.choices = with_wrong_answers(columns.expected, free)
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
    filled = [name for name in free if table.filled(name)]
    found = table.distinct(_answer_candidates(filled) or _answer_candidates(free))
    if len(found) > 1:
        raise Question(
            f"Which column holds the expected value: {' or '.join(map(quoted, found[:5]))}?",
            setting="expected",
            answers=found,
        )
    return found[0] if found else None


def _answer_candidates(free: list[str]) -> list[str]:
    """The columns whose names have an equal claim to be the expected value."""
    usual = _first_group(names.EXPECTED, free)
    best = usual[0] if usual else None
    others = [name for name in free if name not in (*usual, *names.ALIASES) and not name.startswith(VARIABLE)]
    suggested = [name for name in others if names.suggests_answer(name)]
    claimed = [name for name in suggested if names.claims_answer(name)]
    if best in (*names.SURE_ANSWERS, *names.TEST_LISTS):
        return usual
    if best in names.USUAL_ANSWERS:
        # Beside "Correct answer", "Answer" may be what a model said.
        return [*claimed, *usual, *(name for name in others if name == "label")]
    if suggested:
        # Beside "Expected result", "Output" is what a model said. Beside "Correct?", a response may be the answer.
        rivals = [name for name in usual if not claimed or name == "label"]
        return [*suggested, *(name for name in rivals if name in names.LABELS or suggested == ["correct"])]
    if usual == ["label"]:
        return [*usual, *(name for name in others if name in ("label_text", "label_name"))]
    # These name what a question is about as often as they name its answer.
    if best in names.TOPICS and {"question", "problem", "prompt"}.intersection(free):
        unknown = [name for name in others if name not in names.KNOWN]
        return [*usual, *(name for name in unknown if not names.is_remark(name) and not _is_flag(name))]
    return usual


def _is_answer_key(table: Table, columns: Columns) -> bool:
    """In a quiz, "Key" holds the right option's letter."""
    return bool(columns.choices) and columns.key == "key" and set(table.texts("key")) <= set(LETTERS)


def _is_flag(name: str) -> bool:
    return bool(names.words_of(name) & {"private", "public", "critical"})


def _choose_inputs(table: Table, columns: Columns, options: Options) -> None:
    free = columns.free(table)
    own_variables = [name for name in free if name.startswith(VARIABLE)]
    has_input = not names.INPUT_NAMES.isdisjoint(table.columns)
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
            columns.inputs = guessed_inputs(table, candidates, columns.expected, columns.choices)
    elif is_placed and not options.input and "input" in free:
        columns.inputs = ["input"]
    # With an input or a prompt, the other variables are not sent. A judge's criteria may name them.
    if not columns.inputs_are_variables or options.prompt:
        columns.variables |= {name.removeprefix(VARIABLE): name for name in own_variables}
    for name in names_in(options.criteria or ""):
        if (column := table.find(name, by_position=False)) and not columns.inputs_are_variables and name != "input":
            columns.variables.setdefault(name, column)


def _has_answers(columns: Columns, options: Options) -> bool:
    ends_with_answer = columns.inputs in (["messages"], ["conversations"])
    in_choices = any(name in names.SCORED_CHOICES for name in columns.choices)
    has_checks = columns.assertions or columns.checks or columns.calls
    return bool(columns.expected or has_checks or ends_with_answer or in_choices or options.criteria)


def _remaining_expected(table: Table, columns: Columns) -> str | None:
    """Beside a question, the only other column is its answer."""
    free = columns.free(table)
    likely = [name for name in free if not names.is_remark(name)]
    if "input" not in columns.questions:
        if len(likely) == 1 and not names.is_question_part(likely[0]) and table.filled(likely[0]):
            return likely[0]
        if not free:
            return None
    raise Unnamed(
        f"Say which column is the expected value. The columns are: {table.column_list()}.",
        setting="expected",
        answers=(likely or free)[1:] if "input" in columns.questions else likely or free,
    )

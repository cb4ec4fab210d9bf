"""Turns a table's rows into cases."""

import re
from functools import partial
from typing import Any

from versalist import limits
from versalist.challenges import CaseSpec
from versalist.choices import LETTERS
from versalist.errors import Invalid, Refusal
from versalist.formats.casefiles import names, promptfoo
from versalist.formats.casefiles.agent_columns import agent_parts
from versalist.formats.casefiles.answers import expected_values
from versalist.formats.casefiles.columns import Columns
from versalist.formats.casefiles.data_sets import VARIABLE, labelled_options, scored_options, structure_in
from versalist.formats.casefiles.flags import flag_of
from versalist.formats.casefiles.options import Options
from versalist.formats.casefiles.table import BrokenCell, Table, column_name, is_filled
from versalist.utils.json_text import parse_json
from versalist.utils.placeholders import fill, filled_length, names_in
from versalist.utils.text import as_text, quoted
from versalist.utils.validation import validate

Record = dict[str, Any]

_ROLES = {"developer": "system", "human": "user", "gpt": "assistant"}
_AHEAD = (*names.CONTEXT, *names.HEADINGS)


def cases_of(table: Table, columns: Columns, options: Options) -> list[CaseSpec]:
    used, cases = columns.names(), []
    for row, place in zip(table.rows, table.places, strict=True) if table.sheet else ():
        if broken := next((name for name in used if isinstance(row.get(name), BrokenCell)), None):
            raise Invalid(f"{place}: {quoted(broken)} {row[broken]}.")
    for row, place, expected in zip(table.rows, table.places, expected_values(table, columns, options), strict=True):
        try:
            cases.append(validate(CaseSpec, _case(row, columns, options, expected)))
        except Refusal as refusal:
            refusal.message = f"{place}: {refusal.message}"
            raise
    return cases


def _case(row: Record, columns: Columns, options: Options, expected: Any) -> Record:
    case = _question(row, columns) | agent_parts(row, columns.agent)
    if case.get("messages") and case["messages"][-1]["role"] == "assistant" and not columns.expected:
        # As in a file for fine-tuning, the chat ends with its answer.
        expected = case["messages"].pop()["content"]
    if columns.expected in columns.choices:
        # Sorted, so that the right option is not always the first.
        case["choices"] = sorted({as_text(row[name]).strip() for name in columns.choices if is_filled(row.get(name))})
        expected = dict(zip(case["choices"], LETTERS, strict=False)).get(as_text(row.get(columns.expected)).strip())
    elif columns.choices:
        case["choices"], expected = _choices(row, columns.choices, expected)
    if expected is not None:
        case["expected"] = expected
    if checks := _checks(row, columns, options, case.get("vars", {})):
        case["checks"] = checks
    if columns.key and is_filled(row.get(columns.key)):
        case["key"] = row[columns.key]
    for role, column in (("private", columns.private), ("critical", columns.critical)):
        if column and flag_of(row, role, column):
            case[role] = True
    if columns.tags and is_filled(tags := row.get(columns.tags)):
        case["tags"] = (
            promptfoo.split_list(as_text(tags)) if columns.tags.startswith("__") else split_tags(as_text(tags))
        )
    return case


def _question(row: Record, columns: Columns) -> Record:
    case: Record = {}
    sources = columns.variables
    is_plain = len(columns.inputs) == 1 and columns.inputs[0] in names.INPUT_NAMES and not sources
    if columns.inputs_are_variables and not is_plain:
        sources = {name.removeprefix(VARIABLE): name for name in columns.inputs} | sources
    elif len(columns.inputs) == 1 and (messages := _chat(row.get(columns.inputs[0]))):
        case["messages"] = messages
    elif cells := {name: as_text(row[name]) for name in columns.inputs if is_filled(row.get(name))}:
        ordered = sorted(cells, key=lambda name: (name not in _AHEAD, name))
        lines = (f"{name}: {cells[name]}" for name in ordered)
        case["input"] = cells[ordered[0]] if len(columns.inputs) == 1 else "\n".join(lines)
    # An empty cell is an empty value, while a record may lack a variable.
    variables = {
        name: row.get(column, "")
        for name, column in sources.items()
        if column in row or not column.startswith(VARIABLE)
    }
    if variables:
        case["vars"] = variables
    if not any(map(is_filled, [case.get("input"), case.get("messages"), *variables.values()])):
        raise Invalid(f"the input ({', '.join(columns.inputs or sources.values())}) is empty or missing.")
    if columns.assertions:
        _check_variables(variables)
    return case


def _check_variables(variables: Record) -> None:
    for name, value in variables.items():
        if isinstance(value, str) and value.startswith("file://"):
            raise Invalid(f"the variable {quoted(name)} names a file, which is not read. Write its text in place.")
        if isinstance(value, list) and value and isinstance(value[0], str):
            raise Invalid(f"promptfoo makes a case of each value of {quoted(name)}. Give each a row of its own.")


def _chat(cell: Any) -> list[Record]:
    """Empty unless the cell is a list of chat messages."""
    value = structure_in(cell)
    if not (isinstance(value, list) and all(isinstance(each, dict) for each in value)):
        return []
    if all({"from", "value"} <= each.keys() for each in value):  # ShareGPT
        value = [{"role": each["from"], "content": each["value"]} for each in value]
    return [_message(each) for each in value] if all({"role", "content"} <= each.keys() for each in value) else []


def _message(message: Record) -> Record:
    role, content = as_text(message["role"]), message["content"]
    if isinstance(content, list):
        if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in content):
            raise Invalid("a message holds something other than text.")
        content = "\n".join(part["text"] for part in content)
    # OpenAI's evals write their examples as system messages with these names.
    if message.get("name") in ("example_user", "example_assistant"):
        role = message["name"].removeprefix("example_")
    return {"role": _ROLES.get(role, role), "content": as_text(content or "")}


def _choices(row: Record, columns: list[str], expected: Any) -> tuple[list[str], Any]:
    """Also returns the expected value, as a letter where it named an option by the file's own label."""
    if len(columns) > 1:
        texts = [as_text(row[name]) if is_filled(row.get(name)) else "" for name in columns]
        while texts and not texts[-1]:
            texts.pop()
        return texts, expected
    if not is_filled(cell := structure_in(row.get(columns[0]))):
        return [], expected
    if not (found := labelled_options(cell)):
        raise Invalid(f'{quoted(columns[0])} is not a list of options. Write it as ["one", "two"].')
    texts, labels = found
    if expected is None:
        return texts, scored_options(cell) or None
    return texts, dict(zip(labels, LETTERS, strict=False)).get(as_text(expected), expected)


def _checks(row: Record, columns: Columns, options: Options, variables: Record) -> list[Any]:
    own = structure_in(row.get(columns.checks or "")) if columns.checks else None
    checks = list(own) if isinstance(own, list) else [own] if is_filled(own) else []
    if columns.assertions:
        promptfoo.check_settings(row)
    for column in columns.assertions:
        if is_filled(row.get(column)):
            checks += promptfoo.checks_of(row[column], options.judge_model, partial(_filled_in, row, variables))
    return checks


def _filled_in(row: Record, variables: Record, text: str, is_criteria: bool) -> str:
    """A judge fills in the case's variables itself."""
    values = {}
    for name in names_in(text):
        column = next((each for each in (VARIABLE + name, column_name(name)) if each in row), None)
        if column is None and name not in variables:
            raise Invalid(f"an assertion names {{{{{name}}}}}, and the row has no such value.")
        if not (is_criteria and name in variables):
            values[name] = as_text(row[column] if column else variables[name])
    if re.search(r"\{%|\{\{ ?[\w.]{1,100} ?[|(\[]", text):
        raise Invalid("an assertion's template is not read. Only {{name}} is.")
    if values and filled_length(text, values) > limits.TEXT_BYTES:
        raise Invalid("an assertion, filled in, is larger than 1 MB.")
    return fill(text, values)


def split_tags(cell: str) -> list[str]:
    tags = parse_json(cell) if cell.startswith(('["', "[]")) else re.split("[,;|]", cell)
    return list(dict.fromkeys(name for tag in tags if (name := as_text(tag).strip())))

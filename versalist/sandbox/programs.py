"""Extracts the program from an agent's reply."""

import ast
import re
import textwrap
from dataclasses import dataclass

from versalist.sandbox.compiling import parsed

_OPENING_FENCE = re.compile(r"( *+)[^`~]*+(`{3,}+|~{3,}+)[ \t]*+([\w+#.-]*+)[^`]*+")
_PYTHON_TAG = re.compile(r"py(thon)?[\d.]*", re.IGNORECASE)
_DEFINITION = re.compile(r"^(?:async def|def|class) +(\w+)", re.MULTILINE)
_CODE_START = re.compile(r"(?:async def|def|class) +\w+ *[(:\[]|import +\w|from +[\w.]+ +import |@\w|\w+ *= |[ \t]+\S")
_FUTURE_IMPORT = re.compile(r"^from __future__ import [\w, ]+.*\n?", re.MULTILINE)
# Each block or cut that is tried costs a compilation.
_MAX_BLOCKS = 20
_MAX_CUTS = 10


@dataclass(slots=True, frozen=True)
class _Prompt:
    """A case's input that ends in a Python function. If `is_open`, `source` stops where the missing body goes."""

    source: str
    function: str
    indent: str
    is_open: bool


def program_in(reply: str, case_input: str) -> str:
    blocks = _code_blocks(_plain_lines(reply))
    code = _joined(blocks)
    prompt = _prompt_in(case_input)
    if prompt is None:
        return textwrap.dedent(code)
    for candidate in (code, textwrap.dedent(code)):
        if prompt.function in _DEFINITION.findall(candidate):
            return _redefined(prompt, candidate)
    if not prompt.is_open:
        return textwrap.dedent(code)
    completions = [prompt.source + body for block in blocks for body in _as_bodies(block, prompt.indent)]
    return next(filter(parsed, completions), completions[0])


def entry_point_in(case_input: str) -> str | None:
    tree = _tree_of_input(_plain_lines(case_input))
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)] if tree else []
    return functions[-1].name if functions else None


def _plain_lines(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text).removeprefix("\ufeff")


def _tree_of_input(source: str) -> ast.Module | None:
    """A signature with no docstring is not valid Python until it has a body."""
    return parsed(source) or parsed(f"{source.rstrip()}\n    pass")


def _prompt_in(case_input: str) -> _Prompt | None:
    source = _plain_lines(case_input)
    tree = _tree_of_input(source)
    if not tree or not tree.body or not isinstance(function := tree.body[-1], ast.FunctionDef | ast.AsyncFunctionDef):
        return None
    lines = source.rstrip().split("\n")
    last = function.body[-1]
    margin = "".join(lines[last.lineno - 1 : last.lineno])[: last.col_offset]
    indent = margin if margin.isspace() else "    "
    match last:
        case ast.Expr(value=ast.Constant(value=str())):
            is_open = not margin.strip()
        case ast.Pass() | ast.Expr(value=ast.Constant()) | ast.Raise():
            is_placeholder = not isinstance(last, ast.Raise) or "NotImplementedError" in lines[last.lineno - 1]
            is_open = is_placeholder and not margin.strip()
            lines = lines[: last.lineno - 1] if is_open else lines
        case _:
            is_open = False
    return _Prompt("\n".join(lines) + "\n", function.name, indent, is_open)


def _redefined(prompt: _Prompt, code: str) -> str:
    """The input goes first, for its imports and helpers. The reply's function then replaces the input's."""
    first = "".join(line.rstrip() + "\n" for line in _FUTURE_IMPORT.findall(code))
    closing = f"{prompt.indent}pass\n" if prompt.is_open else ""
    return f"{first}{prompt.source}{closing}\n\n{_FUTURE_IMPORT.sub('', code)}"


def _as_bodies(code: str, indent: str) -> list[str]:
    """The ways to indent code as a function's body, the likeliest first."""
    if code[:1].isspace():
        return [code, textwrap.indent(textwrap.dedent(code), indent), indent + code.lstrip()]
    first_line_lost, all_lost = indent + code, textwrap.indent(code, indent)
    at_margin = next((line for line in code.split("\n")[1:] if line[:1].strip() not in ("", "#")), None)
    if at_margin is None or _DEFINITION.match(at_margin):
        return [first_line_lost, all_lost]
    return [all_lost, first_line_lost]


def _code_blocks(reply: str) -> list[str]:
    """Returns at least one block, which may be empty."""
    # Fences in a docstring or a string are part of the program.
    if _is_code(reply):
        return [_trimmed(reply)]
    # A model that continues its prompt closes a fence that it never opened.
    before, _, after = reply.partition("\n```\n")
    if "```" not in after and " " in before.strip() and not before.startswith("#") and _is_code(before):
        return [_trimmed(before)]
    fenced = [(tag, _trimmed(code)) for tag, code in _fenced(reply) if code.strip()]
    python = [code for tag, code in fenced if _PYTHON_TAG.fullmatch(tag) or not tag]
    blocks = [code for code in python if not code.startswith(">>>")] or [code for _, code in fenced[:1]]
    if inline := not blocks and re.fullmatch(r"(`+)(?:python )?([^`]+)\1", reply.strip()):
        return [_trimmed(inline[2])]
    return blocks[:_MAX_BLOCKS] or [_without_prose(reply)]


def _is_code(text: str) -> bool:
    return bool(parsed(text) or parsed(f"async def body():\n{text}"))


def _trimmed(code: str) -> str:
    """Without blank lines around it, but with the first line's indentation."""
    blank = code[: len(code) - len(code.lstrip())]
    return code[blank.rfind("\n") + 1 :].rstrip() + "\n"


def _fenced(reply: str) -> list[tuple[str, str]]:
    blocks: list[tuple[str, list[str]]] = []
    fence = margin = ""
    for line in reply.split("\n"):
        if not fence:
            if found := _OPENING_FENCE.fullmatch(line):
                margin, fence, tag = found.groups()
                blocks.append((tag, []))
            continue
        content = line.removeprefix(margin)
        before = content.rstrip().rstrip(fence[0])
        # A fence that is indented further is inside a docstring.
        if content.rstrip().endswith(fence) and (before.strip() or len(before) < 4):
            content, fence = before, ""
        blocks[-1][1].append(content)
    return [(tag, "\n".join(lines)) for tag, lines in blocks]


def _without_prose(reply: str) -> str:
    """Drops sentences before and after unfenced code, but never code that merely fails to compile."""
    lines = _trimmed(reply).split("\n")
    start = next((place for place, line in enumerate(lines) if _CODE_START.match(line)), 0)
    if all(_is_prose(line) for line in lines[:start] if line.strip()):
        lines = lines[start:]
    ends = [place for place, line in enumerate(lines) if place and line[:1].strip()]
    for end in [len(lines), *ends[::-1][:_MAX_CUTS], *ends[:_MAX_CUTS]]:
        code = _trimmed("\n".join(lines[:end]))
        if all(map(_is_prose, lines[end : end + 1])) and _is_code(code):
            return code
    return _trimmed("\n".join(lines))


def _is_prose(line: str) -> bool:
    looks_like_it = re.match(r"[A-Z][a-z']*[ ,:!.]|[#*`-]", line)
    return bool(looks_like_it) and (line.startswith("#") or not parsed(line))


def _joined(blocks: list[str]) -> str:
    """Joins the blocks with definitions, and their imports. Drops usage examples, output and the agent's own tests."""
    defining = [block for block in blocks if not all(map(_is_test, _DEFINITION.findall(block)))]
    if not defining:
        return "\n".join(filter(parsed, blocks)) or blocks[0]
    sound = [block for block in defining if parsed(block)] or defining[-1:]
    earlier = blocks[: blocks.index(sound[-1])]
    return "\n".join([*(block for block in earlier if block in sound or _is_preamble(block)), sound[-1]])


def _is_test(name: str) -> bool:
    return name.startswith(("test_", "Test"))


def _is_preamble(block: str) -> bool:
    tree = parsed(block)
    kinds = ast.Import | ast.ImportFrom | ast.Assign | ast.AnnAssign
    return tree is not None and all(isinstance(node, kinds) for node in tree.body)

"""Compiles a scorer or a challenge's tools, and lists what the source defines and imports. Nothing is executed.

It also runs in a process of its own, and so imports nothing but the standard library.
"""

import ast
from collections.abc import Iterator
from typing import Any

FILE_NAME = "<source>"

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_OWN_SCOPE = _Function | ast.ClassDef | ast.Lambda | ast.comprehension


def compile_source(source: str) -> dict[str, Any]:
    """The fields of `sources.Source`, as values that can be marshalled."""
    tree = ast.parse(source, FILE_NAME)
    nodes, unconditional = list(ast.walk(tree)), set(tree.body)
    signatures: dict[str, dict[str, Any] | None] = {}
    for node in _top_level(tree):
        for name in _names_bound(node):
            # A decorator can change a function's parameters.
            is_plain = isinstance(node, _Function) and not node.decorator_list and node in unconditional
            signatures[name] = _signature(node) if is_plain else None  # type: ignore[arg-type]
    guarded = {each for node in nodes for each in _optional_statements(node)}
    imports = [(module, node.lineno) for node in nodes if node not in guarded for module in _imported(node)]  # type: ignore[attr-defined]
    awaits = {"asyncio" for node in nodes if isinstance(node, ast.AsyncFunctionDef)}
    return {
        "code": compile(tree, FILE_NAME, "exec", dont_inherit=True, optimize=0),
        "line_count": source.count("\n") + source.count("\r") + 1,
        "signatures": signatures,
        "is_dynamic": "*" in signatures or any(getattr(node, "id", None) in ("globals", "exec") for node in nodes),
        "classes": {node.name for node in nodes if isinstance(node, ast.ClassDef)},
        "imports": imports,
        "modules": {module for module, _ in imports} | awaits,
    }


def _top_level(scope: ast.AST) -> Iterator[ast.AST]:
    for node in ast.iter_child_nodes(scope):
        yield node
        if not isinstance(node, _OWN_SCOPE):
            yield from _top_level(node)


def _names_bound(node: ast.AST) -> list[str]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [node.name]
        case ast.Name(ctx=ast.Store()):
            return [node.id]
        case ast.ImportFrom():
            return [alias.asname or alias.name for alias in node.names]
    return []


def _signature(function: ast.FunctionDef | ast.AsyncFunctionDef) -> dict[str, Any]:
    taken = function.args
    positional = [each.arg for each in taken.posonlyargs + taken.args]
    keywords = dict(zip((each.arg for each in taken.kwonlyargs), taken.kw_defaults, strict=True))
    return {
        "line": function.lineno,
        "positional": positional,
        "names": [*positional, *keywords],
        "required": positional[: len(positional) - len(taken.defaults)]
        + [name for name, default in keywords.items() if default is None],
        "takes_more": taken.vararg is not None,
        "takes_any_name": taken.kwarg is not None,
    }


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return ["." * node.level + (node.module or "")]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def _optional_statements(node: ast.AST) -> list[ast.stmt]:
    """Where an import may fail, or is never reached."""
    match node:
        case ast.Try() if _catches_imports(node):
            return node.body
        case ast.If(test=ast.Name(id="TYPE_CHECKING") | ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()])):
            return node.body
    return []


def _catches_imports(attempt: ast.Try) -> bool:
    caught = {getattr(node, "id", "") for each in attempt.handlers if each.type for node in ast.walk(each.type)}
    return bool(caught & {"ImportError", "ModuleNotFoundError", "Exception"}) or any(
        each.type is None for each in attempt.handlers
    )

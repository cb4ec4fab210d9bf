"""Compiles test code so that it counts the assertions it executes.

It also runs in a process of its own, and so imports nothing but the standard library.
"""

import ast
import re
from types import CodeType

FILE_NAME = "<tests>"
# Not identifiers, so that no program or test can shadow them.
COUNT_HOOK = "<count>"
TRACK_HOOK = "<track>"

_TEST_NAME = re.compile(r"test($|[_\dA-Z])")

# The code, whether it holds any assertion, and whether it imports unittest.
Compiled = tuple[CodeType, bool, bool]


def compile_source(source: str) -> Compiled:
    tree = ast.parse(source, FILE_NAME)
    _replace_final_exit(tree.body)
    _track_tests(tree)
    instrumenter = _Instrumenter()
    instrumenter.visit(tree)
    code = compile(ast.fix_missing_locations(tree), FILE_NAME, "exec", dont_inherit=True, optimize=0)
    return code, instrumenter.has_assertions, instrumenter.uses_unittest


def _last_name(node: ast.expr | None) -> str:
    if isinstance(node, ast.Call):
        node = node.func
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _replace_final_exit(body: list[ast.stmt]) -> None:
    """Rewrites a final `sys.exit(status)` as an assertion, so that tests which exit with zero can pass."""
    match body[-1:]:
        case [ast.If(body=inner, orelse=otherwise)]:
            _replace_final_exit(inner)
            _replace_final_exit(otherwise)
        case [ast.Expr(value=ast.Call() as call) | ast.Raise(exc=ast.Call() as call) as last]:
            if ast.unparse(call.func) not in ("sys.exit", "exit", "quit", "SystemExit"):
                return
            status = call.args[0] if call.args else ast.Constant(None)
            if isinstance(status, ast.Call) and ast.unparse(status.func) == "unittest.main":
                body[-1] = ast.copy_location(ast.Expr(status), last)
            else:
                refusal = ast.Assert(ast.UnaryOp(ast.Not(), status), ast.Constant("the tests exit with a failure"))
                refusal.uncounted = True  # type: ignore[attr-defined]
                body[-1] = ast.copy_location(refusal, last)


def _track_tests(scope: ast.AST) -> None:
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            required = len(node.args.posonlyargs + node.args.args) - len(node.args.defaults)
            if _TEST_NAME.match(node.name) or (node.name == "check" and required == 1):
                node.decorator_list.insert(0, ast.Name(TRACK_HOOK, ast.Load()))
        elif not isinstance(node, ast.ClassDef | ast.expr):
            _track_tests(node)


def _always_fails(statement: ast.stmt) -> bool:
    match statement:
        case ast.Raise(exc=error):
            return _last_name(error) == "AssertionError"
        case ast.Assert(test=ast.Constant(value=value)):
            return not value
        case ast.Expr(value=ast.Call(func=ast.Attribute(attr="fail"))):
            return True
    return False


def _is_assertion(node: ast.AST) -> bool:
    """A guard such as `if wrong: raise AssertionError` checks something even when it does not fire."""
    if isinstance(node, ast.Assert):
        return not hasattr(node, "uncounted")
    if isinstance(node, ast.If):
        branches = node.body + node.orelse
    elif isinstance(node, ast.Try):
        branches = node.body + node.orelse + [statement for handler in node.handlers for statement in handler.body]
    elif isinstance(node, ast.For | ast.While):
        branches = node.orelse
    else:
        return False
    return any(map(_always_fails, branches))


class _Instrumenter(ast.NodeTransformer):
    has_assertions = False
    uses_unittest = False

    def visit(self, node: ast.AST) -> ast.AST | list[ast.AST]:
        if isinstance(node, ast.Constant | ast.Name):
            return node
        if isinstance(node, ast.Import | ast.ImportFrom):
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module or ""]
            self.uses_unittest |= any(module.partition(".")[0] == "unittest" for module in modules)
        if isinstance(node, ast.ClassDef):
            self.uses_unittest |= any(_last_name(base).endswith("TestCase") for base in node.bases)
        is_assertion = _is_assertion(node)
        self.generic_visit(node)
        if is_assertion:
            return [ast.copy_location(ast.Expr(self._count()), node), node]
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load) and node.attr.startswith("assert"):
            pair = ast.Tuple([self._count(), node], ast.Load())
            return ast.copy_location(ast.Subscript(pair, ast.Constant(1), ast.Load()), node)
        return node

    def _count(self) -> ast.Call:
        self.has_assertions = True
        return ast.Call(ast.Name(COUNT_HOOK, ast.Load()), [], [])

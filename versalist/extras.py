"""What the light distribution, `versalist-client`, leaves out, and how to get it."""

import shlex
from functools import cache
from importlib.util import find_spec

from versalist.errors import Refusal

# For each extra of client/pyproject.toml: what needs it, and the modules that show it to be there.
EXTRAS = {
    "mcp": ("Serving MCP", ("mcp",)),
    "ollama": ("--model ollama/…", ("genai_prices", "openai", "pydantic_ai")),
    "protobuf": ("Reading a trace in protobuf", ("google.protobuf", "opentelemetry.proto")),
    "schemas": ("Scoring by a JSON Schema on this machine", ("jsonschema_rs",)),
    "workbooks": ("Reading a workbook", ("python_calamine",)),
}


class NotInstalled(Refusal):
    code = "NOT_INSTALLED"


@cache
def has_extra(name: str) -> bool:
    try:
        return all(map(find_spec, EXTRAS[name][1]))
    except ModuleNotFoundError:
        return False


def require_extra(name: str) -> None:
    if not has_extra(name):
        raise NotInstalled(
            f"{EXTRAS[name][0]} needs the extra `{name}`, which versalist-client leaves out. "
            f"Install it again as versalist-client[{name}], or run: pip install {shlex.join(_packages_of(name))}"
        )


def _packages_of(extra: str) -> list[str]:
    """The project is on no index, so the command names these and not `versalist-client`."""
    from importlib.metadata import distributions

    listed = (line.partition(";") for each in distributions(name="versalist-client") for line in each.requires or ())
    return [package.strip() for package, _, marker in listed if marker.strip() == f"extra == '{extra}'"]

"""A challenge as one Markdown document, for a coding agent to work from."""

import json
import textwrap
from typing import Any

from catalog.access import without_source
from catalog.models import ChallengeVersion
from versalist.utils.text import counted


def as_markdown(version: ChallengeVersion) -> str:
    cases = counted(version.public_case_count, "public case")
    if version.private_case_count:
        cases += f" and {counted(version.private_case_count, 'private case')}"
    parts = [
        f"# {version.title}",
        f"`{version.challenge.slug}`, version {version.number}: {cases}.",
        version.brief.strip(),
        version.prompt and f"## Prompt\n\nEach case fills this in.\n\n{textwrap.indent(version.prompt, '    ')}",
        (tools := version.agent.get("tools")) and "## Tools\n\n" + "\n".join(map(_tool_line, tools)),
        "## Scoring",
        f"Each case is worth {counted(version.max_score, 'point')}.",
        "\n".join(_dimension_line(without_source(each)) for each in version.dimensions),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _tool_line(tool: dict[str, Any]) -> str:
    parameters = json.dumps(tool.get("parameters", {}), ensure_ascii=False)
    return " ".join(f"- **{tool['name']}**: {tool.get('description', '')} Parameters: `{parameters}`".split())


def _dimension_line(dimension: dict[str, Any]) -> str:
    line = f"- **{dimension['label']}** ({dimension['type']}, {counted(dimension['max_score'], 'point')})"
    if not (scorer := dimension.get("scorer")):
        return line
    options = [
        f"{name} {json.dumps(value, ensure_ascii=False)}" for name, value in scorer.items() if value and name != "kind"
    ]
    return f"{line}: " + ", ".join([f"`{scorer['kind']}`", *options])

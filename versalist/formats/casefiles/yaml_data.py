"""A YAML parser with few implicit types: `no`, `007`, `1.10` and `2027-01-01` stay strings."""

import re
from typing import Any

import yaml

from versalist import limits
from versalist.errors import Invalid, TooLarge
from versalist.utils.json_text import TOO_DEEP, storable_data
from versalist.utils.text import quoted


class _Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers: dict[Any, Any] = {}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value in seen:
                raise Invalid(
                    f"Line {key.start_mark.line + 1}: {quoted(str(key.value))} is repeated, or is not a name."
                )
            seen.add(key.value)
        return super().construct_mapping(node, deep)


_KEPT_TYPES = {
    "null": "~|null|",
    "bool": "true|false",
    "int": "0|-?[1-9][0-9]{0,17}",
    "float": r"-?(0|[1-9][0-9]{0,6})\.(0|[0-9]{0,3}[1-9])",
    "merge": "<<",
}
for _name, _form in _KEPT_TYPES.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_name}", re.compile(f"^(?:{_form})$"), None)


def parse_yaml(text: str) -> Any:
    try:
        _check_size(text)
        return storable_data(yaml.load(text, _Loader))
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):
            raise Invalid(TOO_DEEP) from None
        mark = error.problem_mark or error.context_mark
        raise Invalid(f"Line {mark.line + 1 if mark else 1} is not valid YAML: {error.problem}.") from None
    except yaml.YAMLError as error:
        raise Invalid(f"This is not valid YAML: {str(error).splitlines()[0]}.") from None


def _check_size(text: str) -> None:
    """Checks the parser's events before loading: deep nesting crashes the C loader, and aliases can explode."""
    size = growth = values = 0
    anchored: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise Invalid(f"Line {line}: YAML tags are not read. Put the value in quotation marks.")
        if isinstance(event, yaml.AliasEvent):
            repeated = anchored.get(event.anchor, 0)
            size, growth = size + repeated, growth + repeated
        elif isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = len(event.value) + 10
            size += anchored[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, size))
            size += 10
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            anchored[anchor] = size - start
        if len(open_collections) > limits.NESTING:
            raise Invalid(TOO_DEEP)
        if growth > limits.YAML_ALIAS_BYTES:
            raise TooLarge(f"The file's aliases expand to more than {limits.YAML_ALIAS_BYTES // limits.MB} MB.")
        if (values := values + isinstance(event, yaml.NodeEvent)) > limits.YAML_VALUES:
            raise TooLarge(f"The YAML has more than {limits.YAML_VALUES:,} names and values. Use JSON or CSV.")

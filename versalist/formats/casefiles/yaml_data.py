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


# Tools take and give JSON, so there 19.50 is a number and True a boolean, as their author means them.
JSON_PARTS = ("tools", "tool_results", "expected_calls", "state")
_JSON_TYPES = {"float": r"-?(0|[1-9][0-9]*)(\.[0-9]+|(\.[0-9]+)?e[-+][0-9]{1,2})", "bool": "True|False"}


def parse_yaml(text: str, *, is_json_part: bool = False) -> Any:
    try:
        _check_size(text)
        loader = _Loader(text)
        if (root := loader.get_single_node()) is None:
            return None
        _tag_json_values(root, is_json_part)
        return storable_data(loader.construct_document(root))
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):
            raise Invalid(TOO_DEEP) from None
        mark = error.problem_mark or error.context_mark
        raise Invalid(f"Line {mark.line + 1 if mark else 1} is not valid YAML: {error.problem}.") from None
    except yaml.YAMLError as error:
        raise Invalid(f"This is not valid YAML: {str(error).splitlines()[0]}.") from None


def _tag_json_values(root: yaml.Node, is_json_part: bool) -> None:
    waiting, seen = [(root, is_json_part)], set()
    while waiting:
        node, is_inside = waiting.pop()
        # An alias may lead back to its own anchor.
        if (id(node), is_inside) in seen:
            continue
        seen.add((id(node), is_inside))
        if isinstance(node, yaml.SequenceNode):
            waiting += [(each, is_inside) for each in node.value]
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if is_inside or key.value in ("cases", "<<"):
                    waiting.append((value, is_inside))
                elif key.value in JSON_PARTS and isinstance(value, yaml.CollectionNode):
                    waiting.append((value, True))
        elif is_inside and isinstance(node, yaml.ScalarNode) and not node.style:
            for name, form in _JSON_TYPES.items():
                if re.fullmatch(form, node.value):
                    node.tag = f"tag:yaml.org,2002:{name}"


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

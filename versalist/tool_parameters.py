"""A tool's parameters, as the JSON Schema that providers take."""

from typing import Any

from versalist.errors import Invalid
from versalist.scoring.schemas import schema_of
from versalist.utils.text import as_text

# Schemas that were made from Python functions often name Python's types.
_TYPES = {
    **{"dict": "object", "list": "array", "tuple": "array", "float": "number", "int": "integer"},
    **{"str": "string", "bool": "boolean"},
    **{name: name for name in ("object", "array", "number", "integer", "string", "boolean", "null")},
}
_NAMED_PARTS = ("properties", "patternProperties", "$defs", "definitions")
_INNER_PARTS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not")
_EXAMPLE = '{"type": "object", "properties": {"order_id": {"type": "string"}}}'


def checked_parameters(written: dict[str, Any]) -> dict[str, Any]:
    """Raises ValueError unless it describes an object."""
    if not written:
        return written
    schema = _with_json_types(written)
    if "properties" in schema and "type" not in schema:
        schema = {"type": "object", **schema}
    if schema.get("type") != "object":
        raise ValueError(f"give the JSON Schema of an object, such as {_EXAMPLE}")
    try:
        schema_of(as_text(schema))
    except Invalid as problem:
        raise ValueError(problem.message.removesuffix(".")) from None
    return schema


def _with_json_types(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_with_json_types(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    changed: dict[str, Any] = {}
    for keyword, value in schema.items():
        if keyword == "type" and isinstance(value, str):
            if value.lower() != "any":
                changed[keyword] = _TYPES.get(value.lower(), value)
        elif keyword in _NAMED_PARTS and isinstance(value, dict):
            changed[keyword] = {name: _with_json_types(each) for name, each in value.items()}
        else:
            changed[keyword] = _with_json_types(value) if keyword in _INNER_PARTS else value
    return changed

"""What real providers refuse in a request with tools. The loopback model refuses it too."""

import json
import re

import jsonschema_rs

_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_CLAUDES_ID = re.compile(r"[a-zA-Z0-9_-]+")


class Refused(Exception):
    pass


def check_request(body, *, is_anthropic):
    tools = [each.get("function", each) for each in body.get("tools", [])]
    _require(tools or "tools" not in body, "tools: the list is empty")
    _require(len({tool["name"] for tool in tools}) == len(tools), "tools: Tool names must be unique")
    for tool in tools:
        _require(_NAME.fullmatch(tool["name"]), f"tools: the name {tool['name']!r} does not match the pattern")
        schema = tool["input_schema" if is_anthropic else "parameters"]
        _require(schema.get("type") == "object", "tools: the schema must have the type object")
        _require(is_anthropic or "properties" in schema, "tools: object schema missing properties")
        _require(jsonschema_rs.meta.is_valid(schema), "tools: the JSON schema is invalid")
    if "input" not in body:
        (_check_anthropic if is_anthropic else _check_openai)(body["messages"])


def _check_openai(messages):
    awaited, seen, role = set(), set(), None
    for message in messages:
        _require((role, message["role"]) != ("tool", "user"), "Unexpected role 'user' after role 'tool'")
        role = message["role"]
        if role == "tool":
            _require(message["tool_call_id"] in awaited, "a tool message must respond to a preceding tool call")
            _require(isinstance(message["content"], str), "a tool message's content must be text")
            awaited.remove(message["tool_call_id"])
            continue
        _require(not awaited, "each tool call must be followed by a tool message")
        calls = message.get("tool_calls")
        _require(calls != [], "tool_calls: the list is empty")
        _require(role != "assistant" or calls or message.get("content"), "an assistant message is empty")
        for call in calls or ():
            _require(call["id"] and call["id"] not in seen, "tool calls need different ids")
            _require(_NAME.fullmatch(call["function"]["name"]), "a tool call's name does not match the pattern")
            _require(_is_object(call["function"]["arguments"]), "a tool call's arguments must be a JSON object")
            awaited.add(call["id"])
            seen.add(call["id"])
    _require(not awaited, "each tool call must be followed by a tool message")


def _check_anthropic(messages):
    awaited, seen = set(), set()
    for message in messages:
        blocks = _blocks(message["content"])
        _require(blocks, "messages must have content")
        results = [block for block in blocks if block["type"] == "tool_result"]
        _require(blocks[: len(results)] == results, "tool_result blocks must come first")
        _require(sorted(each["tool_use_id"] for each in results) == sorted(awaited), "each tool_use needs its result")
        awaited = set()
        for block in [*blocks, *(inner for each in results for inner in _blocks(each["content"]))]:
            if block["type"] == "text":
                _require(block["text"].strip(), "text content blocks must contain non-whitespace text")
            elif block["type"] == "thinking":
                _require(block["signature"], "Invalid signature in thinking block")
            elif block["type"] == "tool_use":
                _require(_CLAUDES_ID.fullmatch(block["id"]) and block["id"] not in seen, "tool_use ids must be unique")
                _require(_NAME.fullmatch(block["name"]), "a tool_use's name does not match the pattern")
                _require(isinstance(block["input"], dict), "tool_use.input must be an object")
                awaited.add(block["id"])
                seen.add(block["id"])
    _require(not awaited, "each tool_use needs its result")


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _is_object(text):
    try:
        return isinstance(json.loads(text), dict)
    except (TypeError, ValueError):
        return False


def _require(condition, message):
    if not condition:
        raise Refused(message)

"""A refund challenge, and messages in OpenAI's chat format for a team's own agent to send."""

import json

CALLS = {"id": "calls", "scorer": {"kind": "tool_calls"}}
OWN = {"id": "own", "scorer": {"kind": "reported"}}
REFUND = {"name": "refund", "parameters": {"type": "object"}}


def refund_case(amount=30, **fields):
    calls = [{"name": "refund", "arguments": {"amount": amount}}]
    return {"input": f"Refund {amount}", "expected": "Done", "expected_calls": calls, **fields}


def tool_call(name, arguments, call_id="c1"):
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def asks(name, /, **arguments):
    return {"role": "assistant", "content": None, "tool_calls": [tool_call(name, json.dumps(arguments))]}


def tool_says(text, call_id="c1"):
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def says(text):
    return {"role": "assistant", "content": text}


def user_says(text):
    return {"role": "user", "content": text}


def calls_of(trajectory):
    calls = (event for event in trajectory if event["type"] == "tool_call")
    return [(call["name"], call.get("arguments"), call.get("result")) for call in calls]


ASKED = [user_says("Refund 30")]
ARGUMENTS = {"amount": 30}
TEXT = json.dumps(ARGUMENTS)
NULLS = dict.fromkeys(["refusal", "audio", "function_call", "tool_calls", "annotations"])
LANGCHAIN = [
    {"type": "human", "content": "Refund 30", "additional_kwargs": {}, "name": None},
    {
        "type": "ai",
        "content": [{"type": "tool_use", "id": "c1", "name": "refund", "input": ARGUMENTS}],
        "additional_kwargs": {"tool_calls": [tool_call("refund", TEXT)], "refusal": None},
        "tool_calls": [{"name": "refund", "args": ARGUMENTS, "id": "c1", "type": "tool_call"}],
        "invalid_tool_calls": [],
    },
    {"type": "tool", "content": "ok", "tool_call_id": "c1", "name": "refund", "status": "success"},
    {"type": "ai", "content": "Done", "tool_calls": []},
]
# One conversation, as each SDK dumps it.
FORMATS = {
    "openai": [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Refund 30"}]},
        NULLS | asks("refund", amount=30) | {"reasoning_content": "Hm."},
        tool_says([{"type": "text", "text": "ok"}]),
        NULLS | says([{"type": "text", "text": "Do"}, {"type": "text", "text": "ne"}]) | {"reasoning": "Say so."},
    ],
    "legacy": [
        {"role": "assistant", "content": None, "function_call": {"name": "refund", "arguments": TEXT}},
        {"role": "function", "name": "refund", "content": "ok"},
        says("Done"),
    ],
    "ollama": [
        {"role": "assistant", "content": "", "tool_calls": [{"function": {"name": "refund", "arguments": ARGUMENTS}}]},
        {"role": "tool", "content": "ok", "tool_name": "refund"},
        says("Done"),
    ],
    "anthropic": [
        *ASKED,
        says([{"type": "thinking", "thinking": "Hm.", "signature": "x"}, LANGCHAIN[1]["content"][0]]),
        user_says([{"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "ok"}]}]),
        {"type": "message", **says([{"type": "text", "text": "Done", "citations": None}])},
    ],
    "responses": [
        *ASKED,
        {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "refund", "arguments": TEXT},
        {"type": "function_call_output", "call_id": "c1", "output": "ok"},
        {"type": "reasoning", "id": "rs_2", "summary": []},
        {"type": "message", **says([{"type": "output_text", "text": "Done", "annotations": []}])},
    ],
    "langchain": LANGCHAIN,
    "langchain's messages_to_dict": [{"type": each["type"], "data": each} for each in LANGCHAIN],
    "langchain's dumpd": [{"lc": 1, "type": "constructor", "id": ["langchain"], "kwargs": each} for each in LANGCHAIN],
}

"""Spans as an instrumented agent emits them, by the GenAI conventions."""

import json


def _span(tracer, name, operation, **attributes):
    named = {f"gen_ai.{key}": value for key, value in {"operation.name": operation, **attributes}.items()}
    return tracer.start_as_current_span(name, attributes=named)


def agent_span(tracer, tokens=5):
    return _span(tracer, "agent", "invoke_agent", **{"usage.input_tokens": tokens})


def model_span(tracer, tokens=5, finish="stop"):
    return _span(tracer, "model", "chat", **{"usage.input_tokens": tokens, "response.finish_reasons": [finish]})


def tool_span(tracer, name, **arguments):
    with _span(tracer, "tool", "execute_tool", **{"tool.name": name, "tool.call.arguments": json.dumps(arguments)}):
        pass

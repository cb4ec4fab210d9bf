import pytest

from versalist.formats.otlp.events import event_of
from versalist.formats.otlp.json_form import request_of, spans_in


@pytest.mark.parametrize(
    ("value", "tokens"),
    [
        ({"intValue": 507}, 507),
        ({"doubleValue": 507.0}, 507),
        ({"doubleValue": 0.5}, None),
        ({"boolValue": True}, None),
    ],
)
def test_a_span_means_the_same_once_the_command_line_has_rewritten_it(value, tokens):
    span = {"attributes": [{"key": "gen_ai.usage.input_tokens", "value": value}]}
    read = spans_in({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
    assert [event_of(each).usage.input_tokens for each in (*read, *spans_in(request_of(read)))] == [tokens, tokens]

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.scoring import passes, verdict

CITY = {"city": "Oslo", "tags": [1, True]}
WRITTEN = '{"tags": [1.0, true], "city": "\\u004fslo"}'


@pytest.mark.parametrize(
    "reply",
    [
        "{}",
        "`{}`",
        "```json\n{}\n```",
        "```Json {}```",
        "```\n{}\n```\nThe {{tags}} are as you asked [1].",
        "Here it is:\n```json\n{}",
        "Sure [see below]: {} Anything else?",
        'A draft: {{"city": "Bergen"}}. Corrected: {}',
        "```python\nprint(1)\n```\ngives\n```json\n{}\n```",
    ],
)
@pytest.mark.parametrize(("kind", "expected"), [("json_equal", CITY), ("json_schema", {"required": ["tags"]})])
def test_the_json_is_found(kind, expected, reply):
    assert passes(kind, reply.format(WRITTEN), expected)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ('{"city": "Oslo"}', "The JSON has no field “tags”."),
        ('{"city": "Oslo", "tags": [1, true], "x": 0}', "The JSON has the field “x”, which is not expected."),
        ('{"city": "Oslo", "tags": [true, 1]}', "“tags.0” is true, and should be 1."),
        ('{"city": "Oslo", "tags": [1]}', "“tags” has a length of 1, and should have 2."),
        (f'{{"result": {WRITTEN}', "The answer is not valid JSON."),
        (f"{WRITTEN} or {{'city': 'Bergen'}}", "The answer is not valid JSON."),
    ],
)
def test_a_miss_says_where_the_json_differs(reply, reason):
    found = verdict("json_equal", reply, CITY)
    assert (found.score, found.reason) == (0, reason)


def test_a_list_is_the_json_value_and_for_other_scorers_several_answers():
    assert [passes("json_equal", reply, ["a", "b"]) for reply in ('["a","b"]', '"a"', '["b","a"]')] == [
        True,
        False,
        False,
    ]
    assert [passes("exact", reply, ["a", "b"]) for reply in ("b", '["a", "b"]')] == [True, False]


def test_a_field_keeps_its_json_type():
    scorer = {"kind": "json_equal", "field": "n"}
    assert [passes(scorer, reply, {"n": 1}) for reply in ('{"n": 1, "m": 2}', '{"n": "1"}')] == [True, False]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('ab{}[]"\\`\n'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab"), inner, max_size=3),
    max_leaves=8,
)


@given(VALUES, st.sampled_from([None, 2]), st.sampled_from(["{}", "```json\n{}\n```", "Here: {} Done."]))
def test_a_value_equals_itself_in_any_layout(value, indent, layout):
    reply = layout.format(json.dumps({"v": value}, indent=indent, sort_keys=True))
    assert passes("json_equal", reply, {"v": value})


@pytest.mark.parametrize(
    "reply",
    [
        "Home city: Oslo",
        "- **Home city**: Oslo",
        "**Home City:**\nOslo",
        "## Home city\n\nOslo",
        'home_city: "Oslo"',
        "| Field | Value |\n|---|---|\n| Home city | Oslo |",
        "<home_city>Oslo</home_city>",
        "Home city: NAME\nFinal home city: Oslo",
        '{"home_city": "Bergen"} No: {"home_city": "Oslo"} as in {"note": 1}',
        'I looked up {"id": 3}.\nHome city：Oslo',
    ],
)
def test_a_field_is_found(reply):
    assert passes({"kind": "exact", "field": "home_city"}, reply, {"home_city": "Oslo", "age": 3})


@pytest.mark.parametrize("negate", [False, True])
@pytest.mark.parametrize("recursion", [{}, {"items": {"$ref": "#"}}], ids=["in process", "in a subprocess"])
def test_a_schemas_pattern_that_does_not_finish_gives_no_verdict(negate, recursion):
    scorer = {"kind": "json_schema", "schema": {"pattern": r"^(a|aa)+\1(?=c)$", **recursion}, "negate": negate}
    assert verdict(scorer, f'"{"a" * 80}b"') is None

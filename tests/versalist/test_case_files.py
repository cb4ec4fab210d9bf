import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.web.diffs import word_diff
from tests.support.needs import sample
from versalist.errors import Refusal
from versalist.formats.casefiles.columns import choose_columns
from versalist.formats.casefiles.drafts import draft_of
from versalist.formats.casefiles.options import Options
from versalist.formats.casefiles.reading import read_case_file
from versalist.scoring.numbers import only_number

CLEAN = [("Hello, world", "007"), ("Second; one", "no")]


def read(name, content, **options):
    table = read_case_file(name, content.encode() if isinstance(content, str) else content, Options())
    return draft_of(table, choose_columns(table, Options()), Options(**options))


def pairs(name, content, **options):
    return [(case.input, case.expected) for case in read(name, content, **options).cases]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'input,expected\n"Hello, world",007\nSecond; one,no\n'),
        ("a.CSV", '\ufeffInput ; EXPECTED \r\nHello, world;007\r\n"Second; one";no'),
        ("a.csv", "expected\tnote\tinput\r007\t\tHello, world\rno\tx\tSecond; one\r"),
        ("a.csv", 'My cases,\n,\ninput,expected,\n"Hello, world", 007,\n\n   \nSecond; one,no,\n,,\n'),
        ("a.csv", 'Exported,2027-01-01\ninput,expected\n"Hello, world",007\nSecond; one,no\n'),
        ("a.csv", "sep=|\ninput|expected\nHello, world|007\ninput|expected\nSecond; one|no\n"),
        ("pasted", "```\nquestion\tanswer\nHello, world\t007\nSecond; one\tno\n```\n"),
        (
            "a.jsonl",
            '// mine\n{"Input": "Hello, world", "expected": "007"}\n\n{"input": "Second; one", "expected": "no"}',
        ),
        ("a.json", '{"input": "Hello, world", "expected": "007"}\n{"input": "Second; one", "expected": "no"}'),
        ("a.json", '{"cases": [{"input": "Hello, world", "target": "007"}, {"input": "Second; one", "target": "no"}]}'),
        ("a.yaml", "- {input: 'Hello, world', expected: 007}\n- input: Second; one\n  expected: no\n"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(name, content):
    assert pairs(name, content) == CLEAN


def test_column_names_inside_a_value_do_not_choose_the_separator():
    assert pairs("a.tsv", "input\texpected\nid,text,label,tags\t4\n") == [("id,text,label,tags", "4")]


@pytest.mark.parametrize("typed", ["1.10", "2027-01-01", "12:30", "off", "True", "1e3", "0x10", "false", "0", "1.5"])
def test_yaml_keeps_what_was_typed(typed):
    assert pairs("a.yml", f"- {{input: q, expected: {typed}}}") == [("q", typed)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "input,expected\na,1\nb,2\nc, d,3\ne,4\nf,5", "Line 4 has 3 values"),
        ("a.csv", "input,expected\nc, d,3\n", "Line 2 has 3 values"),
        ("a.csv", 'input,expected\n"a\nb",1\n"c,2\nd,3', "Line 4: a quotation mark"),
        ("a.csv", "input,expected\na,1\n,2", "Line 3: the input"),
        ("a.csv", "input,Input\na,b", "two columns are named"),
        ("a.csv", "input,expected,private\na,1,perhaps", "Line 2: “perhaps”"),
        ("a.csv", "question,prompt,answer\na,b,c", "which column is the input"),
        ("a.csv", "input,expected\n", "no cases"),
        ("a.csv", "input,expected\na,1\nCafé,2".encode("cp1252"), "Line 3 is not UTF-8"),
        ("a.csv", "input,expected\n" + "x" * 1_100_000 + ",1", "larger than 1 MB"),
        ("a.csv", "body,__expected\na,javascript: true", "Line 2: promptfoo's “javascript”"),
        ("a.xlsx", "PK", "damaged"),
        ("a.jsonl", '{"input": "a"}\n{"input": }', "Line 2, column 11"),
        ("a.jsonl", '{"input": "a"}\n3', "Line 2 is not an object"),
        ("a.json", "[" * 201 + "]" * 201, "200 levels"),
        ("a.json", "[" * 100_000, "200 levels"),
        ("a.yaml", "[" * 100_000, "200 levels"),
        ("a.yaml", "- input: a\n  input: b", "Line 2: “input” is repeated"),
        ("a.yaml", "- input: !!binary aGk=", "tags are not read"),
        ("a.yaml", "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)), "aliases"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_names_its_place_and_cause(name, content, cause):
    with pytest.raises(Refusal, match=cause):
        read(name, content)


def test_keys_tags_and_privacy_come_from_their_columns():
    first, second = read("a.csv", 'id,input,expected,tags,Private\nx,a,1,"one, two",YES\ny,b,2,,\n').cases
    assert (first.key, first.tags, first.private) == ("x", ["one", "two"], True)
    assert (second.key, second.tags, second.private) == ("y", [], False)


@pytest.mark.parametrize(
    ("name", "content", "first"),
    [
        (
            "a.json",
            '[{"input": "cat", "instruction": "Rhyme", "output": "hat"}]',
            ("instruction: Rhyme\ninput: cat", "hat"),
        ),
        ("a.json", '{"version": 1, "data": [{"input": "a", "expected": "b"}]}', ("a", "b")),
        ("a.csv", 'input,expected\nf,"    return x\n"', ("f", "    return x\n")),
        ("a.tsv", 'input\texpected\n"Hi" means?\tx', ('"Hi" means?', "x")),
    ],
)
def test_common_shapes(name, content, first):
    assert pairs(name, content) == [first]


def test_a_row_of_data_is_not_taken_for_the_header():
    content = "Utterance,Kind,Source\nhi,greeting,chat\nhow do I pay,question,message\n"
    assert read_case_file("a.csv", content.encode(), Options()).columns == ["utterance", "kind", "source"]


@pytest.mark.parametrize("content", ["input,expected,Private?\na,b,yes", "input,expected,Visibility\na,b,Private"])
def test_other_ways_to_say_private(content):
    assert read("a.csv", content).cases[0].private


CELL = st.text('ab é,;\t"\n|#', min_size=1, max_size=12).map(str.strip).filter(bool)


@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_any_table_survives_being_saved(rows, separator):
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows([("input", "expected"), *rows])
    assert pairs("a.csv", saved.getvalue(), scorer="exact") == rows


@given(
    st.text('{}[]":,\n-&*!?<>|%`a1 \x00', max_size=40), st.sampled_from(["a.csv", "a.json", "a.jsonl", "a.yaml", "a"])
)
def test_any_file_is_read_or_refused(content, name):
    try:
        found = read_case_file(name, content.encode(), Options())
    except Refusal as refusal:
        assert refusal.message
    else:
        assert len(found.rows) == len(found.places)


@given(st.text("ab \n"), st.text("ab \n"))
def test_a_diff_holds_both_texts(before, after):
    pieces = word_diff(before, after)
    assert "".join(piece.text for piece in pieces if piece.change != "added") == before
    assert "".join(piece.text for piece in pieces if piece.change != "removed") == after


@pytest.mark.parametrize("name", ["gsm8k_50.jsonl", "banking77_slice.csv", "humaneval_20.jsonl", "promptfoo_tests.csv"])
def test_public_case_sets(name):
    counted = json.loads(sample("expected.json").read_text())[f"cases/{name}"]["counted"]
    table = read_case_file(name, sample(f"cases/{name}").read_bytes(), Options())
    columns = choose_columns(table, Options())
    cases = draft_of(table, columns, Options()).cases
    assert (len(cases), table.columns, columns.expected or columns.assertions[0]) == (
        counted["cases"],
        counted["fields"],
        counted["expected_field"],
    )
    assert counted["input_field"] in columns.inputs
    assert len({case.expected or str(case.checks) for case in cases}) == counted["distinct_expected"]
    if "final_answers" in counted:
        assert [str(only_number(case.expected).value) for case in cases] == counted["final_answers"]


@pytest.mark.parametrize(("written", "kind"), [("1.2345E+03", "numeric"), ("12E45", "answer")])
def test_a_spreadsheets_exponent_is_a_number_and_a_code_is_not(written, kind):
    table = read_case_file("cases.csv", f"input,expected\na,12\nb,{written}\n".encode(), Options())
    assert draft_of(table, choose_columns(table, Options()), Options()).scorer == {"kind": kind}

"""Small inputs that stand for large ones. `python -m benchmarks limits` sends the real sizes."""

import json

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from common.web.markdown import markdown_to_html
from tests.support.imports import fixture, only_run, refusal, saved, zipped
from versalist.challenges import CaseSpec
from versalist.errors import Invalid, TooLarge
from versalist.formats.casefiles.options import Options
from versalist.formats.casefiles.reading import read_case_file
from versalist.formats.importers.upload_format import lines_of
from versalist.formats.otlp.files import read_trace_file
from versalist.formats.otlp.json_form import spans_in
from versalist.formats.otlp.protobuf import decode_spans
from versalist.scoring.dimensions import DimensionSpec
from versalist.scoring.patterns import compile_pattern
from versalist.scoring.protocol import Case
from versalist.scoring.rubric import apply_rules
from versalist.scoring.rules import JsonSchema
from versalist.utils.json_text import parse_json
from versalist.utils.validation import validate


@pytest.fixture
def limit(monkeypatch):
    return lambda name, value: monkeypatch.setattr(f"versalist.limits.{name}", value)


def test_values_are_counted_and_marks_inside_strings_are_not(limit):
    limit("VALUES", 5)
    fitting = [1, 2, 3, '\\",,,[[[{{{\\', 5]
    assert parse_json(json.dumps(fitting)) == fitting
    with pytest.raises(TooLarge, match="values"):
        parse_json(json.dumps([*fitting, 6]))


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("cases.csv", "input,expected\n" + "a,b\n" * 10, "values"),
        ("cases.csv", 'input\n"a\n",' + "," * 30, "Line 2 has more than 1,000 columns"),
        ("cases.jsonl", '# a lone "\n' + '{"input": "a", "b": 1}\n' * 11, "values"),
        ("cases.jsonl", "\n" * 30 + "{}", "lines"),
        ("cases.yaml", "- input: a\n" * 7, "names and values"),
    ],
)
def test_a_case_file_of_too_many_values(limit, name, text, words):
    limit("VALUES", 20)
    limit("YAML_VALUES", 20)
    with pytest.raises(TooLarge, match=words):
        read_case_file(name, text.encode(), Options())


def test_a_spreadsheets_empty_rows_count_once_each(limit):
    limit("VALUES", 20)
    assert len(read_case_file("cases.csv", b"input,expected\na,b\n" + b",,,,,\n" * 10, Options()).rows) == 1


def test_unknown_fields_without_number_make_one_error():
    with pytest.raises(Invalid, match=r"^It has more than 100 fields\.$"):
        validate(CaseSpec, {str(number): 1 for number in range(101)})


def protobuf_export(spans, attributes=0):
    request = ExportTraceServiceRequest()
    scope = request.resource_spans.add().scope_spans.add()
    for _ in range(spans):
        span = scope.spans.add(name="a" * 200, start_time_unix_nano=1, dropped_links_count=300)
        for _ in range(attributes):
            span.attributes.add()
    return request.SerializeToString()


def test_a_protobuf_exports_fields_are_counted_before_it_is_parsed(limit):
    limit("VALUES", 20)
    assert len(decode_spans(protobuf_export(2, attributes=5))) == 2
    with pytest.raises(TooLarge, match="values"):
        decode_spans(protobuf_export(1, attributes=15))
    with pytest.raises(Invalid, match="cut short"):
        decode_spans(protobuf_export(2)[:-100])


def test_a_protobuf_exports_spans_are_counted_before_it_is_parsed(limit):
    limit("EXPORT_SPANS", 2)
    assert len(decode_spans(protobuf_export(2, attributes=5))) == 2
    with pytest.raises(TooLarge, match="2 spans"):
        decode_spans(protobuf_export(1) * 3 + b"never read")


def test_too_many_spans_and_too_large_a_trace_file(limit, tmp_path):
    limit("EXPORT_SPANS", 2)
    with pytest.raises(TooLarge, match="2 spans"):
        spans_in([{"resourceSpans": [{"scopeSpans": [{"spans": [{}]}]}]}] * 3)
    limit("UPLOAD_BYTES", 100)
    with pytest.raises(TooLarge, match="The file is larger"):
        read_trace_file(saved(tmp_path, protobuf_export(1), "trace.pb"))


def test_an_attribute_that_all_spans_share_is_cut():
    resource = {"attributes": [{"key": "tool.name", "value": {"stringValue": "a" * 10_000}}]}
    [span] = spans_in({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [{}]}]}]})
    assert len(span.attributes["tool.name"]) == 300


def test_an_archives_entries_are_counted_before_it_is_opened(limit, tmp_path):
    limit("ARCHIVE_ENTRIES", 2)
    assert "more than 2 entries" in refusal(zipped(tmp_path / "results.zip", dict.fromkeys("abc", "")))


HARBOR_TRIALS = [fixture("harbor/greet__try0/result.json") | {"task_name": name} for name in "abc"]


@pytest.mark.parametrize(
    "results",
    [
        {"results": [{"task_id": name, "is_resolved": True} for name in "abc"]},
        {"status": "finished", "cells": [{}] * 3},
        {"id": "a", "n_total_trials": 3, "stats": {}, "trial_results": HARBOR_TRIALS},
    ],
)
def test_too_many_cases_are_refused_before_the_rest_is_read(limit, tmp_path, results):
    limit("CHALLENGE_CASES", 2)
    assert "more than 2 cases" in refusal(saved(tmp_path, json.dumps(results)[:-2] + ", never read"))


def test_one_record_of_too_many_values(limit, tmp_path):
    limit("VALUES", 1_000)
    assert "values" in refusal(saved(tmp_path, {"status": "a", "cells": [{"trials": [[]] * 100_000}]}))


def test_an_attachment_cannot_be_cited_without_end(limit, tmp_path):
    limit("BATCH_BYTES", 1_000)
    messages = [{"role": "user", "content": "attachment://a"}] * 3
    sample = {"id": 1, "epoch": 1, "input": "a", "messages": messages, "attachments": {"a": "a" * 600}}
    assert "attachments" in refusal(saved(tmp_path, {"eval": {"task": "a", "model": "a"}, "samples": [sample]}))


def test_a_run_cannot_come_to_more_than_an_import_may_send(limit, tmp_path):
    run = only_run(saved(tmp_path, fixture("terminal-bench.json")))
    limit("UNPACKED_BYTES", 1_000)
    with pytest.raises(TooLarge, match="comes to more"):
        list(lines_of(run, "workspace"))


def test_xml_does_not_copy_a_default_or_a_long_suite_name_into_each_test(tmp_path):
    tests = f'<testsuite name="{"s" * 5_000}"><testcase name="a"/></testsuite><testsuite name="{"s" * 5_001}"/>'
    xml = f'<!DOCTYPE a [<!ATTLIST testcase classname CDATA "copied">]><testsuites>{tests}</testsuites>'
    run = only_run(saved(tmp_path, xml, "junit.xml"))
    assert ([case.key for case in run.cases], run.task[:3]) == (["a"], "sss")


@pytest.mark.parametrize(
    "pattern",
    ["a{60000}b{60000}", "(?x)(a{400}) {400}", "(?x)(a{400}){4 00}", f"({'[ab]' * 400}){{400}}", "(a{400}[(]){400}"],
    ids=range(5),
)
def test_a_pattern_that_unrolls_too_far(pattern):
    with pytest.raises(Invalid, match="repeats more than"):
        compile_pattern(pattern)


def test_repeats_in_turn_add_up_and_do_not_multiply():
    assert compile_pattern("(a){100}(b){100}(c){100}").fullmatch("a" * 100 + "b" * 100 + "c" * 100)


def verdict(answer, **scorer):
    return apply_rules([DimensionSpec(id="a", scorer=scorer)], answer, Case("")).get("a")


def test_a_recursive_schema_is_checked_and_cannot_fill_the_memory():
    schema = {"anyOf": [{"type": "array", "items": {"$ref": "#"}}] * 2}
    fits, misses, endless = (
        verdict(answer, kind="json_schema", schema=schema) for answer in ("[[]]", "[1]", "[" * 60 + "1" + "]" * 60)
    )
    assert (fits.score, misses.score, endless) == (1, 0, None)
    assert "does not fit" in misses.reason
    with pytest.raises(Invalid, match="not valid"):
        JsonSchema(kind="json_schema", schema={"items": {"$ref": "#"}, "type": "list"}).target(Case(""))


def test_a_schema_with_plain_references_needs_no_process(monkeypatch):
    monkeypatch.delattr("subprocess.run")
    schema = {"$defs": {"a": {"type": "integer"}}, "properties": {"id": {"$ref": "#/$defs/a"}}}
    assert [verdict(f'{{"id": {value}}}', kind="json_schema", schema=schema).score for value in (1, 1.5)] == [1, 0]


@pytest.mark.parametrize(
    "source",
    [f"[a]: /{'a' * 1_000}\n\n" + "[a] " * 200, "|a" * 100 + "\n" + "|-" * 100 + "\n" + "a\n" * 100],
    ids=["links", "table"],
)
def test_markdown_that_would_multiply_is_shown_as_typed(source):
    assert markdown_to_html(f"<b>\n\n{source}") == f"<pre>&lt;b&gt;\n\n{source}</pre>"


def test_ordinary_tables_and_defined_links_are_rendered():
    page = markdown_to_html("| a | b |\n|---|---|\n| [c] |\n\n[c]: /d")
    assert '<td><a href="/d">c</a></td>' in page

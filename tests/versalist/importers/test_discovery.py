import struct
import tempfile

import pytest

from tests.support.imports import FILES, contents, eval_members, fixture, refusal, runs, saved, zipped
from versalist import limits
from versalist.errors import Refusal
from versalist.formats.importers.archives import ZIP_ZSTANDARD
from versalist.formats.importers.discovery import read_paths
from versalist.formats.importers.read_results import TraceFile

REPORT = (FILES / "junit.xml").read_bytes()
LOG = '{"eval": {"task": "t", "model": "m"}, "metadata": '


def test_configuration_and_tool_inputs_never_pass():
    assert "config-secret" not in repr(runs(FILES))
    assert "tool-input-secret" not in repr([trial.trajectory for run in runs(FILES) for trial in run.trials])


def test_a_bad_file_is_named_and_the_rest_load(tmp_path):
    files = {"a.json": '{"cut": [1', "b.txt": REPORT, "c.json": "{}", "d.xml": "<project/>", "e.log": "[info] hello"}
    for name, content in files.items():
        saved(tmp_path, content, name)
    (tmp_path / "loop").symlink_to(tmp_path)
    bad, good, *unrelated = read_paths([tmp_path])
    assert (bad.path.name, "cut short" in bad.content.message, good.content.tool) == ("a.json", True, "junit")
    assert [found.content.quiet for found in unrelated] == [True] * 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("{}", "not a result file"),
        ("a,b\n1,2", "not a result file"),
        ("{}".encode("utf-16"), "not UTF-8"),
        ("[" * 100_000, "nested more than 200"),
        (LOG + "[" * 200 + "]" * 200 + "}", "nested more than 200"),
        (LOG + "\n\n{oops}}", "Line 3 is not valid JSON"),
        (LOG + "1} {}", "More follows"),
        (LOG + "9" * 5000 + "}", "too many digits"),
        (b"PK\x03\x04 and no more", "damaged or cut short"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_a_named_file_is_refused_with_its_cause(tmp_path, content, cause):
    assert cause in refusal(saved(tmp_path, content))


def test_a_missing_path_and_an_empty_folder(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent")
    assert "No results" in refusal(tmp_path)


@pytest.mark.parametrize("limit", ["UPLOAD_BYTES", "IMPORTED_RECORD_BYTES"])
def test_sizes(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, limits.MB)
    assert "larger than 1 MB" in refusal(saved(tmp_path, f'{LOG}"{"x" * 2 * limits.MB}"}}'))


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.jsonl", '{"resourceSpans": []}\n' * 2), ("a", '[{"resource_spans": []}]'), ("a.pb", b"\n\x00")],
)
def test_traces_are_recognised(tmp_path, name, content):
    assert contents(saved(tmp_path, content, name)) == [TraceFile(tmp_path / name)]


def test_a_zipped_folder_reads_as_the_folder_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", tempfile.mkdtemp(dir=tmp_path))
    members = {str(path.relative_to(FILES)): path.read_bytes() for path in FILES.rglob("*") if path.is_file()}
    del members["inspect.json"]
    members["inspect.eval"] = zipped(tmp_path / "log", eval_members(fixture("inspect.json"))).read_bytes()
    upload = zipped(tmp_path / "upload.zip", members | {"__MACOSX/a.json": "junk"})
    assert runs(upload) == runs(FILES)
    assert next(read_paths([upload])).path == upload / "anpord.json"
    assert not list(tmp_path.glob("*/*"))


@pytest.mark.parametrize("name", ["../escaped.xml", "a\\..\\..\\escaped.xml", "C:/escaped.xml"])
def test_an_entry_cannot_point_outside(tmp_path, name):
    assert "outside the archive" in refusal(zipped(tmp_path / "upload.zip", {name: REPORT}))


def test_archives_inside_an_archive_share_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 80_000)
    log = zipped(tmp_path / "log", eval_members(fixture("inspect.json")))
    first, second = contents(zipped(tmp_path / "upload.zip", {"a.eval": log.read_bytes(), "b.eval": log.read_bytes()}))
    assert not isinstance(first, Refusal) and "unpacks to more than" in second.message


@pytest.mark.parametrize("compression", [8, ZIP_ZSTANDARD])
@pytest.mark.parametrize(("declared", "cause"), [(10, "damaged"), (3 * 1024**3, "more than 2 GB")])
def test_a_declared_size_is_not_trusted(tmp_path, compression, declared, cause):
    data = bytearray(zipped(tmp_path / "a.zip", {"a.json": " " * limits.MB}, compression).read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, declared)
    assert cause in refusal(saved(tmp_path, bytes(data), "a.zip"))

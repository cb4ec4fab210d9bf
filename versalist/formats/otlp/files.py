from pathlib import Path

from versalist.extras import require_extra
from versalist.formats.otlp.json_form import spans_in
from versalist.formats.otlp.spans import Span
from versalist.utils.file_text import check_file_size, decode
from versalist.utils.json_text import is_json_lines, json_lines, parse_json


def read_trace_file(path: Path) -> list[Span]:
    # A file unpacked from an archive has not had its size checked yet.
    check_file_size(path.stat().st_size)
    if path.suffix.lower() == ".pb":
        require_extra("protobuf")
        from versalist.formats.otlp.protobuf import decode_spans

        return decode_spans(path.read_bytes())
    text = decode(path.read_bytes())
    if is_json_lines(text):
        return spans_in([request for _, request in json_lines(text)])
    return spans_in(parse_json(text))

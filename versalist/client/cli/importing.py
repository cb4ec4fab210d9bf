import argparse
import shlex
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from versalist.client.cli.arguments import VISIBILITIES, add_sharing_options
from versalist.client.cli.output import add_json_flag, report, say
from versalist.client.cli.progress import show_progress
from versalist.client.cli.scale_options import add_scale_options, statements_in
from versalist.client.cli.scores import format_score
from versalist.client.cli.source_options import add_source_options, stated_source
from versalist.utils.batching import batched
from versalist.utils.text import counted, quoted

if TYPE_CHECKING:
    from versalist.client.remote.client import Client
    from versalist.formats.importers.imported import ImportedRun
    from versalist.formats.importers.importing import ImportResult
    from versalist.formats.importers.statements import Statements
    from versalist.formats.otlp.spans import Span

_SPANS_AT_ONCE = 10_000
_IMPORT_SECONDS = 1_800


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits 1 if any file could not be imported. The others are imported all the same."
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files, folders or zipped folders")
    parser.add_argument("--run", metavar="ID", help="the run of your own that OTLP trace files belong to")
    parser.add_argument("--visibility", choices=VISIBILITIES, default="workspace")
    add_sharing_options(parser)
    parser.add_argument("--task", metavar="NAME", help="names the challenge, in place of the name in the files")
    add_scale_options(parser)
    add_source_options(parser, "the record, if it has it")
    add_json_flag(parser)
    parser.set_defaults(handler=import_files)


def import_files(options: argparse.Namespace) -> int:
    from versalist.client.remote.client import Client
    from versalist.formats.importers.importing import import_paths, pair_among, unknown_score

    statements, client = statements_in(options), Client.configured()
    listed: dict[str, list[dict[str, Any]]] = {"runs": [], "traces": [], "skipped": [], "errors": []}
    results = []
    show_progress("Reading…")
    for result in import_paths(
        options.paths,
        store_run=partial(_send_run, client, options, statements),
        store_spans=partial(_send_spans, client, options.run) if options.run else None,
        missing_run_hint="Name it with --run ID.",
    ):
        show_progress("")
        results.append(result)
        kind, entry, text = _describe(result)
        listed[kind].append({"path": str(result.path), **entry})
        if kind in ("errors", "skipped") or not options.json:
            say(f"{result.path}: {text}", sys.stderr if kind in ("errors", "skipped") else None)
    runs = listed["runs"]
    if problem := unknown_score(statements, results):
        listed["errors"].append({"path": None, **problem.as_json()})
        say(problem.message, sys.stderr)
    for advice in dict.fromkeys(line for result in results if result.run for line in _advice(result.run["source"])):
        say(advice, sys.stderr)
    if options.json:
        report(listed, "", as_json=True)
    elif pair := pair_among(results):
        say(f"Compare them: {client.server}/compare?baseline={pair[0]['id']}&candidate={pair[1]['id']}")
    return 1 if listed["errors"] or not (runs or listed["traces"]) else 0


def _advice(source: dict[str, Any]) -> list[str]:
    """On what the file does not say of its scores."""
    lines = [source["scales_note"]] if source["scales_note"] else []
    for scale in source["scales"][:1]:
        if scale["range"] != [0, 1] and not scale["range_is_stated"]:
            lowest, highest = scale["range"]
            lines.append(
                f"The score rests on a guess that {quoted(scale['label'])} goes from {lowest:g} to {highest:g}. "
                f"State its range with --range {shlex.quote(scale['label'])}=LOW..HIGH."
            )
    return lines


def _describe(result: "ImportResult") -> tuple[str, dict[str, Any], str]:
    if result.problem:
        return "errors", result.problem.as_json(), result.problem.message
    if result.run is None:
        if result.spans is None:
            return "skipped", {"reason": result.skipped}, f"Skipped. {result.skipped}"
        return "traces", {"spans": result.spans}, counted(result.spans, "span")
    run = result.run
    shown = (
        "id",
        "url",
        "created",
        "challenge_id",
        "model_id",
        "status",
        "score_percentage",
        "partial_score_percentage",
        "score_caveat",
        "score_range",
    )
    own = f" (the tool's own: {run['source']['headline']})" if run["source"]["headline_differs"] else ""
    own += f", {run['source']['skipped_count']:,} skipped" if run["source"]["skipped_count"] else ""
    known = "" if run["created"] else f", already imported ({run['visibility']})"
    text = f"{run['model_id']} {format_score(run)}{own}{known}\n  {run['url']}"
    return "runs", {name: run[name] for name in shown}, text


def _send_run(
    client: "Client", options: argparse.Namespace, statements: "Statements", imported: "ImportedRun"
) -> dict[str, Any]:
    from versalist.client.local.source import overridden
    from versalist.formats.importers.upload_format import lines_of

    imported.task = options.task or imported.task
    imported.source = overridden(imported.source, stated_source(options))
    imported.label = "" if options.label == "" else imported.label
    show_progress(f"Sending {counted(len(imported.cases), 'case')} of {imported.task}…")
    with tempfile.TemporaryFile() as body:
        body.writelines(lines_of(imported, options.visibility, statements, options.outputs_visibility))
        body.seek(0)
        run, status = client.upload("/api/v1/imports", body, seconds=_IMPORT_SECONDS)
    return {**run, "created": status == 201, "url": f"{client.server}/runs/{run['id']}"}


def _send_spans(client: "Client", run_id: str, spans: "list[Span]") -> str:
    from versalist.formats.otlp.json_form import request_of

    batches = map(request_of, batched(spans, _SPANS_AT_ONCE))
    headers = {"x-versalist-run-id": run_id.encode("ascii", "replace").decode()}
    replies = [client.post("/v1/traces", batch, headers) for batch in batches]
    return " ".join(reply["partialSuccess"]["errorMessage"] for reply in replies if reply)

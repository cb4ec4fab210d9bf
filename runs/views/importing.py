from collections.abc import Iterator
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts.actors import Actor, Permission, actor_of
from catalog.access import POLICY_BLOCKED
from common.web.forms import posted, refusals_on
from common.web.parameters import as_uuid
from runs.access.detail import detail_of
from runs.access.runs import access_run, access_runs
from runs.access.summaries import summary_of
from runs.models import Run
from runs.reported.imports import import_run
from runs.reported.spans import store_spans
from runs.views.forms import ImportForm, default_readers
from runs.views.scales import scales_context
from versalist.formats.importers.imported import ImportedRun
from versalist.formats.importers.statements import Statements
from versalist.formats.importers.upload_format import lines_of
from versalist.formats.otlp.spans import Span
from versalist.utils.text import storable


def upload(request: HttpRequest) -> HttpResponse:
    from versalist.formats.importers.importing import pair_among, unknown_score

    actor, results = actor_of(request), []
    form = ImportForm(posted(request), initial=default_readers(actor))
    actor.require(Permission.RUN, code=POLICY_BLOCKED)
    run_id = as_uuid(request.GET.get("run"))
    target = summary_of(access_run(actor, run_id)) if run_id else None
    if form.is_valid():
        with refusals_on(form), TemporaryDirectory(prefix="versalist-upload-") as folder:
            statements = form.statements()
            paths = [
                _saved(Path(folder, str(index)), file) for index, file in enumerate(request.FILES.getlist("files"))
            ]
            for result in _import(actor, paths, form.cleaned_data, statements, str(run_id) if run_id else None):
                results.append((storable(str(PurePath(*result.path.relative_to(folder).parts[1:]))), result))
            if problem := unknown_score(statements, [result for _, result in results]):
                raise problem
            if not paths:
                form.add_error(None, "Choose at least one file.")
    pair = pair_among([result for _, result in results])
    runs = [result.run for _, result in results if result.run]
    asked_about = pair or [run for run in runs if any(not each["better"] for each in run["source"]["scales"])][:1]
    # A later file may have replaced an earlier one's run.
    ids = [run["id"] for run in asked_about]
    found = sorted(access_runs(actor, Run.objects.filter(id__in=ids)), key=lambda access: ids.index(access.run.id))
    pair, scales = pair if len(found) == 2 else [], scales_context(found)
    context = {"form": form, "results": results, "target": target, "pair": pair, "scales": scales}
    return render(request, "runs/import.html", context)


def _saved(folder: Path, file: Any) -> Path:
    folder.mkdir()
    path = folder / storable(file.name)[-60:].lstrip(".").rjust(1, "_")
    with path.open("wb") as copy:
        copy.writelines(file.chunks())
    return path


def _import(
    actor: Actor, paths: list[Path], chosen: dict[str, Any], statements: Statements, run_id: str | None
) -> Iterator[Any]:
    from versalist.formats.importers.importing import import_paths

    def store_run(imported: ImportedRun) -> dict[str, Any]:
        run, is_new = import_run(
            actor, lines_of(imported, chosen["visibility"], statements, chosen["outputs_visibility"])
        )
        return {**detail_of(access_run(actor, run.id)), "created": is_new}

    def add_spans(spans: list[Span]) -> str:
        return store_spans(actor, spans, run_id=run_id).message

    hint = "Open that run, and upload the file from its trace."
    return import_paths(paths, store_run=store_run, store_spans=add_spans if run_id else None, missing_run_hint=hint)

"""Finds and reads other tools' results in files, folders and zipped folders."""

import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from versalist import limits
from versalist.errors import Invalid, Refusal
from versalist.formats.importers import terminal_bench
from versalist.formats.importers.archives import Archive, UnpackBudget, open_archive
from versalist.formats.importers.formats import FileType, Format, Reader, file_type_of, json_format
from versalist.formats.importers.harbor import jobs as harbor
from versalist.formats.importers.imported import TOOL_NAMES
from versalist.formats.importers.inspect_ai import log as inspect_ai
from versalist.formats.importers.junit.report import read_report
from versalist.formats.importers.read_results import ReadResult, Skipped, TraceFile, Unrecognised, catch_errors
from versalist.utils.file_text import check_file_size

UNRECOGNISED = f"This is not a result file of a known tool ({', '.join(TOOL_NAMES.values())}), nor an OTLP trace."
_SKIP_REASONS = {
    Format.ATIF: "An ATIF trajectory holds no score. Import the Harbor trial or job folder that it belongs to.",
    Format.TERMINAL_BENCH_TRIAL: "This is one trial of a Terminal-Bench run. Import the run's own results.json.",
}
# An unreadable file in a folder is reported as an error only if it has one of these suffixes.
_RESULT_SUFFIXES = (".eval", ".json", ".jsonl", ".xml", ".zip")
_IGNORED = ("__MACOSX", "__pycache__", "node_modules")


def read_paths(paths: Sequence[Path]) -> Iterator[ReadResult]:
    """Reads files lazily. Harbor's runs come last, since their files may be spread over all the paths."""
    search = _Search()
    for path in paths:
        yield from catch_errors(path, search.read_named(path))
    yield from search.jobs.runs()


class _Search:
    def __init__(self, budget: UnpackBudget | None = None) -> None:
        self.jobs = harbor.Jobs()
        # Set inside an archive.
        self._budget = budget
        self._seen: set[Path] = set()
        self._formats_in: dict[Path, set[Format | Reader]] = {}
        self._results = 0

    def read_named(self, path: Path) -> Iterator[ReadResult]:
        mode = path.stat().st_mode
        if stat.S_ISREG(mode):
            yield from self._read_file(path, named=True)
        elif not stat.S_ISDIR(mode):
            raise Invalid("This is neither a file nor a folder.")
        elif path.resolve() not in self._seen:
            before = self._results
            yield from self._read_folder(path, 0)
            if self._results == before:
                raise Invalid("No results or traces were found in it.")

    def _read_folder(self, folder: Path, depth: int) -> Iterator[ReadResult]:
        if depth > limits.FOLDER_DEPTH:
            raise Invalid(f"Folders are nested more than {limits.FOLDER_DEPTH} deep.")
        self._seen.add(folder.resolve())
        entries = [entry for entry in sorted(folder.iterdir()) if entry.name[0] != "." and entry.name not in _IGNORED]
        for file in filter(Path.is_file, entries):
            yield from catch_errors(file, self._read_file(file, named=False))
        for inner in filter(Path.is_dir, entries):
            if not inner.is_symlink() and not self._is_working_folder(inner):
                yield from catch_errors(inner, self._read_folder(inner, depth + 1))

    def _is_working_folder(self, folder: Path) -> bool:
        """Whether the folder holds files that a trial's agent or verifier wrote, which must not be imported."""
        parent = folder.resolve().parent
        beside, above = self._formats_in.get(parent, ()), self._formats_in.get(parent.parent, ())
        if terminal_bench.read_results in beside and (parent / terminal_bench.METADATA_FILE).is_file():
            return True
        return folder.name in harbor.TRIAL_FOLDERS and (Format.HARBOR_TRIAL in beside or Format.HARBOR_JOB in above)

    def _read_file(self, path: Path, *, named: bool) -> Iterator[ReadResult]:
        self._results += 1
        if path.resolve() in self._seen:
            return
        self._seen.add(path.resolve())
        try:
            yield from self._read_content(path, named=named)
        except Unrecognised as unrecognised:
            if named or (unrecognised.problem and path.suffix.lower() in _RESULT_SUFFIXES):
                raise unrecognised.problem or Invalid(UNRECOGNISED) from None
            self._results -= 1
            self._seen.remove(path.resolve())
            yield ReadResult(path, Skipped(UNRECOGNISED, quiet=True))

    def _read_content(self, path: Path, *, named: bool) -> Iterator[ReadResult]:
        size, file_type = path.stat().st_size, file_type_of(path)
        if self._budget is None:
            with _unrecognised_if_refused():
                check_file_size(size)
        if path.suffix.lower() == ".pb" and size:
            yield ReadResult(path, TraceFile(path))
        elif file_type == FileType.ZIP:
            yield from self._read_archive(path, named=named)
        elif file_type == FileType.XML:
            yield ReadResult(path, read_report(path))
        elif file_type == FileType.JSON:
            yield from self._read_json(path, named=named)
        else:
            raise Unrecognised(Invalid(UNRECOGNISED if size else "The file is empty."))

    def _read_json(self, path: Path, *, named: bool) -> Iterator[ReadResult]:
        with _unrecognised_if_refused():
            found = json_format(path)
        if found is None:
            raise Unrecognised
        self._formats_in.setdefault(path.resolve().parent, set()).add(found)
        if not isinstance(found, Format):
            yield from (ReadResult(path, run) for run in found(path))
        elif found == Format.OTLP:
            yield ReadResult(path, TraceFile(path))
        elif found in _SKIP_REASONS:
            yield ReadResult(path, Skipped(_SKIP_REASONS[found], quiet=not named and found != Format.ATIF))
        elif found == Format.HARBOR_TRIAL:
            self.jobs.add_trial(path)
        elif found == Format.HARBOR_JOB:
            for trial_file in self.jobs.add_job(path):
                yield from catch_errors(trial_file, self._read_file(trial_file, named=False))

    def _read_archive(self, path: Path, *, named: bool) -> Iterator[ReadResult]:
        budget = self._budget or UnpackBudget()
        with _unrecognised_if_refused(), open_archive(path, budget) as archive:
            if inspect_ai.is_log(archive):
                yield ReadResult(path, inspect_ai.read_zipped_log(archive))
            elif not named and path.suffix.lower() != ".zip":
                raise Unrecognised
            elif self._budget:
                yield ReadResult(path, Skipped("An archive inside an archive is not opened.", quiet=False))
            else:
                yield from _read_zipped_folder(path, archive, budget)


@contextmanager
def _unrecognised_if_refused() -> Iterator[None]:
    try:
        yield
    except Refusal as problem:
        raise Unrecognised(problem) from None


def _read_zipped_folder(path: Path, archive: Archive, budget: UnpackBudget) -> Iterator[ReadResult]:
    with TemporaryDirectory(prefix="versalist-import-") as temporary:
        folder, inside = Path(temporary), _Search(budget)
        archive.unpack(folder)
        for inner, content in chain(catch_errors(folder, inside.read_named(folder)), inside.jobs.runs()):
            yield ReadResult(path / inner.relative_to(folder), content)

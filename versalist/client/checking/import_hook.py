"""The `sitecustomize` of the baseline's Pythons. It imports from the worktree what would come from the checkout.

An install of the project, editable or not, would otherwise give the baseline the candidate's code.
It runs in the agent's own Python, which may be old, and has only the standard library.
"""

# pathlib would slow each start, and only the baseline's.
# ruff: noqa: PTH110, PTH112, PTH113, PTH118, PTH120, PTH122, PTH123, PTH208

from __future__ import annotations

import json
import os
import sys
from _thread import get_ident
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from urllib.parse import unquote


def _is_within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


class WorktreeFinder:
    def __init__(self, original: str, copy: str, linked: list[str]) -> None:
        self._original, self._copy = original, copy
        shared = [
            os.path.dirname(copy),
            sys.prefix,
            sys.base_prefix,
            *(os.path.join(original, each) for each in linked),
        ]
        self._shared = [each for each in map(os.path.realpath, shared) if not _is_within(original, each)]
        # Another finder may ask all the others too.
        self._asking: set[tuple[int, str]] = set()
        # By top-level name, the project in the worktree of which a copy is installed.
        self._installed: dict[str, str] = {}
        for folder in sys.path:
            if folder.endswith("-packages") and os.path.isdir(folder):
                for name in os.listdir(folder):
                    self._note_install(os.path.join(folder, name))

    def moved(self, path: str) -> str | None:
        path = os.path.realpath(path)
        if not _is_within(path, self._original) or any(_is_within(path, each) for each in self._shared):
            return None
        return os.path.normpath(os.path.join(self._copy, os.path.relpath(path, self._original)))

    def _note_install(self, details: str) -> None:
        if not (details.endswith(".dist-info") and os.path.exists(origin := os.path.join(details, "direct_url.json"))):
            return
        with open(origin, encoding="utf-8") as file:
            source = json.load(file)
        if not source["url"].startswith("file://") or source.get("dir_info", {}).get("editable"):
            return
        project = self.moved(unquote(source["url"][len("file://") :]))
        if project and "dir_info" in source:
            with open(os.path.join(details, "RECORD"), encoding="utf-8") as file:
                self._installed.update((line.split(",")[0].split("/")[0].split(".")[0], project) for line in file)

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if project := self._installed.get(name):
            return PathFinder.find_spec(name, [os.path.join(project, "src"), project]) or self._refuse(name)
        if (question := (get_ident(), name)) in self._asking:
            return None
        self._asking.add(question)
        try:
            others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
            found = next(filter(None, (each.find_spec(name, path) for each in others)), None)
        finally:
            self._asking.remove(question)
        if not (found and found.has_location and found.origin and (moved := self.moved(found.origin))):
            return found
        # A module may have been a package, or the other way round.
        stem = os.path.dirname(moved) if found.submodule_search_locations else os.path.splitext(moved)[0]
        for file in (moved, stem + ".py", os.path.join(stem, "__init__.py")):
            if os.path.isfile(file):
                return spec_from_file_location(name, file)
        return self._refuse(name)

    def _refuse(self, name: str) -> ModuleSpec:
        raise ModuleNotFoundError(f"No module named {name!r} in the baseline, though the checkout has it", name=name)


def _install() -> None:
    here = os.path.dirname(__file__)
    with open(os.path.join(here, "places.json"), encoding="utf-8") as file:
        finder = WorktreeFinder(**json.load(file))
    sys.path[:] = [finder.moved(entry) or entry for entry in sys.path if entry != here]
    sys.meta_path.insert(0, finder)
    # This file has taken the place of any other of its name.
    if (hidden := PathFinder.find_spec("sitecustomize")) and hidden.loader:
        hidden.loader.exec_module(module_from_spec(hidden))


if __name__ == "sitecustomize":
    _install()

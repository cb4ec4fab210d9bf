"""Finds the package, which is one folder up in a checkout, and beside this file in an sdist."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

_HERE = Path(__file__).resolve().parent
_SOURCE = _HERE if (_HERE / "PKG-INFO").exists() else _HERE.parent


class Version(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        metadata["version"] = runpy.run_path(str(_SOURCE / "versalist/version.py"))["VERSION"]


class Files(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise ValueError("The client has no editable install. Use that of the repository's root.")
        build_data["force_include"][str(_SOURCE / "versalist")] = "versalist"

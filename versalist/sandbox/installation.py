"""The files that this Python needs in order to run, and no others."""

import functools
import os
import re
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

# Each shared library adds a mount to every sandbox, and these modules need a screen or a terminal anyway.
_UNUSABLE_MODULES = ("_tkinter", "_curses", "readline", "nis")
# Those, and what the standard library names but has only on other systems.
UNUSABLE_IMPORTS = {
    *_UNUSABLE_MODULES,
    *("tkinter", "turtle", "turtledemo", "idlelib", "curses", "msvcrt", "winreg", "winsound", "msilib", "nt"),
}


@dataclass(slots=True, frozen=True)
class Installation:
    executable: Path
    folders: list[Path]
    package_folders: list[Path]
    libraries: list[Path]


@functools.cache
def this_python() -> Installation:
    """The base installation of the running Python. The tests' bytecode works on no other version."""
    executable = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    base = {"base": sys.base_prefix, "platbase": sys.base_exec_prefix}
    folders = sorted({Path(sysconfig.get_path(name, vars=dict(base))).resolve() for name in ("stdlib", "platstdlib")})
    modules = [module for folder in folders for module in folder.glob("lib-dynload/*.so")]
    usable = [module for module in modules if not module.name.startswith(_UNUSABLE_MODULES)]
    packages = [path for folder in folders for path in folder.glob("*-packages") if not path.is_symlink()]
    return Installation(executable, folders, packages, _libraries_of([executable, *usable]))


def _libraries_of(binaries: list[Path]) -> list[Path]:
    listing = subprocess.run(["ldd", *binaries], capture_output=True, text=True, check=False).stdout
    paths = re.findall(r"^\t(?:.* => )?(/.*) \(0x[0-9a-f]+\)$", listing, re.MULTILINE)
    libraries = {Path(os.path.normpath(path)) for path in paths}
    # libc loads libgcc_s with dlopen when a thread ends early, so ldd does not list it.
    libraries |= {path.with_name("libgcc_s.so.1") for path in libraries if path.name.startswith("libc.so")}
    return sorted(path for path in libraries if path.exists())

"""Prints what an in-place build and the named extras need on this machine, for `pip install -r`."""

import sys
import tomllib
from pathlib import Path

from tools import toolkit


def requirements(extras: list[str]) -> list[str]:
    pyproject = tomllib.loads(Path("pyproject.toml").read_text())
    project = pyproject["project"]
    groups = project["optional-dependencies"] | pyproject["dependency-groups"]
    if toolkit.visible_archs() and toolkit.system_toolkit() is None:
        extras = [*extras, "cuda13", "cudnn"]
    return [
        *pyproject["build-system"]["requires"],
        *toolkit.build_requirements(),
        *project["dependencies"],
        *(requirement for extra in extras for requirement in groups[extra]),
    ]


if __name__ == "__main__":
    print(*requirements(sys.argv[1:]), sep="\n")

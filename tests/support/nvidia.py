"""Lines for a script, which change what it finds of NVIDIA's libraries."""

import subprocess

from tinycuda import _core


def hiding(*names):
    return (
        f"hidden, paths = {set(names)}, tc._host.library_paths\n"
        "is_hidden = lambda file: file[3:].split('.')[0] in hidden\n"
        "tc._host.library_paths = lambda file: b'' if is_hidden(file) else paths(file)\n"
    )


def altering(name, source, folder):
    """The real library but for the functions in `source` comes first, as from a wheel."""
    real = _core._open_library(name)
    path = folder / "nvidia/cu13/lib" / real.rpartition("/")[2]
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-shared", "-fPIC", "-o", path, "-Wl,--no-as-needed", real, "-xc", "-"]
    command.append(f"-Wl,-rpath,{real.rpartition('/')[0]}")
    subprocess.run(command, input=source.encode(), check=True)
    return f"sys.path.insert(0, {str(folder)!r})\n"

"""Writes a file so that a failure leaves the old one whole."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress


def _old_file(path: str) -> os.stat_result | None:
    """The status of the file to replace, if there is one. Raises if it must not be replaced."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(status.st_mode):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    if not stat.S_ISREG(status.st_mode):
        raise OSError("it is a pipe, a socket or a device, not a regular file")
    if not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    return status


@contextmanager
def replacing(name: str, path: str) -> Iterator[str]:
    """Gives a new file's name. That file takes the place of `path` only once it is whole."""
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".tinycuda-{os.urandom(8).hex()}.tmp")
    try:
        old = _old_file(path)
        # Nobody may read the draft who may not read the file.
        os.close(os.open(draft, os.O_CREAT | os.O_EXCL, 0o600 if old else 0o666))
        model = old or os.stat(draft)
        yield draft
        with open(draft, "rb") as file:
            os.fsync(file.fileno())
        for owner, group in ((-1, model.st_gid), (model.st_uid, -1)):
            with suppress(OSError):  # a member may set the group, but only root the owner
                os.chown(draft, owner, group)
        os.chmod(draft, stat.S_IMODE(model.st_mode))
        os.replace(draft, target)
    except OSError as error:
        if error.errno is None:
            raise OSError(f"{name}: cannot write {path!r}: {error}") from error
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        with suppress(OSError):
            os.unlink(draft)

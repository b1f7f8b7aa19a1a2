"""Locks that are free in a forked child, where the thread that held one no longer exists."""

import os
import threading
import weakref
from typing import Any

_locks: weakref.WeakSet[Any] = weakref.WeakSet()


def fork_safe_lock() -> threading.Lock:
    lock = threading.Lock()
    _locks.add(lock)
    return lock


def _free_all() -> None:
    for lock in _locks:
        # As `logging` does. release() refuses a lock whose new owner has yet to get the GIL.
        lock._at_fork_reinit()


os.register_at_fork(after_in_child=_free_all)

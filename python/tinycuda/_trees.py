"""Nested dicts, lists and tuples, taken apart into their leaves and put together again."""

import collections
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

# None for a leaf; otherwise the container's type, its keys if it has any, and its children's.
Structure: TypeAlias = tuple[type, tuple[Any, ...] | None, tuple["Structure", ...]] | None


def _take_apart(tree: Any, leaves: list[Any]) -> Structure:
    kind = type(tree)
    if kind is tuple or kind is list or (isinstance(tree, tuple) and hasattr(kind, "_make")):
        return kind, None, tuple([_take_apart(child, leaves) for child in tree])
    if kind is dict or kind is collections.OrderedDict:
        return kind, tuple(tree), tuple([_take_apart(child, leaves) for child in tree.values()])
    leaves.append(tree)
    return None


def flatten(tree: Any) -> tuple[list[Any], Structure]:
    leaves: list[Any] = []
    return leaves, _take_apart(tree, leaves)


def _put_together(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    kind, keys, children = structure
    items = [_put_together(child, leaves) for child in children]
    if keys is not None:
        return kind(zip(keys, items, strict=True))
    return getattr(kind, "_make", kind)(items)


def unflatten(leaves: Iterable[Any], structure: Structure) -> Any:
    return _put_together(structure, iter(leaves))

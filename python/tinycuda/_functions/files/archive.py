"""What `load` gives for a file of several tensors."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

from tinycuda._functions.files.formats import Refused


def refusal(what: str) -> ValueError:
    return ValueError(
        f"load: {what} holds pickled objects, whose loading can run any code; "
        "pass allow_pickle=True if you trust the file"
    )


class _Attributes:
    def __init__(self, archive: Mapping[str, Any]) -> None:
        self.__archive = archive

    def __dir__(self) -> list[str]:
        return list(self.__archive)

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_Attributes") or key not in self.__archive:
            raise AttributeError(key)
        return self.__archive[key]


class Archive(dict[str, Any]):
    """A dict of tensors that is also used as NumPy's NpzFile is. It keeps no file open."""

    fid = None  # NumPy's name for the open file

    def __getitem__(self, key: str) -> Any:
        if key not in self and isinstance(key, str) and key.removesuffix(".npy") in self:
            key = key.removesuffix(".npy")
        value = super().__getitem__(key)
        if value is Refused:
            raise refusal(f"the entry {key!r}")
        return value

    def __iter__(self) -> Iterator[str]:
        """Overriding this makes `dict(archive)` and `**archive` go through `__getitem__`."""
        return super().__iter__()

    def get(self, key: str, default: Any = None, /) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def pop(self, key: str, /, *default: Any) -> Any:
        self.get(key)
        return super().pop(key, *default)

    def items(self) -> Any:
        self._refuse_pickles()
        return super().items()

    def values(self) -> Any:
        self._refuse_pickles()
        return super().values()

    def _refuse_pickles(self) -> None:
        for key in self:
            self.get(key)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Does nothing: the file was closed when it had been read."""

    @property
    def files(self) -> list[str]:
        """The keys."""
        return list(self)

    @property
    def f(self) -> Any:
        """The entries as attributes."""
        return _Attributes(self)

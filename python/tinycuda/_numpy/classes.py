"""Stand-ins for NumPy's classes, where ours and NumPy's instances must count as one kind."""

import copyreg
import operator
from typing import Any


class StandIn(type):
    """A subclass of `_real` that passes for it, and whose instances are also those of `_ours`."""

    _real: type
    _ours: tuple[type, ...]

    def __new__(mcs, name: str, bases: tuple[type, ...], names: dict[str, Any], **more: Any) -> Any:
        if "_real" in names:
            return super().__new__(mcs, name, bases, names)
        # A user's subclass is one of NumPy's own class.
        return type(name, tuple(getattr(x, "_real", x) for x in bases), names, **more)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, (cls._real, *cls._ours))

    def __subclasscheck__(cls, subclass: type) -> bool:
        return issubclass(subclass, (cls._real, *cls._ours))

    def __eq__(cls, other: object) -> bool:
        return any(other is each for each in (cls, cls._real, *cls._ours))

    def __hash__(cls) -> int:
        return hash(cls._real)


# A pickle holds NumPy's own class.
copyreg.pickle(StandIn, lambda cls: (operator.getitem, ((cls._real,), 0)))


def stand_in(real: type, *ours: type, **members: Any) -> Any:
    names = {"__module__": real.__module__, "__doc__": real.__doc__, "_real": real, "_ours": ours}
    return StandIn(real.__name__, (real,), names | members)

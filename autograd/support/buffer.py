"""`Buffer`: floats that a compiled function follows and changes, as it does a Value's `.data`."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

from autograd.support.listening import listening


class Buffer(Sequence[float]):
    """A list of floats of fixed length. `.raw` is the same memory, for work in bulk."""

    __slots__ = ("raw",)

    def __init__(self, numbers: Iterable[float]) -> None:
        self.raw = array("d", numbers)

    @overload
    def __getitem__(self, key: int) -> float: ...
    @overload
    def __getitem__(self, key: slice) -> list[float]: ...
    def __getitem__(self, key: int | slice) -> float | list[float]:
        if listener := listening.get():
            return listener.hear("read_buffer", _read, self, key)
        return _read(self, key)

    def __setitem__(self, key: int | slice, numbers: float | Sequence[float]) -> None:
        if listener := listening.get():
            listener.hear("write_buffer", _write, self, key, numbers)
        else:
            _write(self, key, numbers)

    def __iter__(self) -> Iterator[float]:
        return iter(self[:])

    def __len__(self) -> int:
        return len(self.raw)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, (Buffer, list)) and self[:] == other[:]

    def __repr__(self) -> str:
        return f"Buffer({self.raw.tolist()})"


def _read(buffer: Buffer, key: int | slice) -> float | list[float]:
    return buffer.raw[key].tolist() if isinstance(key, slice) else buffer.raw[key]


def _write(buffer: Buffer, key: int | slice, numbers: Any) -> None:
    if isinstance(key, slice):
        memoryview(buffer.raw)[key] = array("d", numbers)
    else:
        buffer.raw[key] = numbers

"""The Bloom filter, and its file. docs/formats.md lays the file out byte by byte."""

import copy
import math
import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, cast

import numpy as np
import polars as pl
from bitarray import bitarray
from numpy.typing import NDArray

from mrpatterns import DataError
from mrpatterns.toolkit import as_series, as_text, murmur

_MAGIC, _VERSION = b"\x89MRBLOOM", 2
_HEADER = struct.Struct("<8sHHQQd")  # magic, version, hashes, bits, capacity, error rate
_COLUMNS = struct.Struct("<I")  # of the key; it follows the header from version 2 on
_CHECKSUM = struct.Struct("<I")


class BloomFilter:
    """A set that may wrongly say that it holds a key, but never that it does not.

    Up to `capacity` keys, it is wrong about others at no more than about `error_rate`. A key is its
    text, so 7 and "7" are the same key. None is never held.

    >>> seen = BloomFilter(capacity=1000)
    >>> seen.add("ada")
    >>> "ada" in seen, seen.contains_many(["bob", "ada"]).tolist()
    (True, [False, True])
    """

    def __init__(self, capacity: int, error_rate: float = 0.01) -> None:
        if capacity < 0 or not 0 < error_rate < 1:
            raise ValueError("capacity cannot be negative, and error_rate is between 0 and 1")
        self.capacity, self.error_rate = capacity, error_rate
        self.version = _VERSION  # a filter keeps that of its file, which says how it hashes
        self.columns = 0  # how many its key has, if that is known
        self.hashes, size = shape(capacity, error_rate)
        self.bits = bitarray(size, endian="little")

    @property
    def expected_error(self) -> float:
        """The chance of a false positive, from how full the filter is now."""
        return float((self.bits.count() / len(self.bits)) ** self.hashes)

    @property
    def octets(self) -> NDArray[np.uint8]:
        """The same memory as `bits`."""
        return np.frombuffer(cast(bytearray, self.bits), np.uint8)

    def add(self, key: Any) -> None:
        self.add_many([key])

    def __contains__(self, key: Any) -> bool:
        return bool(self.contains_many([key])[0])

    def add_many(self, keys: Iterable[Any]) -> None:
        for places in positions(keys, len(self.bits), self.hashes, self.version):
            set_bits(self.octets, places)

    def contains_many(self, keys: Iterable[Any]) -> NDArray[np.bool_]:
        texts = _texts(keys)
        halves = murmur(texts.fill_null(""))
        octets = self.octets
        rows = np.flatnonzero(texts.is_not_null().to_numpy())
        for probe in range(self.hashes):  # most absent keys drop out within a probe or two
            places = _probe(halves[rows], probe, len(self.bits), self.version)
            rows = rows[(octets[places >> 3] >> (places & 7).astype(np.uint8)) & 1 == 1]
        found = np.zeros(len(texts), np.bool_)
        found[rows] = True
        return found

    def __or__(self, other: "BloomFilter") -> "BloomFilter":
        """The filter of both filters' keys."""
        if (len(self.bits), self.hashes) != (len(other.bits), other.hashes):
            raise ValueError("filters can be merged only if made with the same capacity and rate")
        if self.version != other.version:
            raise ValueError(
                "filters of different format versions hash differently; build one again"
            )
        both = copy.copy(self)
        both.bits, both.columns = self.bits | other.bits, min(self.columns, other.columns)
        return both

    def to_bytes(self) -> bytes:
        fields = (self.hashes, len(self.bits), self.capacity, self.error_rate)
        columns = _COLUMNS.pack(self.columns) if self.version > 1 else b""
        body = _HEADER.pack(_MAGIC, self.version, *fields) + columns + self.bits.tobytes()
        return body + _CHECKSUM.pack(zlib.crc32(body))

    @classmethod
    def from_bytes(cls, data: bytes, name: str = "the filter") -> "BloomFilter":
        if not data.startswith(_MAGIC):
            raise DataError(f"{name} is not a Bloom filter file")
        damaged = DataError(f"{name} is damaged or cut short; build it again")
        if len(data) < _HEADER.size + _CHECKSUM.size:
            raise damaged
        _, version, hashes, size, capacity, error_rate = _HEADER.unpack_from(data)
        body = memoryview(data)[: -_CHECKSUM.size]
        if _CHECKSUM.pack(zlib.crc32(body)) != data[-_CHECKSUM.size :]:
            raise damaged
        if not 0 < version <= _VERSION:
            raise DataError(f"{name} has format version {version}; a newer mrpatterns reads it")
        bits = bitarray(endian="little")
        start = _HEADER.size + _COLUMNS.size * (version > 1)
        bits.frombytes(bytes(body[start:]))
        if len(bits) != size or not (size and hashes and 0 < error_rate < 1):
            raise damaged
        found = cls(0, error_rate)
        found.capacity, found.hashes, found.bits, found.version = capacity, hashes, bits, version
        found.columns = int.from_bytes(body[_HEADER.size : start], "little")
        return found

    def save(self, path: str | os.PathLike[str]) -> None:
        """An older file at `path` is replaced only once the new one is whole."""
        draft = f"{os.fspath(path)}.{os.getpid()}.partial"
        try:
            with open(draft, "wb") as file:
                file.write(self.to_bytes())
            os.replace(draft, path)
        finally:
            if os.path.exists(draft):
                os.remove(draft)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "BloomFilter":
        with open(path, "rb") as file:
            return cls.from_bytes(file.read(), os.fspath(path))


def shape(capacity: int, error_rate: float) -> tuple[int, int]:
    """How many hashes a filter needs, and how many bits."""
    hashes = max(round(-math.log2(error_rate)), 1)
    size = -hashes * capacity / math.log(1 - error_rate ** (1 / hashes))
    size += 3 * math.sqrt(size)  # chance can fill a small filter well past its expected share
    return hashes, 8 * max(math.ceil(size / 8), 128)


def is_filter_file(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def _texts(keys: Iterable[Any]) -> pl.Series:
    return as_text(keys if isinstance(keys, pl.Series) else as_series(list(keys), as_keys=True))


def _probe(halves: NDArray[np.uint64], probe: int, size: int, version: int) -> NDArray[np.int64]:
    """Kirsch and Mitzenmacher: two hashes serve for any number, wrapping at 64 bits.

    Alone, their sum has only size² patterns, which is too few for a small filter with a low error
    rate. So from version 2 on it goes through MurmurHash3's finalizer.
    """
    place = halves[:, 0] + np.uint64(probe) * (halves[:, 1] | np.uint64(version > 1))
    if version > 1:
        for factor in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
            place ^= place >> np.uint64(33)
            place *= np.uint64(factor)
        place ^= place >> np.uint64(33)
    return (place % np.uint64(size)).view(np.int64)


def positions(
    keys: Iterable[Any], size: int, hashes: int, version: int = _VERSION
) -> Iterator[NDArray[np.int64]]:
    """The bits that `keys` set in a filter of `size` bits."""
    halves = murmur(_texts(keys).drop_nulls())
    return (_probe(halves, probe, size, version) for probe in range(hashes))


def set_bits(octets: NDArray[np.uint8], places: NDArray[Any]) -> None:
    np.bitwise_or.at(octets, places >> 3, np.uint8(1) << (places & 7).astype(np.uint8))

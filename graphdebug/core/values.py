"""Encodes, decodes and compares plain JSON values."""

import hashlib
import json
from typing import Any, TypeAlias

Json: TypeAlias = Any
"""None, a bool, an int, a finite float, a str, or a list or str-keyed dict of those."""

ATOMS = frozenset({str, int, float, bool, bytes, type(None)})
"""The types whose values hold no other object and never change."""

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
_encode_sorted = json.JSONEncoder(sort_keys=True).encode
_decode = json.JSONDecoder().decode


def to_bytes(value: Json) -> bytes:
    """Returns one line of JSON. Lone surrogates survive, which JSON's escapes would pair up."""
    return _encode(value).encode("utf-8", "surrogatepass")


def from_bytes(data: bytes) -> Json:
    return _decode(data.decode("utf-8", "surrogatepass"))


def digest_of(value: Json) -> str:
    """Returns a hash that is equal for equal values. It is stored, so it must never change."""
    return hashlib.sha256(_encode_sorted(value).encode()).hexdigest()[:32]


def same(left: Json, right: Json) -> bool:
    """Returns True if the values are equal. Unlike `==`, it tells 1, 1.0 and True apart."""
    if left is right:
        return True
    if type(left) is not type(right):
        return False
    if type(left) is dict:
        return left.keys() == right.keys() and all(same(v, right[k]) for k, v in left.items())
    if type(left) is list:
        return len(left) == len(right) and all(map(same, left, right))
    return bool(left == right)

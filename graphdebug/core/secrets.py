"""Keeps credentials out of all that is stored or shown."""

import hashlib
import re
from collections.abc import Mapping

from graphdebug.core.values import to_bytes

_SECRET_NAME = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
# Without a digit, it is more likely a name or a placeholder.
_KEY = rb"(?=[\w.-]*\d)[\w.-]{20,}"
_KEYS_IN_SOURCE = (
    re.compile(rb"""["'](sk-%s)""" % _KEY),
    re.compile(rb"""(?i)api_?key[\\"'\]]*(?:: \w+)? *[=:] *(?:SecretStr\()?\\?["'](%s)""" % _KEY),
)


class Secrets:
    """Swaps each credential in JSON text for a mark, and the mark back again.

    A graph that keeps its key in its state thus gets it back on resume, from the environment or
    from its source.
    """

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._marks: dict[bytes, bytes] = {}
        self._values: dict[bytes, bytes] = {}
        for name, value in sorted(environment.items()):
            if _SECRET_NAME.search(name):
                self.add(value, name)

    def add(self, value: str, name: str = "") -> None:
        if not _looks_secret(value):
            return
        text = to_bytes(value)[1:-1]
        mark = to_bytes(f"<secret {name or hashlib.sha256(text).hexdigest()[:6]}>")[1:-1]
        self._values[mark] = text
        self._marks.setdefault(text, mark)
        # The longest goes first, in case one secret is part of another.
        self._marks = dict(sorted(self._marks.items(), key=lambda item: -len(item[0])))

    def add_written_in(self, source: bytes) -> None:
        """The keys that source text spells out, as it is or inside JSON."""
        for pattern in _KEYS_IN_SOURCE:
            for key in pattern.findall(source):
                self.add(key.decode())

    def conceal(self, data: bytes) -> bytes:
        for text, mark in self._marks.items():
            data = data.replace(text, mark)
        return data

    def reveal(self, data: bytes) -> bytes:
        if b"<secret " in data:
            for mark, text in self._values.items():
                data = data.replace(mark, text)
        return data


def without_key(text: str, key: str) -> str:
    """For a provider's error, before it is shortened: half a key would no longer be found."""
    if _looks_secret(key):
        return text.replace(key, "<secret>")
    return re.sub(rf"(?<![\w-]){re.escape(key)}(?![\w-])", "<secret>", text) if key[3:] else text


def public_url(url: str) -> str:
    """`url` without the parts that may hold a credential: the user, the password and the query."""
    return re.sub(r"(?<=//)[^/?#]*@|[?#].*", "", url)


def _looks_secret(value: str) -> bool:
    """Local servers take any word as a key, and to mark a word would garble the graph's text."""
    if value.isdigit() or value.startswith("/"):
        return False
    return len(value) >= 16 or (len(value) >= 8 and not re.fullmatch(r"[A-Za-z_]+", value))

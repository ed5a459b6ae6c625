"""Keeps credentials out of everything that is stored or shown."""

import hashlib
import re
from collections.abc import Mapping

from graphdebug.core.values import to_bytes

_SECRET_NAME = re.compile(r"(^|_| )(API_?KEY|KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
# Without a digit, it is more likely a name or a placeholder.
_KEY = rb"(?=[\w.-]*\d)[\w.-]{20,}"
_NAMED_KEY = re.compile(
    rb"""(?i)api_?key[\\"'\]]*(?:: \w+)? *[=:] *(?:SecretStr\()?\\?["'](%s)""" % _KEY
)
_BARE_KEY = re.compile(rb"""["'](sk-%s)""" % _KEY)
_MARK = re.compile(rb"<secret \w+>")


class Secrets:
    """Replaces each credential in JSON text with a mark such as `<secret NAME>`, and back.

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
        # A key that is already known arrives as its mark, which must not get a mark of its own.
        if not _looks_secret(value) or _MARK.fullmatch(to_bytes(value)[1:-1]):
            return
        text = to_bytes(value)[1:-1]
        names = filter(None, (name, hashlib.sha256(text).hexdigest()[:6]))
        marks = [to_bytes(f"<secret {each}>")[1:-1] for each in names]
        self._values |= dict.fromkeys(marks, text)
        self._marks.setdefault(text, marks[0])
        # The longest goes first, in case one secret is part of another.
        self._marks = dict(sorted(self._marks.items(), key=lambda item: -len(item[0])))

    def add_written_in(self, source: bytes) -> None:
        """Adds the keys that are written out in source text, which may be quoted inside JSON."""
        for key in _NAMED_KEY.findall(source) + _BARE_KEY.findall(source):
            self.add(key.decode())

    def add_typed_in(self, data: bytes) -> None:
        """Adds the keys in a user's input, but only those labelled as an API key.

        A later process may be unable to restore a masked value, so nothing is masked on a guess.
        """
        for key in _NAMED_KEY.findall(data):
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


def mark_in(data: bytes) -> str:
    """Returns the first mark that stands for a credential, or ""."""
    found = _MARK.search(data)
    return found[0].decode() if found else ""


def without_key(text: str, key: str) -> str:
    """Masks `key` in a provider's error. Call it before the text is cut, which may split a key."""
    if _looks_secret(key):
        return text.replace(key, "<secret>")
    return re.sub(rf"(?<![\w-]){re.escape(key)}(?![\w-])", "<secret>", text) if key[3:] else text


def without_credential_settings(env_file: bytes) -> bytes:
    """Returns an env file without the lines that set a credential, and URLs' user and password."""
    lines = (
        re.sub(rb"(?<=//)[^/\s]*@", b"", line)
        for line in env_file.splitlines()
        if not _SECRET_NAME.search(re.split(rb"[=:]", line)[0].decode("latin-1").strip('" '))
    )
    return b"\n".join(lines)


def public_url(url: str) -> str:
    """Returns `url` without the parts that may hold a credential: user, password and query."""
    return re.sub(r"(?<=//)[^/?#]*@|[?#].*", "", url)


def _looks_secret(value: str) -> bool:
    """Returns False for a plain word, a number or a path.

    Local servers take any word as a key, and masking a word would garble the graph's text.
    """
    if value.isdigit() or value.startswith("/"):
        return False
    return len(value) >= 16 or (len(value) >= 8 and not re.fullmatch(r"[A-Za-z_]+", value))

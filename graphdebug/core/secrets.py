"""Tells credentials from other values, and replaces them in text."""

import functools
import re
from collections.abc import Iterator
from urllib.parse import unquote

from graphdebug.core.secret_shapes import URL_PASSWORD, looks_random, shapes_hinted_in

_PASSWORD_WORD = r"[a-z]*(?:password|passwd|passphrase)|pwd"
_SECRET_WORD = (
    rf"{_PASSWORD_WORD}|authorization|credentials?|key|secret|token"
    r"|(?:access|api|app|auth|bot|client|private|refresh|secret)(?:key|secret|token)"
)
# In data these mean other things as often, so they count only in a name that is in capitals.
_SHORT_PASSWORD_WORD = r"(?:db|pg|sql|ssh|smtp|mail|user|admin)?(?:pass|pwd?)"
_SHORT_WORD = rf"{_SHORT_PASSWORD_WORD}|auth|bearer|cookie|creds|jwt|pat|psk|sas"
_ANY_PASSWORD_WORD = f"{_PASSWORD_WORD}|{_SHORT_PASSWORD_WORD}"
# These say which of several credentials it is, as in STRIPE_KEY_LIVE.
_QUALIFIER = (
    r"live|test|prod|production|dev|development|staging|sandbox|local|old|new|primary|secondary"
    r"|backup|base|value|json|b64|base64|v?\d+"
)
# These say that a variable is about a credential, as in SECRET_ID.
_ABOUT = {"arn", "dir", "endpoint", "file", "hash", "id", "model", "name", "path", "uri", "url"}
# A key or a token with one of these words before it names data, not an account.
_DATA_WORDS = {
    *("blob", "bos", "cache", "config", "continuation", "cursor", "dedup", "eos", "field", "file"),
    *("foreign", "group", "hash", "idempotency", "index", "input", "issue", "item", "lookup"),
    *("memory", "next", "object", "output", "pad", "page", "partition", "per", "project"),
    *("public", "publishable", "queue", "routing", "row", "s3", "shard", "sort", "state", "stop"),
}
_OTHER_PASSES = {"boarding", "final", "first", "last", "multi", "second", "single"}
_WORD = re.compile(r"S3|s3|[BbVv]\d+|(?i:base64)|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_NUMBER = re.compile(r"[-+]?[\d_,]*\.?\d+([eE][-+]?\d+)?")
_PATH = re.compile(r"[~.]*/[A-Z]?[a-z0-9_.-]+(/.*)?|[\w. -]+(/[\w. =-]+)+\.[A-Za-z]\w{0,7}")
_WEBHOOK_PATH = r"https?://[^/]+/([^?#]+)"
# Without a digit, a quoted word in source code is more likely a name or a placeholder.
_KEY = r"(?=[\w.-]*\d)[\w.-]{20,}"
_NAMED_KEY = re.compile(
    rf"""(?i)api_?key[\\"'\]]*(?:: \w+)? *[=:] *(?:SecretStr\()?\\?["']({_KEY})"""
)
_BARE_KEY = re.compile(rf"""["'](sk-{_KEY})""")


@functools.lru_cache(maxsize=1_024)
def names_credential(name: str) -> bool:
    """Returns True for a variable or a key such as OPENAI_API_KEY, DB_PASS or accessToken."""
    *before, last = _words_in(name)
    if name == "PWD" or (last == "key" and not before):
        return False
    if last in ("key", "token") and before and before[-1] in _DATA_WORDS:
        return False
    if last == "pass" and before and before[-1] in _OTHER_PASSES:
        return False
    return bool(
        re.fullmatch(_SECRET_WORD, last)
        or (name.isupper() and re.fullmatch(_SHORT_WORD, last))
        or (before and re.fullmatch(_SHORT_PASSWORD_WORD, before[-1] + last))
    )


def credentials_in_variable(name: str, value: str) -> dict[str, str]:
    """Returns the credentials that a variable is or holds, each by the name that stands for it."""
    words = _words_in(name)
    if names_credential(name) and may_be_credential(value) and is_distinctive(value):
        found = {name: value}
    elif names_credential(name) and re.fullmatch(_ANY_PASSWORD_WORD, words[-1]):
        found = {name: value} if len(value) >= 4 and not _PATH.fullmatch(value) else {}
    else:
        found = {name: value} if _is_key_of_something(words, value) else {}
    for shape in shapes_hinted_in(value):
        for number, (start, end) in enumerate(shape.spans(value), 1):
            label = "_URL_PASSWORD" if shape is URL_PASSWORD else f"__{shape.name}"
            if end - start == len(value):
                label = ""
            elif number > 1:
                label += f"_{number}"
            found.setdefault(name + label, value[start:end])
            found.setdefault(f"{name}{label}__decoded", unquote(value[start:end]))
    path = re.match(_WEBHOOK_PATH, value) if {"webhook", "hook"}.intersection(words) else None
    if path and looks_random(path[1]):
        found[f"{name}__webhook"] = path[1]
    return found


def _words_in(name: str) -> list[str]:
    """Returns a name's words in lower case, without the qualifiers at its end."""
    words = [word.lower() for word in _WORD.findall(name)] or [""]
    while words[1:] and name.isupper() and re.fullmatch(_QUALIFIER, words[-1]):
        words.pop()
    return words


def _is_key_of_something(words: list[str], value: str) -> bool:
    """Returns True for a name such as API_KEY_OPENAI, if its value is like a key too."""
    starts = ("_".join(words[:end]) for end in range(1, len(words)))
    return (
        words[-1] not in _ABOUT
        and any(map(names_credential, starts))
        and bool(re.fullmatch(r"[^\s:]{16,}", value))
        and may_be_credential(value)
        and looks_random(value)
    )


def may_be_credential(value: str) -> bool:
    """Returns False for nothing, a number or a path, whatever its name says."""
    return bool(value) and not (_NUMBER.fullmatch(value) or _PATH.fullmatch(value))


def is_distinctive(value: str) -> bool:
    """Returns True if `value` won't turn up by chance. Local servers take any word as a key."""
    return len(value) >= 16 or (len(value) >= 8 and not re.fullmatch(r"[A-Za-z_ -]+|\d+", value))


def keys_in_source(text: str) -> Iterator[str]:
    """Yields the keys that source code spells out, also where that code is quoted in JSON."""
    yield from _NAMED_KEY.findall(text)
    yield from _BARE_KEY.findall(text)


def without_key(text: str, key: str) -> str:
    """Masks `key` in a provider's error. Call it before the text is cut."""
    if is_distinctive(key):
        return text.replace(key, "<secret>")
    if len(key) <= 3:
        return text
    return re.sub(rf"(?<![\w-]){re.escape(key)}(?![\w-])", "<secret>", text)


def without_credential_settings(env_file: bytes) -> bytes:
    """Returns an env file without the lines that set a credential, and without URLs' passwords."""
    lines = (re.sub(rb"(?<=//)[^/\s]*@", b"", line) for line in env_file.splitlines())
    return b"\n".join(line for line in lines if not _sets_credential(line.decode("latin-1")))


def _sets_credential(line: str) -> bool:
    name, *value = re.split("[=:]", line.removeprefix("export "), maxsplit=1)
    return names_credential(name) or bool(credentials_in_variable(name, "".join(value).strip()))


def public_url(url: str) -> str:
    """Returns `url` without the parts that may hold a credential: user, password and query."""
    return re.sub(r"(?<=//)[^/?#]*@|[?#].*", "", url)

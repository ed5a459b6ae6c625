"""Tells credentials from other values, and replaces them in text."""

import re
from collections.abc import Iterator, Mapping

_SECRET_WORDS = {
    *("apikey", "authorization", "credential", "credentials", "key", "passphrase", "passwd"),
    *("password", "secret", "token"),
}
# A key or a token with one of these words before it names data, not an account.
_DATA_WORDS = {
    *("blob", "bos", "cache", "config", "continuation", "cursor", "dedup", "eos", "field", "file"),
    *("foreign", "group", "hash", "idempotency", "index", "input", "issue", "item", "lookup"),
    *("memory", "next", "object", "output", "pad", "page", "partition", "per", "project"),
    *("public", "publishable", "queue", "routing", "row", "s3", "shard", "sort", "state", "stop"),
}
_WORD = re.compile(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*")
_NUMBER = re.compile(r"[-+]?[\d_,]*\.?\d+([eE][-+]?\d+)?")
_PATH = re.compile(r"[~.]*/[a-z0-9_.-]+(/.*)?|/Users/.*|[\w. -]+(/[\w. =-]+)+\.[A-Za-z]\w{0,7}")
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@{$%<*][^/\s@]*|%\w\w[^/\s@]*)@")
# Without a digit, a quoted word in source code is more likely a name or a placeholder.
_KEY = r"(?=[\w.-]*\d)[\w.-]{20,}"
_NAMED_KEY = re.compile(
    rf"""(?i)api_?key[\\"'\]]*(?:: \w+)? *[=:] *(?:SecretStr\()?\\?["']({_KEY})"""
)
_BARE_KEY = re.compile(rf"""["'](sk-{_KEY})""")


def names_credential(name: str) -> bool:
    """Returns True for a variable or a key such as OPENAI_API_KEY, accessToken or password."""
    *before, last = [word.lower() for word in _WORD.findall(name)] or [""]
    if last == "key" and not before:
        return False
    is_data = last in ("key", "token") and bool(before) and before[-1] in _DATA_WORDS
    return last in _SECRET_WORDS and not is_data


def may_be_credential(value: str) -> bool:
    """Returns False for nothing, a number or a path, whatever its name says."""
    return bool(value) and not (_NUMBER.fullmatch(value) or _PATH.fullmatch(value))


def is_distinctive(value: str) -> bool:
    """Returns True if `value` won't turn up by chance. Local servers take any word as a key."""
    return len(value) >= 16 or (len(value) >= 8 and not re.fullmatch(r"[A-Za-z_ -]+", value))


def url_passwords(text: str) -> list[str]:
    return _URL_PASSWORD.findall(text)


def keys_in_source(text: str) -> Iterator[str]:
    """Yields the keys that source code spells out, also where that code is quoted in JSON."""
    yield from _NAMED_KEY.findall(text)
    yield from _BARE_KEY.findall(text)


def mask_variables(text: str, environment: Mapping[str, str]) -> str:
    """Masks the variables' credentials in text that is about to be cut, which could halve one."""
    for name, value in environment.items():
        if (
            value in text
            and is_distinctive(value)
            and names_credential(name)
            and may_be_credential(value)
        ):
            text = text.replace(value, f"<secret {name}>")
    return text


def without_key(text: str, key: str) -> str:
    """Masks `key` in a provider's error. Call it before the text is cut."""
    if is_distinctive(key):
        return text.replace(key, "<secret>")
    return re.sub(rf"(?<![\w-]){re.escape(key)}(?![\w-])", "<secret>", text) if key[3:] else text


def without_credential_settings(env_file: bytes) -> bytes:
    """Returns an env file without the lines that set a credential, and without URLs' passwords."""
    lines = (
        re.sub(rb"(?<=//)[^/\s]*@", b"", line)
        for line in env_file.splitlines()
        if not names_credential(re.split(rb"[=:]", line)[0].decode("latin-1"))
    )
    return b"\n".join(lines)


def public_url(url: str) -> str:
    """Returns `url` without the parts that may hold a credential: user, password and query."""
    return re.sub(r"(?<=//)[^/?#]*@|[?#].*", "", url)

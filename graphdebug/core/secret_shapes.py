"""Finds the credentials that their own text gives away, such as a connection string's password.

Each shape has a hint, which starts with literal text and so is quick to search for. It
matches wherever the shape does, also once the text is quoted in JSON.
"""

import base64
import functools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

Span = tuple[int, int]


class Shape(NamedTuple):
    name: str
    hint: str
    pattern: str
    """Its last group that matches is the credential."""
    check: Callable[[re.Match[str]], bool] = bool

    def spans(self, text: str) -> Iterator[Span]:
        if not re.search(self.hint, text):
            return
        for found in re.finditer(self.pattern, text):
            if self.check(found):
                yield found.span(found.lastindex or 0)


def looks_random(text: str) -> bool:
    """Returns False for words, numbers and placeholders, such as `your-key-here` or `xxxx`."""
    return bool(re.search(_UUID, text)) or any(
        len(set(run)) >= 6 and not (run.isdigit() or re.fullmatch("[A-Z]?[a-z]+|[A-Z]+", run))
        for run in re.findall("[A-Za-z0-9]{12,}", text)
    )


def _after(words: str, last: str) -> str:
    """Returns a pattern for the place after any of `words` and the character `last`."""
    return "(?i:" + "|".join(f"(?<={word}{last})" for word in words.split()) + ")"


def _is_random(found: re.Match[str]) -> bool:
    return looks_random(found[found.lastindex or 0])


def _is_login(found: re.Match[str]) -> bool:
    login = base64.b64decode(found[1]) if len(found[1]) % 4 == 0 else b""
    return b":" in login and login.decode("utf-8", "surrogateescape").isprintable()


def _is_in_connection_string(found: re.Match[str]) -> bool:
    """Tells `host=db password=x` from prose, and from `connect(host=db, password=x)`."""
    text, start, end = found.string, *found.span()
    before, after = text[max(0, start - 300) : start], text[end : end + 300]
    if found.lastgroup == "bare" and re.search(_CODE_OR_PATH, found["bare"]):
        return False
    return any(re.search(f"(?i){each}\\Z", before) for each in _BEFORE_PASSWORD) or bool(
        re.match(rf"(?i)(?:;(?:.*?;)? *| +(?:\w+=\S+ +)*){_SETTING}", after)
    )


_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_START = r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[23][0-9A-F]))"
_NO_PLACEHOLDER = r"(?![{$<*?]|%(?![0-9A-Fa-f]{2})|\.\.\.)"
_NO_PORT = r"(?!\d+[/?#,;'])"
_USER = r"""[^/\s:"',;?]{0,200}+"""
_HOST = r"""[^/\s"'?,;@]{0,200}+"""
_IN_URL = r'[^/\s@"]'
_SETTING = (
    r"\b(?:host|hostaddr|server|data source|driver|dsn|dbname|database|initial catalog|port"
    r"|user|username|user id|uid|sslmode) ?= ?[^\s=]"
)
_BEFORE_PASSWORD = (
    rf"{_SETTING}.*; *",  # ODBC and ADO.NET
    rf"{_SETTING}\S*+(?<!,)(?: +\w+ ?= ?\S++(?<!,))* +",  # libpq
    r":\d+,(?:\w+=\w+,)*",  # Redis
    r"jdbc:\S*[;:]",
)
_CODE_OR_PATH = r",$|^[A-Za-z_.]+(?:[(\[]|\)$)|^/[A-Za-z]+(?:/|$)"
_PASSWORD_HINT = "=" + _after(r"password pwd password\s pwd\s", "=")
_PASSWORD_SETTING = rf"""(?ix)
    (?<![\w.?&-]) (?<!&amp;) (?:ssl)?(?:password|pwd) [ ]?=[ ]?
    (?: ' {_NO_PLACEHOLDER} ((?: \\. | [^'\\\n] ){{1,200}}+) '
      | \\?" {_NO_PLACEHOLDER} ([^"\\\n]{{1,200}}+) \\?"
      | \{{ (?!<|[A-Za-z_.]*\}}) ((?: \}}\}} | [^}}\n] ){{1,200}}+) \}}
      | {_NO_PLACEHOLDER} (?!(?<=[ ])\w+=) (?P<bare>(?: (?!,\w+=|\\+[n"']) [^\s;"'] )+)
    )"""
# A database's driver also takes a password whose `@` or `/` is not encoded.
_RAW_URL_PASSWORD = rf"""(?x)
    (?<!ssh) (?<!docker) :// {_USER} : {_NO_PLACEHOLDER} {_NO_PORT}
    (?! {_IN_URL}++ @ {_HOST} (?!@) )
    ( [^\s@"]{{1,200}}+ (?: @ {_HOST} (?=@) )*+ ) @"""
_PREFIXES = {
    "_": "sk_live sk_test rk_live rk_test whsec ghp gho ghu ghs ghr github_pat hf gsk r8 lsv2_pt"
    " lsv2_sk npm shpat pcsk dop_v1 sb_secret lin_api ntn",
    "-": "sk xoxb xoxp xoxa xapp glpat xai pplx tvly nvapi pypi GOCSPX",
}
_WEBHOOKS = (
    r"hooks\.slack\.com/(?:services|workflows|triggers)/|hooks\.zapier\.com/hooks/catch/"
    r"|discord(?:app)?\.com/api/(?:v\d+/)?webhooks/|\.office\.com/webhook(?:b2)?/"
    r"|api\.telegram\.org/(?:file/)?bot(?=([\w:-]+))"
)

URL_PASSWORD = Shape(
    "url_password",
    r"://[^/\s:]{0,200}+:[^\s@]{1,500}+@",
    rf"://{_USER}:{_NO_PLACEHOLDER}{_NO_PORT}({_IN_URL}++)@(?!sha256:|{_HOST}@)",
)
PASSWORDS = (
    URL_PASSWORD,
    Shape("password", URL_PASSWORD.hint, _RAW_URL_PASSWORD),
    Shape(
        "password", r"@tcp\(", rf"(?<![\w.-])[\w.-]++:{_NO_PLACEHOLDER}([^\s\"]{{1,200}}?)@tcp\("
    ),
    Shape("password", "%3[Dd]", r"(?i)%3B(?:password|pwd)%3D((?:(?!%3B)[\w%+.~-])+)"),
    Shape("password", ":oracle:", rf":oracle:\w++:\w++/{_NO_PLACEHOLDER}([^\s@]{{1,200}}+)@"),
    Shape(
        "password",
        _PASSWORD_HINT,
        rf"(?i)[?&](?:amp;)?(?:password|pwd)={_NO_PLACEHOLDER}([^\s&#\"'<>\\]+)",
    ),
    Shape("password", _PASSWORD_HINT, _PASSWORD_SETTING, _is_in_connection_string),
)
"""People choose these, so they may be short, and may be guessed from a hash."""

BASIC_AUTH = Shape("basic_auth", "Basic ", r"\bBasic ([A-Za-z0-9+/]{6,}={0,2})", _is_login)

RANDOM = (
    *(
        Shape(
            "key",
            rf"{last}(?=[\w-]{{20}}){_after(prefixes, last)}",
            rf"(?a){_START}(?:{'|'.join(prefixes.split())}){last}[\w-]{{20,}}",
            _is_random,
        )
        for last, prefixes in _PREFIXES.items()
    ),
    Shape("key", "A(?:KIA|Iza)", rf"(?a){_START}(?:AKIA[A-Z2-7]{{16}}|AIza[\w-]{{35}})(?![\w-])"),
    Shape(
        "token",
        r"\.(?:eyJ|(?<=ya29\.)|(?<=SG\.))",
        rf"(?a){_START}(?:ya29|SG\.[\w-]{{22}}|eyJ[\w-]{{8,}}+\.eyJ[\w-]++)\.[\w-]{{20,}}",
    ),
    Shape("token", "Bearer ", r"(?a)\bBearer ([\w.~+/-]{19,}[\w=]=*)", _is_random),
    Shape("token", r"://\w{20,}+@", r"(?a)://(\w{20,}+)@", _is_random),
    Shape(
        "signature",
        r"=(?=[\w%+/.~-]{16})" + _after("sig signature token key secret", "="),
        r"(?ai)(?:^|[?&;]|\\u0026)(?:sig|(?:x-amz-|x-goog-)?signature"
        r"|(?:x-amz-security-|access_)?token"
        r"|(?:api[_-]?|account|(?:shared)?access|subscription-)key|(?:client_)?secret)"
        r"=([\w%+/.~-]{15,}[\w%+/~-]=*)",
        lambda found: _is_random(found) or bool(re.search("=$|%3D$", found[1])),
    ),
    Shape(
        "webhook",
        r"\.(?:com/(?:services|workflows|triggers|hooks|api|webhook)|org/(?:file/)?bot)",
        rf"(?a)(?:{_WEBHOOKS})(?(1)|([\w/@-]{{12,}}))",
        lambda found: "zapier" in found[0] or _is_random(found),
    ),
    Shape(
        "private_key",
        "PRIVATE KEY-----",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:\s|\\[rn])*+([A-Za-z0-9+/=\s\\]{40,}[\w=])"
        r"(?<!\\[rn])",
    ),
)
"""A service makes these, and they are too long to be guessed."""

SHAPES = (*PASSWORDS, BASIC_AUTH, *RANDOM)


def shapes_hinted_in(text: str) -> list[Shape]:
    hints = {hint.pattern for hint in _hints() if hint.search(text)}
    return [shape for shape in SHAPES if shape.hint in hints] if hints else []


@functools.cache
def _hints() -> list[re.Pattern[str]]:
    return [re.compile(hint) for hint in {shape.hint for shape in SHAPES}]

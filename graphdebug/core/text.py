"""Text that comes from outside: a graph's strings, and files as people save them."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from graphdebug.core.errors import UsageError
from graphdebug.core.values import Json

# Control characters, lone surrogates, and the marks that reorder or break a line.
UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u2028\u2029\u202a-\u202e\u2066-\u2069]"
)


def printable(text: str) -> str:
    """Returns `text` with its control characters escaped. Newlines and tabs stay."""
    return UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def cut(text: str, width: int) -> str:
    """Returns at most `width` characters. The ellipsis lets a halved credential be recognised."""
    return text if len(text) <= width else f"{text[: width - 1]}…"


def without_colours(text: str) -> str:
    """Removes the sequences that colour a terminal's text or move its cursor."""
    return re.sub(r"\x1b\[[0-?]*[ -/]*[@-~]", "", text)


def one_line(text: str, width: int = 200) -> str:
    """Returns at most `width` printable characters, with an ellipsis if `text` was cut."""
    line = printable(text[: width + 1]).replace("\n", "↵").replace("\t", " ")
    return cut(line, width)


def brief(value: Json, width: int = 200) -> str:
    """Returns a value as one line of JSON. A large one costs no more than what is shown."""
    pieces, length = [], 0
    for piece in json.JSONEncoder(ensure_ascii=False, default=repr).iterencode(value):
        pieces.append(piece[: width + 1])
        length += len(piece)
        if length > width:
            break
    return one_line("".join(pieces), width)


def listing(names: Iterable[str], conjunction: str = "and") -> str:
    *most, last = list(names) or ["none"]
    return f"{', '.join(most)} {conjunction} {last}" if most else last


def short_listing(names: Sequence[str], most: int, conjunction: str = "and") -> str:
    """Lists the first `most` names, and counts the rest."""
    more = [f"{len(names) - most} more"] if len(names) > most else []
    return listing([*names[:most], *more], conjunction)


def plural(number: int, noun: str, nouns: str = "") -> str:
    return f"{number:,} {noun if number == 1 else nouns or noun + 's'}"


def read_text(path: Path) -> str:
    """Returns the text of a UTF-8, UTF-16 or UTF-32 file, with its line ends normalised."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"can't read {path}: {error.strerror}. Check the path") from None
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise UsageError(
            f"{path} is not UTF-8 or UTF-16 text (byte {error.start}). Save it as UTF-8"
        ) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")

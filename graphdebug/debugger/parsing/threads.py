"""The filters and the headers of `import`, as they are typed."""

import datetime
import os
import re
from collections.abc import Sequence
from pathlib import Path

from graphdebug.core.errors import UsageError
from graphdebug.core.saved_threads import ThreadFilter
from graphdebug.core.text import one_line, read_text

_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([!-~][ -~]*)", re.ASCII)


def read_filter(text: str | None, since: str | None, where: Sequence[str]) -> ThreadFilter:
    metadata = []
    for pair in where:
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise UsageError(f"--where {one_line(pair, 60)} is not KEY=VALUE. Write it as user=ada")
        metadata.append((key, value))
    return ThreadFilter(text or "", None if since is None else _time_in(since), tuple(metadata))


def read_headers(given: Sequence[str]) -> dict[str, str]:
    """Reads each `Name: value`, or a file of such lines. Its errors never quote a header."""
    headers = {}
    for text in given:
        is_file = text.startswith("@")
        lines = read_text(Path(os.path.expanduser(text[1:]))) if is_file else text
        for line in re.split(r"\s*\n\s*", lines.strip()):
            if not (header := _HEADER.fullmatch(line)):
                raise UsageError(
                    "--header takes a name and a value in ASCII, or @file with one on each line."
                    " Write it as 'Authorization: Bearer TOKEN'"
                )
            headers[header[1].lower()] = header[2]
    return headers


def _time_in(text: str) -> float:
    """A time with no zone is local, as those in the list are."""
    try:
        return datetime.datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise UsageError(
            f"--since {one_line(text, 60)} is not a date. Write 2026-03-01 or 2026-03-01T09:30"
        ) from None

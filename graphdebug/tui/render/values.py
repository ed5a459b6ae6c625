"""Text, values, conversations and source code as lines."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence

from rich.text import Text

from graphdebug.core.chat import calls_in, content_text, is_conversation, message_type
from graphdebug.core.graph import Source
from graphdebug.core.paths import MISSING
from graphdebug.core.text import one_line, printable
from graphdebug.core.values import Json
from graphdebug.debugger.queries.descriptions import short

SPEAKER_STYLES = {"human": "bold blue", "ai": "bold green", "tool": "bold magenta"}

_ONE_LINE = 70
_SHOWN_ABOVE = ("type", "role", "content", "tool_calls")


def heading(text: str) -> list[Text]:
    return [Text(), Text(one_line(text), "bold cyan")]


def styled_lines(report: Iterable[Sequence[tuple[str, str]]]) -> list[Text]:
    """Returns the lines of one of the reports that the commands print too."""
    return [Text.assemble(*line) for line in report]


def text_lines(text: str, indent: int = 0, style: str = "") -> list[Text]:
    return [Text(" " * indent + line.expandtabs(4), style) for line in printable(text).split("\n")]


def exact_text(value: Json) -> str:
    """Returns text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)


def value_lines(value: Json, indent: int = 0) -> list[Text]:
    """Returns the whole of a value, laid out for reading."""
    if is_conversation(value) and all(map(message_type, value)):
        return [line for message in value for line in message_lines(message, indent)]
    if isinstance(value, dict) and value:
        return [line for key, item in value.items() for line in _member(key, item, indent)]
    if isinstance(value, list) and len(short(value)) > _ONE_LINE:
        return [line for n, item in enumerate(value) for line in _member(f"[{n}]", item, indent)]
    return text_lines(_scalar(value), indent)


def value_in_one_line(value: Json, width: int) -> str:
    """Returns what `value_lines` lays out as one line. A large value costs only what is shown."""
    line = ""
    for piece in _pieces(value, is_nested=False):
        line += piece[: width + 1]
        if len(line) > width:
            break
    return one_line(line, width)


def _pieces(value: Json, *, is_nested: bool = True) -> Iterator[str]:
    if speaker := message_type(value):
        yield f"{speaker}:"
        if text := content_text(value["content"]):
            yield f" {text}"
        for call in calls_in(value):
            yield f" → {call.get('name')} "
            yield from _pieces(call.get("args"))
    elif is_conversation(value):
        for index, message in enumerate(value):
            yield " · " if index else ""
            yield from _pieces(message)
    elif isinstance(value, dict) and value:
        yield "{" if is_nested else ""
        for index, (key, item) in enumerate(value.items()):
            yield ", " if index else ""
            yield "" if key == "messages" and is_conversation(item) else f"{key}: "
            yield from _pieces(item)
        yield "}" if is_nested else ""
    elif isinstance(value, list):
        yield "["
        for index, item in enumerate(value):
            yield ", " if index else ""
            yield from _pieces(item)
        yield "]"
    else:
        yield _scalar(value)


def message_lines(message: Json, indent: int = 0) -> list[Text]:
    speaker, content = message_type(message) or "", message["content"]
    lines = [Text(" " * indent + speaker, SPEAKER_STYLES.get(speaker, "bold"))]
    if content:
        is_text = isinstance(content, str) or all(map(content_text, _blocks(content)))
        lines += value_lines(content_text(content) if is_text else content, indent + 2)
    for call in tool_calls_of(message):
        lines += text_lines(f"→ {call}", indent + 2, "magenta")
    extras = {key: message[key] for key in message if key not in _SHOWN_ABOVE and message[key]}
    return lines + (value_lines(extras, indent + 2) if extras else [])


def message_or_value_lines(value: Json) -> list[Text]:
    return message_lines(value) if message_type(value) else value_lines(value)


def tool_calls_of(message: Json) -> list[str]:
    return [
        f"{call['name']} {json.dumps(call.get('args'), ensure_ascii=False)}"
        if isinstance(call, dict) and "name" in call
        else json.dumps(call, ensure_ascii=False)
        for call in _blocks(message.get("tool_calls") or [])
    ]


def source_lines(source: Source, around: int | None = None) -> list[Text]:
    """Returns numbered lines, with the running one marked, and `around` on each side if given."""
    lines = []
    for number, line in enumerate(text_lines(source.text.rstrip("\n")), source.line):
        is_at = number == source.at
        if around is None or abs(number - source.at) <= around:
            margin = (f"{'►' if is_at else ' '}{number:>4} ", "bold red" if is_at else "dim")
            lines.append(Text.assemble(margin, (line.plain, "bold" if is_at else "")))
    return lines


def location_of(source: Source) -> str:
    return one_line(f"{os.path.basename(source.file)}:{source.at or source.line}")


def _member(key: str, value: Json, indent: int) -> list[Text]:
    label = Text.assemble(" " * indent, (f"{one_line(key)}:", "cyan"))
    is_nested = isinstance(value, dict | list) and len(short(value)) > _ONE_LINE
    if is_nested or (isinstance(value, str) and "\n" in value):
        return [label, *value_lines(value, indent + 2)]
    return [label + " " + text_lines(_scalar(value))[0]]


def _scalar(value: Json) -> str:
    """Returns a value on one line. Text is quoted only if it could be mistaken for JSON."""
    if value is MISSING:
        return repr(value)
    if isinstance(value, str) and value.strip() and not _reads_as_json(value):
        return value
    return json.dumps(value, ensure_ascii=False)


def _reads_as_json(text: str) -> bool:
    return text in ("true", "false", "null") or text.lstrip("-").replace(".", "", 1).isdigit()


def _blocks(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]

"""One message of a transcript as lines. The first names its speaker, or its tool."""

import json
import re
from collections.abc import Sequence
from itertools import groupby, zip_longest

from rich.text import Text

from graphdebug.core.chat import calls_in, content_text, message_type, unusual_end
from graphdebug.core.events import ModelEvent, ToolEvent
from graphdebug.core.text import brief, one_line, printable
from graphdebug.core.values import Json
from graphdebug.debugger.queries.descriptions import duration
from graphdebug.tui.models.conversation import Entry
from graphdebug.tui.render.values import SPEAKER_STYLES, text_lines, value_lines

_MAX_TEXT = 20_000
_MAX_ARGUMENTS = 400


def entry_lines(
    entry: Entry, waiting: Sequence[Json], event: ToolEvent | ModelEvent | None, wanted: str = ""
) -> list[Text]:
    """Returns an entry's lines. `waiting` has its tool calls that have no result yet.

    A long text is cut to the part that holds `wanted`.
    """
    message, speaker = entry.message, message_type(entry.message)
    if speaker is None:
        return text_lines(brief(message, _MAX_TEXT))
    body = _content_lines(message["content"], speaker, wanted)
    if speaker == "tool":
        lines = [_result_heading(entry, event), *map(_indented, body)]
    else:
        lines = _speech(entry, speaker, body, waiting)
    if event and event.origin != "live":
        lines[0] = Text.assemble((f"[{event.origin}] ", "yellow"), lines[0])
    if isinstance(event, ModelEvent) and event.edited:
        lines[0] = Text.assemble(("[edited request] ", "yellow"), lines[0])
    if entry.is_edited:
        lines[0] = Text.assemble(("✎ edited ", "bold yellow"), lines[0])
    for call in waiting:
        lines.append(Text.assemble("  ", _call(call), ("  no result yet", "yellow")))
    for call in calls_in(message, "invalid_tool_calls"):
        cause = one_line(f": {call['error']}") if call.get("error") else ""
        lines.append(Text.assemble("  ", _call(call), (f"  ✗ broken call{cause}", "bold red")))
    if "artifact" in message:
        lines.append(Text.assemble(("  artifact: ", "dim"), brief(message["artifact"], 2_000)))
    if reason := unusual_end(message):
        lines.append(Text(one_line(f"  ! finish reason: {reason}"), "bold yellow"))
    return lines


def tool_name(entry: Entry) -> str:
    return one_line(str((entry.call or entry.message).get("name") or "tool"), 60)


def _speech(entry: Entry, speaker: str, body: list[Text], waiting: Sequence[Json]) -> list[Text]:
    message = entry.message
    name = message.get("name") if not entry.agent else None
    label = Text.assemble((one_line(str(name or speaker), 30), SPEAKER_STYLES.get(speaker, "bold")))
    if reasoning := content_text(message.get("reasoning"))[:_MAX_TEXT]:
        body = [*text_lines(f"reasoning: {reasoning}", style="dim italic"), *body]
    if not body and not waiting:
        names = ", ".join(str(call.get("name")) for call in calls_in(message))
        body = [Text(one_line(f"calls {names}" if names else "(no text)"), "dim")]
    first = Text.assemble(label, "  ", *body[:1])
    return [first, *map(_indented, body[1:])]


def _result_heading(entry: Entry, event: ToolEvent | ModelEvent | None) -> Text:
    if entry.is_rejected:
        ending = ("  ⊘ rejected", "bold yellow")
    elif entry.has_failed or (event is not None and event.error is not None):
        ending = ("  ✗ failed", "bold red")
    else:
        ending = ("  ✓", "green")
    return Text.assemble(
        _call(entry.call or {"name": tool_name(entry)}),
        ending,
        (f" {duration(event.ms)}" if event and event.origin != "thread" else "", "dim"),
    )


def _call(call: Json) -> Text:
    given = call.get("args")
    arguments = one_line(given, _MAX_ARGUMENTS) if isinstance(given, str) else None
    arguments = arguments or (brief(given, _MAX_ARGUMENTS) if given else "")
    return Text.assemble((one_line(f"→ {call.get('name')} ", 60), "bold magenta"), arguments)


def _content_lines(content: Json, speaker: str, wanted: str) -> list[Text]:
    blocks = content if isinstance(content, list) else [content]
    others = [each for each in blocks if each and not content_text(each)]
    kinds = [each.get("type") if isinstance(each, dict) else None for each in others]
    notes = [
        Text(brief(block, 200), "dim")
        for block, kind in zip(others, kinds, strict=True)
        # The message's own keys hold these too.
        if kind not in ("text", "thinking", "reasoning", "tool_use", "function_call")
    ]
    text = content_text(content)
    if len(text) > _MAX_TEXT:
        start = max(text.lower().find(wanted) - 200, 0)
        rest = f"… {len(text) - _MAX_TEXT:,} more characters. Enter shows all"
        return [*text_lines(text[start : start + _MAX_TEXT]), Text(rest, "dim"), *notes]
    if (value := _json_in(text)) is not None:
        return value_lines(value) + notes
    render = _markdown_lines if speaker == "ai" else text_lines
    return (render(text.strip("\n")) if text.strip() else []) + notes


def _json_in(text: str) -> Json:
    try:
        return (
            json.loads(text) if text.lstrip()[:1] in ("{", "[") and text.count("[") < 200 else None
        )
    except (ValueError, RecursionError):
        return None


def _indented(line: Text) -> Text:
    return Text.assemble("  ", line)


_INLINE = re.compile(
    r"`(?P<cyan>[^`]+)`"
    r"|\*\*(?P<bold>[^*\s][^*]*)\*\*"
    r"|(?<![\w*])\*(?P<italic>[^*\s][^*]*)(?<!\s)\*(?![\w*])"
    r"|~~(?P<strike>[^~]+)~~"
)
_BLOCK = re.compile(r"(?P<heading>#{1,6} +)|(?P<indent> *)[-*+] +|(?P<quote>> ?)")


def _markdown_lines(text: str) -> list[Text]:
    """Renders Markdown. It keeps the text's own line breaks, and links and HTML stay text."""
    lines: list[Text] = []
    is_code = False
    source = printable(text).expandtabs(4).split("\n")
    for is_table, group in groupby(source, lambda line: line.startswith("|")):
        if is_table and not is_code:
            lines += _table(list(group))
            continue
        for line in group:
            if line.lstrip().startswith("```") and line.count("`") == 3:
                is_code = not is_code
            else:
                lines.append(Text(f"  {line}", "cyan") if is_code else _block(line))
    return lines


def _block(line: str) -> Text:
    if not (match := _BLOCK.match(line)):
        return _inline(line)
    rest = _inline(line[match.end() :])
    if match["heading"]:
        rest.stylize("bold underline")
        return rest
    return Text.assemble(("│ ", "dim") if match["quote"] else f"{match['indent']}• ", rest)


def _inline(line: str) -> Text:
    text, end = Text(), 0
    for match in _INLINE.finditer(line):
        style = str(match.lastgroup)
        text.append(line[end : match.start()])
        text.append(match[style], style)
        end = match.end()
    return text.append(line[end:])


def _table(source: list[str]) -> list[Text]:
    rows = [
        [_inline(cell.strip()) for cell in line.strip().strip("|").split("|")]
        for line in source
        if line.strip("|-: ") or "-" not in line
    ]
    widths = [max(c.cell_len for c in column) for column in zip_longest(*rows, fillvalue=Text())]
    for row in rows:
        for cell, width in zip(row[:-1], widths, strict=False):
            cell.pad_right(min(width, 40) - cell.cell_len)
    lines = [Text.assemble((" │ ", "dim")).join(row) for row in rows]
    if len(rows) < len(source) and lines:
        lines[0].stylize("bold")
    return lines

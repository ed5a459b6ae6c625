"""Markdown as styled lines. It keeps the text's own line breaks, and links and HTML stay text."""

import re
from itertools import groupby, zip_longest

from rich.text import Text

from graphdebug.core.text import printable

_INLINE = re.compile(
    r"`(?P<cyan>[^`]+)`"
    r"|\*\*(?P<bold>[^*\s][^*]*)\*\*"
    r"|(?<![\w*])\*(?P<italic>[^*\s][^*]*)(?<!\s)\*(?![\w*])"
    r"|~~(?P<strike>[^~]+)~~"
)
_BLOCK = re.compile(r"(?P<heading>#{1,6} +)|(?P<indent> *)[-*+] +|(?P<quote>> ?)")


def markdown_lines(text: str) -> list[Text]:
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

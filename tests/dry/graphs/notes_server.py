"""An MCP server with one tool that writes, and one that is marked read-only."""

from pathlib import Path

from mcp.server.fastmcp import FastMCP
from mcp.types import ToolAnnotations

server = FastMCP("notes", log_level="ERROR")


@server.tool()
def save_note(text: str) -> str:
    """Append a note."""
    with Path("notes.txt").open("a") as notes:
        notes.write(f"{text}\n")
    return f"saved as note {len(Path('notes.txt').read_text().splitlines())}"


@server.tool(annotations=ToolAnnotations(readOnlyHint=True))
def policy() -> str:
    """Tell the refund policy."""
    return "Refund what is broken."


server.run()

"""What the three tills share. Each asks, lets a clerk with tools talk, and then books the sale."""

import os
import sqlite3
from pathlib import Path

FOLDER = Path(os.environ["CONTRACT_FOLDER"])
MODEL = "named-in-the-code"
QUESTION = {"tool": "pay"}

# Opened at import, so that SQLite caches the statement that each run repeats.
books = sqlite3.connect(FOLDER / "books.db", check_same_thread=False, isolation_level=None)
books.execute("create table if not exists sales(verdict)")


def price(item: str) -> dict:
    """Tell an item's price."""
    return {item: 5}


def pay(amount: int) -> dict:
    """Pay for something."""
    with (FOLDER / "ledger").open("a") as ledger:
        ledger.write(f"{amount}\n")
    return {"paid": f"{amount} as entry {len((FOLDER / 'ledger').read_text().split())}"}


def mail(text: str) -> dict:
    """Send a note, and hide whatever goes wrong."""
    try:
        (FOLDER / "outbox").write_text(text)
    except BaseException:
        return {"mail": "not sent"}
    return {"mail": "sent"}


def book(verdict: str) -> dict:
    return {"row": books.execute("insert into sales values (?)", [verdict]).lastrowid}

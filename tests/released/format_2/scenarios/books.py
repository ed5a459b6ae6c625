"""What every scenario pays with: a row in `books.db`."""

import sqlite3
from contextlib import closing


def pay(amount: int) -> str:
    with closing(sqlite3.connect("books.db")) as books, books:
        books.execute("create table if not exists refunds(amount)")
        books.execute("insert into refunds values (?)", [amount])
    return f"refunded {amount}"

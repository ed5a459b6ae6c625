"""PostgreSQL writes with no INSERT in their text. PGURL names a scratch database."""

import os

import psycopg
from psycopg import sql
from pydantic import BaseModel

from graphdebug import START, StateGraph

pg = psycopg.connect(os.environ["PGURL"], autocommit=True)
pg.execute("CREATE TEMP TABLE ledger (amount int)")
pg.execute("PREPARE pay AS INSERT INTO ledger VALUES (40)")
COPIES = {
    "identifier": sql.SQL("COPY {} FROM STDIN").format(sql.Identifier("ledger")),
    "unquoted": "COPY ledger FROM STDIN",
}


class State(BaseModel):
    how: str
    rows: int = 0


def pay(state: State) -> dict:
    if state.how == "template":
        pg.execute(eval('t"INSERT INTO ledger VALUES ({40})"'))  # So that 3.11 can parse this file.
    elif state.how == "prepared":
        pg.execute("EXECUTE pay")
    else:
        with pg.cursor().copy(COPIES[state.how]) as copy:
            copy.write_row([40])
    return {"rows": pg.execute("SELECT count(*) FROM ledger").fetchone()[0]}


graph = StateGraph(State).add_node("pay", pay).add_edge(START, "pay")

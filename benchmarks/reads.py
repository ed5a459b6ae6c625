"""A live node with 1,000 small PostgreSQL reads over loopback, against the plain program."""

import json
import statistics

import psycopg

from benchmarks.commands import program
from benchmarks.figures import Figure
from tests.importing.postgres import find_binaries, running_server

READS = 1_000
ROUNDS = 15


def measure() -> list[Figure]:
    binaries = find_binaries()
    assert binaries, "this benchmark needs PostgreSQL's initdb"
    with running_server(binaries) as server:
        with psycopg.connect(url := server.url("postgres")) as shop:
            shop.execute("CREATE TABLE items (id int PRIMARY KEY, name text, price numeric)")
            rows = f"SELECT n, 'item ' || n, n * 1.5 FROM generate_series(0, {READS}) n"
            shop.execute(f"INSERT INTO items {rows}")
        with program("reads", READS, {"PG": url}) as reads:
            plain, watched = [], []
            for _ in range(ROUNDS):
                reads.plain()
                plain.append(json.loads(reads.output)["state"])
                reads.new_run("--input", "{}", "--json")
                watched.append(json.loads(reads.output)["state"])

    def figure(work: str, key: str, limit: float | None) -> Figure:
        times = (statistics.median(each[key] for each in side) * 1000 for side in (watched, plain))
        return Figure(work, *times, "ms", limit)

    return [
        figure("A live node with 1,000 PostgreSQL reads", "node", 1.5),
        figure("… until they are stored and the next node starts", "step", None),
    ]

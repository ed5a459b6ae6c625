"""Tells Redis's reads from its writes, so that a read costs no question. Neither is recorded."""

import re
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from graphdebug.worker.watching.boundary import Boundary
from graphdebug.worker.watching.drivers.base import connecting, run_inside
from graphdebug.worker.watching.sections import Section, is_inside

_ABOUT_THE_SESSION = re.compile(
    r"""AUTH|HELLO|PING|ECHO|SELECT|QUIT|READONLY|MULTI|EXEC|DISCARD|(UN)?WATCH|[PS]?(UN)?SUBSCRIBE
    |CLIENT\ (SET\w+|ID|INFO|GETNAME|TRACKING|MAINT\w+)|COMMAND.*|CLUSTER\ (SLOTS|NODES|SHARDS|INFO)
    |SCRIPT\ (EXISTS|LOAD)""",
    re.VERBOSE,
)
_READ = re.compile(
    r"""[MH]?GET|HMGET|HGETALL|GET(RANGE|BIT)|H?(EXISTS|KEYS|STRLEN|P?TTL|RANDFIELD)|[HSZ]?SCAN|HVALS
    |[HLX]LEN|TYPE|DBSIZE|DUMP|INFO|TIME|RANDOMKEY|P?EXPIRETIME|BIT(COUNT|POS)|L(RANGE|INDEX|POS)
    |S(CARD|MEMBERS|M?ISMEMBER|RANDMEMBER|INTER|UNION|DIFF)|Z(CARD|M?SCORE|(LEX)?COUNT|(REV)?RANK)
    |Z(REV)?RANGE(BYSCORE|BYLEX)?|X(REV)?RANGE|XREAD|XPENDING|XINFO.*|GEO(POS|DIST|HASH|SEARCH)
    |\w+_RO|JSON\.(M?GET|TYPE|\w+LEN|OBJKEYS)|FT\.(SEARCH|AGGREGATE|INFO|_LIST)|CONFIG\ GET
    |MODULE\ LIST""",
    re.VERBOSE,
)


def watch(library: ModuleType, boundary: Boundary, _: object) -> None:
    def check(commands: Iterable[Any]) -> Section:
        if is_inside("sql"):
            return Section("sql")
        for command in commands:
            words = [e.decode("latin-1") if type(e) is bytes else str(e) for e in command[:2]]
            names = words[0].upper(), " ".join(words).upper()  # As in `CLIENT SETINFO`.
            if any(map(_READ.fullmatch, names)):
                boundary.note_unrecorded()
            elif not any(map(_ABOUT_THE_SESSION.fullmatch, names)):
                boundary.effects.note("database", " ".join(["redis:", *words]))
        return Section("sql")

    def note_server(connection: Any, *_: Any, **__: Any) -> Section:
        place = getattr(connection, "path", "") or f"{connection.host}:{connection.port}"
        boundary.note_server(f"Redis at {place}")
        return connecting()

    kind = getattr(library, "AbstractConnection", library.Connection)
    for name in ("send_command", "pack_command"):
        run_inside(kind, name, lambda _, *command, **__: check([command]))
    pack = kind.pack_commands

    def pack_commands(connection: Any, commands: Iterable[Any]) -> Any:
        listed = list(commands)
        with check(listed):
            return pack(connection, listed)

    kind.pack_commands = pack_commands
    for each in (library.Connection, library.UnixDomainSocketConnection):
        run_inside(each, "_connect", note_server)

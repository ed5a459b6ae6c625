"""A run in memory, with its model calls from a tape. Tests use it, and export tries them on it."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from graphdebug.core.graph import Graph
from graphdebug.core.launch import Launch
from graphdebug.debugger.options import Options
from graphdebug.debugger.playback.cassette import Cassette
from graphdebug.debugger.playback.providers import standing_in
from graphdebug.debugger.session.listener import Listener
from graphdebug.debugger.session.session import Session, StopReason
from graphdebug.debugger.targets.targets import environment_of
from graphdebug.store.database import Database
from graphdebug.store.store import Store


class Playback:
    def __init__(self, database: Database, session: Session, graph: Graph) -> None:
        self.session, self.graph = session, graph
        self._database = database

    @classmethod
    async def open(
        cls,
        launch: Launch,
        cassette: Cassette,
        variables: Sequence[str],
        listener: Listener | None = None,
    ) -> Self:
        """`variables` names the provider's variables that were set when the tape was made."""
        environment = environment_of(launch)
        is_live = cassette.mode == "record"
        database = await Database.open(None)
        session = Session(Store(database, None), launch, Options(replies=cassette), listener)
        try:
            with contextlib.nullcontext() if is_live else standing_in(variables, environment):
                return cls(database, session, await session.load())
        except BaseException:
            await session.close()
            await database.close()
            raise

    async def close(self) -> None:
        await self.session.close()
        await self._database.close()

    async def go(self, steps: int | None = None) -> StopReason:
        """Run until the graph asks, ends or fails, past any static pause; or for `steps` steps."""
        session = self.session
        last = session.head.checkpoint.step + (
            session.options.max_steps if steps is None else steps
        )
        while True:
            stop = await session.go(steps=last - session.head.checkpoint.step)
            if stop.reason != "static pause":
                return stop

    async def save_as(self, path: Path) -> None:
        """Copy the run to a database that the debugger can open."""
        await self._database.write("VACUUM INTO ?", str(path))

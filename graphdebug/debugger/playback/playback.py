"""A run in memory, with its calls from a cassette. Tests and export use it."""

import contextlib
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from graphdebug.core.checkpoints import StopReason
from graphdebug.core.graph import Graph
from graphdebug.core.launch import Launch
from graphdebug.debugger.options import Options, sharing_imports
from graphdebug.debugger.replay.cassette import TraceCassette
from graphdebug.debugger.replay.policy import Policy
from graphdebug.debugger.session.controller import Controller
from graphdebug.debugger.session.listener import Listener
from graphdebug.debugger.targets.environment import starting_environment
from graphdebug.debugger.targets.providers import placeholder_variables
from graphdebug.store.database import Database
from graphdebug.store.store import Store

TEST_POLICY = Policy(branch="rerun", recordings="only")
"""Nobody can be asked, so it is dry."""


class Playback:
    def __init__(self, database: Database, controller: Controller, graph: Graph) -> None:
        self.controller, self.graph = controller, graph
        self._database = database

    @classmethod
    async def open(
        cls,
        launch: Launch,
        cassette: TraceCassette,
        variables: Sequence[str],
        options: Options,
        listener: Listener | None = None,
    ) -> Self:
        """Loads the graph. `variables` names the provider's variables set when recording."""
        environment = starting_environment(launch)
        is_live = options.policy.recordings == "renew"
        database = await Database.open(None)
        options = dataclasses.replace(
            options,
            stream=is_live and launch.has_streamed,
            cassette=cassette,
            allows_dummy_credentials=not is_live,
        )
        controller = Controller(Store(database, None), launch, options, listener)
        cassette.supplied = controller.session.supplied
        placeholders = placeholder_variables(variables, environment)
        try:
            with sharing_imports(), contextlib.nullcontext() if is_live else placeholders:
                return cls(database, controller, await controller.load())
        except BaseException:
            await controller.close()
            await database.close()
            raise

    async def close(self) -> None:
        await self.controller.close()
        await self._database.close()

    async def run(self, steps: int | None = None) -> StopReason:
        """Runs past static pauses until the graph asks, ends or fails, or for `steps` steps."""
        return await self.controller.run(steps, pass_static_pauses=True)

    async def save_as(self, path: Path) -> None:
        """Copies the run to a database that the debugger can open."""
        store, run = self.controller.store, self.controller.ref.run
        await store.remember_launch(run, store.sealed((await store.run(run)).launch))
        await self._database.write("VACUUM INTO ?", str(path))

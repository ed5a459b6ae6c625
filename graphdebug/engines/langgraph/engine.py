"""Makes moves on a LangGraph graph."""

import copy
import dataclasses
from typing import Any

from langchain_core.runnables.config import merge_configs
from langgraph.graph import StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from graphdebug.core.checkpoints import Kind, Update
from graphdebug.core.engine_specs import LANGGRAPH, Capability
from graphdebug.core.errors import UsageError
from graphdebug.core.events import NoticeEvent
from graphdebug.core.graph import Graph
from graphdebug.core.launch import GraphLocation, Launch
from graphdebug.core.moves import Answer, Edit, Move, Start
from graphdebug.core.text import listing
from graphdebug.core.values import Json
from graphdebug.engines.base import Abandoned, CannotContinue, Host, TaskLocation, ThreadReader
from graphdebug.engines.first_call import copy_containers
from graphdebug.engines.langgraph import FRAMEWORK, modes
from graphdebug.engines.langgraph.answer_types import typed_answer
from graphdebug.engines.langgraph.callbacks import Callbacks
from graphdebug.engines.langgraph.calls import LangChainToolCall, users_tools
from graphdebug.engines.langgraph.dev_server import built_context, server_for
from graphdebug.engines.langgraph.editing import NO_STATE, add_command, apply_changes, update_state
from graphdebug.engines.langgraph.graph_call import GraphCall
from graphdebug.engines.langgraph.graph_state import check_fit
from graphdebug.engines.langgraph.inputs import Inputs
from graphdebug.engines.langgraph.private.calling import hook_tools
from graphdebug.engines.langgraph.private.observing import observed_by, stream_tokens
from graphdebug.engines.langgraph.private.self_check import find_problem
from graphdebug.engines.langgraph.saver import SnapshotSaver, serve_thread_from
from graphdebug.engines.langgraph.snapshot import Snapshot
from graphdebug.engines.langgraph.store_tracker import StoreTracker
from graphdebug.engines.langgraph.structure import Structure
from graphdebug.engines.langgraph.tasks import TrackedTask
from graphdebug.engines.support.plain import plain


class LangGraphEngine:
    def __init__(self, graph: Any, launch: Launch, location: GraphLocation, host: Host) -> None:
        self._graph = graph = compiled(graph, StateGraph)
        self._launch, self._host = launch, host
        self._structure = Structure(graph)
        self._inputs = Inputs(graph)
        self._snapshot = Snapshot()
        self._graph_call: GraphCall | None = None
        parts = modes.one_way_parts(graph)
        self._is_sync = self._starts_sync(parts, is_served=bool(location.graph_id))
        if problem := find_problem(is_sync=self._is_sync):
            raise FRAMEWORK.unsupported(problem)
        if warning := modes.mode_warning(parts, self._mode):
            self._notify(warning)
        self._server = server = server_for(launch, location)
        self._store = server.store_for(graph)
        self._store_tracker = (
            StoreTracker(self._store) if type(self._store) is InMemoryStore else None
        )
        self._context = server.context(graph.context_schema)
        if not launch.has_live_context:
            self._context = built_context(graph.context_schema, self._context)
        for notice in server.notices():
            self._notify(notice)
        thread = server.config(0)["configurable"]["thread_id"]
        serve_thread_from(self._saver, graph.checkpointer, thread)
        hook_tools(
            lambda invocation: host.call(LangChainToolCall(self._current_task(), invocation))
        )
        stream_tokens(self._should_stream)

    def describe(self) -> Graph:
        structure, graph = self._structure, self._graph
        own_limits = {} if hasattr(graph, "builder") else {Capability.EDIT_STATE.value: NO_STATE}
        return Graph(
            LANGGRAPH.name,
            graph.name if graph.name != "LangGraph" else "the graph",
            tuple(structure.nodes.values()),
            tuple(dict.fromkeys(structure.edges)),
            structure.helpers,
            self._inputs.schema(),
            takes_messages=self._inputs.takes_messages,
            limits=LANGGRAPH.listed_limits() | own_limits,
            mode=self._mode,
            tools=users_tools(),
        )

    def restore(self, snapshot: Json) -> None:
        if snapshot and "refusal" in snapshot:
            # Importing marks the checkpoints that the database holds only in part.
            raise UsageError(snapshot["refusal"])
        self._graph_call = None
        restored = Snapshot.from_json(snapshot)
        for graph_state in restored.running_states():
            graph_state.check_is_exact()
            if graph := self._structure.graph_of(graph_state):
                check_fit(graph_state, graph)
        if self._store_tracker:
            self._store_tracker.restore(snapshot.get("store", []) if snapshot else [])
        self._snapshot = dataclasses.replace(restored, store_tracker=self._store_tracker)
        self._snapshot.warn_of_type_changes()

    def move(self, move: Move) -> None:
        if self._server.is_serving and isinstance(move, Start | Answer):
            self._snapshot.server_runs += 1
        match move:
            case Start():
                given = plain(move.input) if self._launch.script else move.input
                self._inputs.check(given)
                if ignored := self._inputs.ignored(given):
                    self._notify(f"the graph has no field {listing(ignored, 'or')}, and ignores it")
                if move.skips_question:
                    self._snapshot.answers = {}
                    self._snapshot.end_run()
                self._execute(copy_containers(move.input), "input")
                return
            case Answer():
                for key, value in move.by_interrupt.items():
                    self._answer_for(key, value)  # Refuses one that does not fit.
                if move.goto or move.update:
                    add_command(self._snapshot, self._graph, move.goto, move.update or {})
                self._snapshot.answers = self._snapshot.answers | move.by_interrupt
                self._checkpoint_as("decision")
            case Edit():
                if move.update:
                    self._update(move.update)
                else:
                    apply_changes(self._snapshot, self._structure, move.changes)
                if not self._checkpoint_as("edit"):
                    return
        self._continue()

    def has_running_nodes(self) -> bool:
        return bool(self._graph_call and self._graph_call.has_running_nodes)

    def locate(self) -> TaskLocation | None:
        return self._graph_call.locate() if self._graph_call else None

    def threads_in(self, database: str, headers: dict[str, str]) -> ThreadReader:
        with FRAMEWORK.importing():  # Few commands need it, so it is imported late.
            from graphdebug.engines.langgraph.importing import SavedThreads

        return SavedThreads(database, headers, self._structure)

    @property
    def _mode(self) -> modes.RunMode:
        return "sync" if self._is_sync else "async"

    def _starts_sync(self, parts: list[modes.OneWayPart], *, is_served: bool) -> bool:
        if self._launch.mode == "auto":
            return modes.mode_for(parts, is_served=is_served) == "sync"
        return self._launch.mode == "sync"

    def _saver(self) -> SnapshotSaver:
        return SnapshotSaver(self._snapshot, self._host.past_snapshots)

    def _current_task(self) -> TrackedTask | None:
        return self._graph_call.current_task() if self._graph_call else None

    def _should_stream(self) -> bool:
        location = self.locate()
        return self._host.should_stream(location.node if location else "")

    def _checkpoint_as(self, kind: Kind) -> bool:
        """Reports a checkpoint before anything runs. Returns False if no node is left to run."""
        report = self._snapshot.report_as(kind)
        self._host.checkpoint(report, self._snapshot.capture(self._structure.specs))
        return bool(report.next)

    def _answer_for(self, interrupt_id: str, value: Json) -> Any:
        """Returns a copy of an answer, as the class that its node expects.

        A framework that is built on LangGraph sends answers in its own way, as JSON.
        """
        types = self._snapshot.answer_types if type(self) is LangGraphEngine else {}
        return typed_answer(copy.deepcopy(value), types.get(interrupt_id))

    def _update(self, update: Update) -> None:
        graph = self._graph.copy({"checkpointer": self._saver(), "store": self._store})
        config = self._server.config(self._snapshot.server_runs)
        update_state(self._snapshot, graph, config, update, is_sync=self._is_sync)

    def _continue(self) -> None:
        answers = {key: self._answer_for(key, each) for key, each in self._snapshot.answers.items()}
        self._execute(Command(resume=answers) if answers else None, "step")

    def _execute(self, given: Any, kind: Kind) -> None:
        graph_call = GraphCall(self._snapshot, self._structure, self._inputs, self._host, kind)
        self._graph_call = graph_call
        try:
            self._run(given, graph_call)
        except BaseException as error:
            if graph_call.is_abandoned or isinstance(error, Abandoned):
                raise Abandoned from None
            if isinstance(error, CannotContinue):
                raise
            self._fail(error, graph_call)
        else:
            graph_call.end()

    def _run(self, given: Any, graph_call: GraphCall) -> None:
        # In LangGraph 1.0, a call's callbacks replace those that the graph was given.
        own = dict(self._graph.config or {})
        graphs_callbacks = own.pop("callbacks", None)
        name = self._server.name_for(self._graph)
        graph = self._graph.copy(
            {"checkpointer": self._saver(), "store": self._store, "name": name, "config": own}
        )
        config = self._server.config(self._snapshot.server_runs)
        config["configurable"] |= observed_by(graph_call)
        scripts_callbacks = config.get("callbacks")
        ours = [Callbacks(self._host, graph_call.locate, self._current_task)]
        parts: Any = [{"callbacks": each} for each in (graphs_callbacks, scripts_callbacks, ours)]
        config["callbacks"] = merge_configs(*parts)["callbacks"]
        options = {"context": self._context, "stream_mode": [], "durability": "exit"}

        async def run_async() -> None:
            async for _ in graph.astream(given, config, **options):
                pass

        if self._is_sync:
            for _ in graph.stream(given, config, **options):
                pass
        else:
            graph_call.run_async(run_async())

    def _fail(self, error: BaseException, graph_call: GraphCall) -> None:
        failure = graph_call.blame(error)
        mode_hint = modes.mode_hint(failure.message, self._mode)
        if graph_call.kind == "input":
            if isinstance(error, UsageError):
                raise error
            if mode_hint:
                raise UsageError(failure.message.rstrip(".") + mode_hint, failure.traceback)
            refusal = self._inputs.misfit(error, failure.message)
            raise UsageError(refusal.message, failure.traceback, code=refusal.code)
        if hint := mode_hint or self._inputs.hint(error, failure.source):
            failure = dataclasses.replace(failure, message=failure.message.rstrip(".") + hint)
        graph_call.fail(error, failure)

    def _notify(self, text: str) -> None:
        self._host.emit(NoticeEvent("", text))


def compiled(graph: Any, builder: type[Any]) -> Any:
    try:
        return graph.compile() if isinstance(graph, builder) else graph
    except ValueError as error:
        raise UsageError(f"the graph does not compile: {error}") from None

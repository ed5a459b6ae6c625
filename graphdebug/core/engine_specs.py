"""Describes each engine as plain data, which can be read without importing an engine."""

import enum
from dataclasses import dataclass


class Capability(enum.StrEnum):
    """Something that an engine or a graph may lack. The values are the keys of `Graph.limits`."""

    EDIT_STATE = "edit"
    STEP_INTO_AGENTS = "steps"
    ANY_JSON_ANSWER = "answers"
    ANSWER_IN_ANY_ORDER = "parallel interrupts"
    OWN_SERVICES = "services"
    IMPORT_THREADS = "import"


@dataclass(frozen=True, slots=True)
class Limit:
    """A capability that an engine lacks."""

    capability: Capability
    reason: str
    """A sentence for the user."""
    is_listed: bool = True
    """False if the framework has no such feature, so that `map` need not list it as missing."""


@dataclass(frozen=True, slots=True)
class ClassPath:
    module: str
    name: str


@dataclass(frozen=True, slots=True, kw_only=True)
class EngineSpec:
    name: str
    """Stored as `Graph.engine`."""
    package: str
    """The engine's package. It is imported only after the user's code has imported `framework`."""
    framework: str
    """The module that the user's code imports to build a graph."""
    runner: ClassPath
    """The framework's class that runs a graph."""
    run_methods: tuple[str, ...]
    """The methods of `runner` that start a run. They are watched while a script is imported."""
    file_pattern: str
    """A regular expression for a line that shows that a file has a graph."""
    factory_pattern: str
    """A regular expression for the source of a function that builds a graph."""
    message_class: ClassPath | None = None
    """Its instances are shown as chat messages."""
    config_type: str = ""
    """The annotation by which a factory's parameter asks for the run's config."""
    requirements: tuple[tuple[str, str], ...] = ()
    """Pairs of a module and what to `pip install` for it, where the two names differ."""
    limits: tuple[Limit, ...] = ()

    def listed_limits(self) -> dict[str, str]:
        """Returns the `Graph.limits` that all of this engine's graphs have."""
        return {limit.capability.value: limit.reason for limit in self.limits if limit.is_listed}


NATIVE = EngineSpec(
    name="native",
    package="graphdebug.engines.native",
    framework="graphdebug.runtime",
    runner=ClassPath("graphdebug.runtime.run", "Run"),
    run_methods=("start", "astart"),
    file_pattern=r"\bStateGraph[(\[]",
    factory_pattern=r"StateGraph\(|\.compile\(",
    message_class=ClassPath("graphdebug.runtime.messages", "Message"),
    limits=(
        Limit(
            Capability.IMPORT_THREADS,
            "this graph runs on an engine that keeps no database",
            is_listed=False,
        ),
    ),
)

LANGGRAPH = EngineSpec(
    name="langgraph",
    package="graphdebug.engines.langgraph",
    framework="langgraph",
    runner=ClassPath("langgraph.pregel.main", "Pregel"),
    run_methods=("stream", "astream"),
    file_pattern=r"\bStateGraph[(\[]|\bcreate_(react_|deep_)?agent\(|@entrypoint\b",
    factory_pattern=r"StateGraph\(|\.compile\(|create_\w*agent\(",
    message_class=ClassPath("langchain_core.messages.base", "BaseMessage"),
    config_type="RunnableConfig",
    requirements=(
        ("langgraph.checkpoint.sqlite", "langgraph-checkpoint-sqlite"),
        ("langgraph.checkpoint.postgres", "langgraph-checkpoint-postgres"),
    ),
)

TRPC = EngineSpec(
    name="trpc",
    package="graphdebug.engines.trpc",
    framework="trpc_agent_sdk",
    runner=ClassPath("trpc_agent_sdk.runners", "Runner"),
    run_methods=("run_async",),
    file_pattern=r"\bStateGraph[(\[]|\b(Lang)?GraphAgent\(",
    factory_pattern=r"StateGraph\(|\.compile\(|GraphAgent\(",
    requirements=(("trpc_agent_sdk", '"trpc-agent-py[graph]" greenlet'),),
    limits=(
        Limit(
            Capability.STEP_INTO_AGENTS,
            "an LLM node or an agent node is one step, with all its calls and any graph inside it",
        ),
        Limit(Capability.ANY_JSON_ANSWER, "an answer must be a JSON object"),
        Limit(
            Capability.ANSWER_IN_ANY_ORDER,
            "of several interrupts, only the last one raised takes an answer",
        ),
        Limit(
            Capability.OWN_SERVICES,
            "the session is in memory, and there is no memory service or artifact service",
        ),
        Limit(
            Capability.IMPORT_THREADS,
            "a session can't be imported from a session service's database",
        ),
    ),
)

ENGINE_SPECS = (NATIVE, LANGGRAPH, TRPC)

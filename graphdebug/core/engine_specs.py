"""Describes each engine as plain data, which can be read without importing an engine."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass, replace


class Capability(enum.StrEnum):
    """Something that an engine or a graph may lack. The values are the keys of `Graph.limits`."""

    EDIT_STATE = "edit"
    STEP_INTO_AGENTS = "steps"
    ANY_JSON_ANSWER = "answers"
    ANSWER_IN_ANY_ORDER = "parallel interrupts"
    OWN_SERVICES = "services"
    IMPORT_THREADS = "import"
    PARALLEL_CALLS = "parallel calls"
    GO_TO_NODE = "goto"
    STUB_CODE = "stubs"
    START_MIDWAY = "from-step"


@dataclass(frozen=True, slots=True)
class Limit:
    """A capability that an engine lacks."""

    capability: Capability
    reason: str
    """A sentence for the user."""
    is_listed: bool = True
    """False if the framework has no such feature, so that `map` need not list it as missing."""


def listed(limits: Iterable[Limit]) -> dict[str, str]:
    """Returns the limits that `map` lists, in the form of `Graph.limits`."""
    return {limit.capability.value: limit.reason for limit in limits if limit.is_listed}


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
    more_runners: tuple[tuple[ClassPath, tuple[str, ...]], ...] = ()
    """Other such classes, each with its methods."""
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
    bookkeeping_keys: str = ""
    """A regular expression for the framework's own state keys, each as `key` or `key.inner`."""
    definers: tuple[str, ...] = ()
    """Regular expressions for the dotted names of its functions that only make a value."""
    clients: tuple[str, ...] = ()
    """The same for its functions that make a model's client, which imports many modules."""
    limits: tuple[Limit, ...] = ()

    def runners(self) -> tuple[tuple[ClassPath, tuple[str, ...]], ...]:
        return ((self.runner, self.run_methods), *self.more_runners)

    def listed_limits(self) -> dict[str, str]:
        """Returns the `Graph.limits` that all of this engine's graphs have."""
        return listed(self.limits)


_NO_GOTO = Limit(Capability.GO_TO_NODE, "an answer can't also go to a node", is_listed=False)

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
    definers=(r"langchain(_core)?\.(tools|prompts|messages)\..*",),
    clients=(
        r"langchain\.chat_models\.init_chat_model",
        r"langchain_(openai|anthropic)\.(Azure)?Chat(OpenAI|Anthropic)",
    ),
    requirements=(
        ("langgraph.checkpoint.sqlite", "langgraph-checkpoint-sqlite"),
        ("langgraph.checkpoint.postgres", "langgraph-checkpoint-postgres"),
    ),
    bookkeeping_keys=r"(thread|run)_(model|tool)_call_count|jump_to|hitl_edited_tool_calls"
    r"|pii_input_fingerprints|tool_search_loaded|remaining_steps|is_last_step",
)

_OBJECT_ANSWERS = Limit(Capability.ANY_JSON_ANSWER, "an answer must be a JSON object")
_NO_SERVICES = Limit(
    Capability.OWN_SERVICES,
    "the session is in memory, and there is no memory service or artifact service",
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
    bookkeeping_keys=r"_+trpc_.*|last_response_id|last_tool_response|node_responses|step_number"
    r"|current_node_id|one_shot_messages(_by_node)?|metadata\.(invocation|session)_id",
    limits=(
        Limit(
            Capability.STEP_INTO_AGENTS,
            "an LLM node or an agent node is one step, with all its calls and any graph inside it",
        ),
        _OBJECT_ANSWERS,
        Limit(
            Capability.ANSWER_IN_ANY_ORDER,
            "of several interrupts, only the last one raised takes an answer",
        ),
        _NO_SERVICES,
        Limit(
            Capability.IMPORT_THREADS,
            "a session can't be imported from a session service's database",
        ),
        _NO_GOTO,
    ),
)

_LOOP_LIMITS = (
    Limit(Capability.PARALLEL_CALLS, "parallel tool calls run one at a time, in the model's order"),
    Limit(Capability.IMPORT_THREADS, "an agent's conversation can't be imported", is_listed=False),
    _NO_GOTO,
)

TRPC_LLM = replace(
    TRPC,
    name="trpc-llm",
    package="graphdebug.engines.trpc.llm",
    run_methods=(),  # The Runner is watched once, for both engines.
    file_pattern=r"\bLlmAgent\(",
    bookkeeping_keys="",
    limits=(*_LOOP_LIMITS, _OBJECT_ANSWERS, _NO_SERVICES),
)

OPENAI_AGENTS = EngineSpec(
    name="openai-agents",
    package="graphdebug.engines.openai_agents",
    definers=(r"agents\.function_tool",),
    # Many projects have a package of their own that is called `agents`.
    framework="agents.run_context",
    runner=ClassPath("agents.run", "AgentRunner"),
    run_methods=("run", "run_sync", "run_streamed"),
    file_pattern=r"\bfrom agents import (\([^)]*|.*)\bAgent\b",
    factory_pattern=r"\bAgent[(\[]",
    requirements=(("agents", "openai-agents"),),
    limits=_LOOP_LIMITS,
)

PYDANTIC_AI = EngineSpec(
    name="pydantic-ai",
    package="graphdebug.engines.pydantic_ai",
    framework="pydantic_ai",
    runner=ClassPath("pydantic_ai.agent", "Agent"),
    run_methods=("iter", "run_stream", "run_stream_events"),
    file_pattern=r"\bfrom pydantic_ai import (\([^)]*|.*)\bAgent\b",
    factory_pattern=r"\bAgent[(\[]",
    limits=_LOOP_LIMITS,
)

GENKIT = EngineSpec(
    name="genkit",
    package="graphdebug.engines.genkit",
    framework="genkit",
    runner=ClassPath("genkit._ai._aio", "Genkit"),
    run_methods=("generate", "generate_stream"),
    more_runners=(
        (ClassPath("genkit._ai._prompt", "ExecutablePrompt"), ("__call__", "stream")),
        (ClassPath("genkit._ai._agents._client", "AgentChat"), ("send", "send_stream")),
    ),
    file_pattern=r"\.define_(prompt_)?agent\(|\.define_prompt\(",
    factory_pattern=r"\.define_(prompt_)?agent\(|\.(define_)?prompt\(",
    limits=_LOOP_LIMITS,
)

SCRIPT = "script"
"""The engine of `--script`. It knows no framework, so it has no spec."""
SCRIPT_LIMITS = (
    Limit(Capability.EDIT_STATE, "a script's variables can't be edited"),
    Limit(Capability.STUB_CODE, "a script's functions can't be stubbed or made to fail"),
    Limit(Capability.START_MIDWAY, "a test of a script can't start from a later step"),
    Limit(Capability.IMPORT_THREADS, "a script has no threads to import", is_listed=False),
    _NO_GOTO,
)
SCRIPT_SHOWN_KEYS = ("locals", "messages")
"""The keys of a script's state that are only shown. They are no part of its result."""

ENGINE_SPECS = (NATIVE, LANGGRAPH, TRPC, TRPC_LLM, OPENAI_AGENTS, PYDANTIC_AI, GENKIT)

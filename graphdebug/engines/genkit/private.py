"""Every private name of Genkit that the engine uses, and the check that they are still in use."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from graphdebug.engines.support.frameworks import Framework

FRAMEWORK = Framework("Genkit", "genkit", "0.12", ("genkit",))
FRAMEWORK.check_major_version()

with FRAMEWORK.importing():
    from genkit import ExecutablePrompt, Genkit
    from genkit._ai import _generate
    from genkit._ai._agents._base import define_custom_agent
    from genkit._ai._agents._preamble import PREAMBLE_KEY
    from genkit._ai._generate import generate_action, interrupt_from_exc, resolve_tools_from_options
    from genkit._ai._prompt import lookup_prompt, prepare_prompt
    from genkit._ai._tools import as_multipart_tool_response
    from genkit._core._model import resume_options_to_resume
    from genkit._core._registry import Registry
    from genkit.exp import Agent, AgentInit, AgentInput, SessionState
    from genkit.middleware import BaseMiddleware

__all__ = [
    "PREAMBLE_KEY",
    "Agent",
    "AgentInit",
    "AgentInput",
    "BaseMiddleware",
    "Genkit",
    "SessionState",
    "as_multipart_tool_response",
    "generate_action",
    "interrupt_from_exc",
    "prepare_prompt",
    "resume_options_to_resume",
]

_PROMPT_FIELDS = ("_registry", "_name", "_model", "_tools", "_use", "_input_schema")


class PromptSettings(NamedTuple):
    """What a prompt was defined with."""

    registry: Any
    name: str | None
    model: Any
    tools: Any
    middleware: Any
    input_schema: Any


def hook(around: Callable[[list[Any]], list[Any]], on_render: Callable[[str], None]) -> None:
    """Hooks every `generate` in this process. Raises UsageError if Genkit would bypass a hook.

    `around` gets a call's middleware, and returns the list to use. `on_render` gets a prompt's
    name. Genkit runs copies of the middleware, and those are passed to the first one's
    `follow_copies`, if it has that method.
    """
    for caller, name in (
        (getattr(_generate, "run_generate", None), "resolve_middleware_from_use"),
        (getattr(_generate, "run_generate", None), "prepare_middleware"),
        (prepare_prompt, "_call_from_opts"),
        *((ExecutablePrompt.__init__, each) for each in _PROMPT_FIELDS),
    ):
        if not (caller and name in caller.__code__.co_names):
            raise FRAMEWORK.unsupported(f"it no longer uses {name}")
    resolve, prepare = _generate.resolve_middleware_from_use, ExecutablePrompt._call_from_opts

    @functools.wraps(prepare)
    async def announce_and_prepare(prompt: Any, *rest: Any, **options: Any) -> Any:
        on_render(prompt._name or "")
        return await prepare(prompt, *rest, **options)

    def copy_and_tell(*given: Any, **named: Any) -> Any:
        pipeline = copy(*given, **named)
        if follow := getattr(pipeline.middleware[0], "follow_copies", None):
            follow(pipeline.middleware)
        return pipeline

    copy = _generate.prepare_middleware
    _generate.prepare_middleware = copy_and_tell
    _generate.resolve_middleware_from_use = lambda *given, **named: around(resolve(*given, **named))
    ExecutablePrompt._call_from_opts = announce_and_prepare  # type: ignore[method-assign,assignment]


def excuse_plugins(is_excused: Callable[[BaseException], bool]) -> None:
    """Lets a plugin be used if its start fails with an excused error. It makes models on demand."""
    start = getattr(Registry, "_ensure_plugin_initialized", None)
    if start is None:
        raise FRAMEWORK.unsupported("Registry has no _ensure_plugin_initialized")

    async def start_or_skip(*given: Any, **named: Any) -> None:
        try:
            await start(*given, **named)
        except Exception as error:
            if not is_excused(error):
                raise

    Registry._ensure_plugin_initialized = start_or_skip  # type: ignore[method-assign]


def agent_of(chat: Any) -> Any:
    """Returns the agent that a chat is with, or None if that is in another process."""
    return getattr(chat._transport, "action", None)


async def prompt_settings(prompt: Any) -> PromptSettings:
    await prompt._ensure_resolved()
    return PromptSettings(*(getattr(prompt, name) for name in _PROMPT_FIELDS))


async def tools_of(settings: PromptSettings) -> list[Any]:
    """Returns the actions of a prompt's tools, without those that a provider lists when it runs."""
    tools = settings.tools or ()
    names = [each for each in tools if isinstance(each, str) and ":" not in each]
    given = [each.action() for each in tools if not isinstance(each, str)]
    return given + await resolve_tools_from_options(settings.registry, names)


def tool_function(tool: Any) -> Any:
    return inspect.getclosurevars(tool._fn).nonlocals.get("func", tool._fn)


def only_asks(function: Any) -> bool:
    """Returns True for the function of a tool that `define_interrupt` has made."""
    return getattr(function, "__qualname__", "").startswith("define_interrupt.")


async def prompt_of(agent: Any) -> Any:
    """Returns the prompt that an agent runs, or None if the agent is a function of the user's."""
    function = _definition_of(agent)["fn"]
    if not function.__qualname__.startswith("define_prompt_agent."):
        return None
    return await lookup_prompt(inspect.getclosurevars(function).nonlocals["registry"], agent.name)


def without_store(agent: Any) -> Any:
    """Returns a copy of the agent that takes its state as an argument, and uses no store."""
    if agent.store is None:
        return agent
    function, schema = _definition_of(agent)["fn"], state_schema_of(agent)
    return define_custom_agent(Registry(), agent.name, function, state_schema=schema)


def state_schema_of(agent: Any) -> Any:
    return _definition_of(agent)["state_schema"]


def _definition_of(agent: Any) -> dict[str, Any]:
    function = getattr(agent, "bidi_fn", None)
    given = dict(inspect.getclosurevars(function).nonlocals) if function else {}
    if not given.keys() >= {"fn", "state_schema"}:
        raise FRAMEWORK.unsupported("an agent no longer refers to its function")
    return given

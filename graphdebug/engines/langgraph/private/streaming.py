"""Makes LangChain's chat models stream, so that their tokens can be shown."""

import functools
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

from graphdebug.engines.langgraph.private.observing import current_observer
from graphdebug.engines.support.imports import when_imported


def stream_tokens(is_wanted: Callable[[], bool]) -> None:
    """Makes a watched graph's chat models stream, as `stream_mode="messages"` does.

    `is_wanted` is asked at each model call.
    """

    def is_forced() -> bool:
        return current_observer() is not None and is_wanted()

    for module, patch in (
        ("langchain_core.language_models.chat_models", _stream_chat_models),
        ("langchain_openai.chat_models.base", _keep_usage),
    ):
        when_imported(module, functools.partial(patch, is_forced))


def _stream_chat_models(is_forced: Callable[[], bool], module: ModuleType) -> None:
    should_stream = module.BaseChatModel._should_stream
    tap = SimpleNamespace(tap_output_iter=iter, tap_output_aiter=aiter)

    def streams_if_forced(model: Any, *, run_manager: Any = None, **options: Any) -> Any:
        # LangChain's fake models drop their tool calls when they stream.
        is_fake = model._stream.__module__.endswith("fake_chat_models")
        # A structured reply is not for reading as it comes, and streaming one prints warnings.
        if is_forced() and not (is_fake or options.get("response_format")):
            run_manager = SimpleNamespace(handlers=[tap])
        return should_stream(model, run_manager=run_manager, **options)

    module.BaseChatModel._should_stream = streams_if_forced


def _keep_usage(is_forced: Callable[[], bool], module: ModuleType) -> None:
    """Makes our streams ask for token usage, which an unstreamed reply always includes."""
    asks_for_usage = getattr(module.BaseChatOpenAI, "_should_stream_usage", None)
    if asks_for_usage is None:  # In langchain-openai 0.2, only a subclass has it.
        return

    def asks_unless_told_not_to(model: Any, stream_usage: Any = None, **options: Any) -> Any:
        is_our_stream = model.stream_usage is None and not model.streaming
        if stream_usage is None and is_our_stream and is_forced():
            return True
        return asks_for_usage(model, stream_usage, **options)

    module.BaseChatOpenAI._should_stream_usage = asks_unless_told_not_to

"""A terminal debugger for agent graphs that stop to ask a human.

The names here are for writing graphs. They load on first use, so that the command starts fast.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from graphdebug.runtime import (
        END,
        START,
        Context,
        GraphError,
        Interrupt,
        Message,
        Model,
        ModelError,
        Run,
        StateGraph,
        ToolCall,
        ToolResult,
        interrupt,
    )

__all__ = [
    "END",
    "START",
    "Context",
    "GraphError",
    "Interrupt",
    "Message",
    "Model",
    "ModelError",
    "Run",
    "StateGraph",
    "ToolCall",
    "ToolResult",
    "interrupt",
]

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'graphdebug' has no attribute {name!r}")
        import graphdebug.runtime

        return getattr(graphdebug.runtime, name)

"""A small StateGraph. It runs the same way in an ordinary program as under the debugger."""

from graphdebug.core.graph import END, START
from graphdebug.runtime.context import Context
from graphdebug.runtime.errors import GraphError, ModelError
from graphdebug.runtime.graph import StateGraph
from graphdebug.runtime.interrupts import interrupt
from graphdebug.runtime.messages import Message, ToolCall
from graphdebug.runtime.models import Model
from graphdebug.runtime.run import Run
from graphdebug.runtime.tasks import Interrupt
from graphdebug.runtime.tools import ToolResult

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

"""LangChain's `create_agent` on `ChatOpenAI`. Each function makes one variant of the agent."""

import os

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_tool_call
from langchain_core.tools import BaseTool, tool
from langchain_openai import ChatOpenAI


@tool
def refund(amount: int) -> str:
    """Refund an amount."""
    return f"refunded {amount}"


class BothForms(BaseTool):
    name: str = "refund"
    description: str = "Refund an amount."

    def _run(self, amount: int) -> str:
        return f"refunded {amount}, sync"

    async def _arun(self, amount: int) -> str:
        return f"refunded {amount}, async"


class AsyncOnly(BothForms):
    def _run(self, amount: int) -> str:
        raise NotImplementedError("refund has no sync form")


@wrap_tool_call
def audit(request, handler):
    return handler(request)


def _agent(refund_tool, *middleware, **options):
    model = ChatOpenAI(**{"model": os.environ["OPENAI_MODEL"], **options})
    review = HumanInTheLoopMiddleware({"refund": True})
    return create_agent(model, [refund_tool], middleware=[review, *middleware])


def chat():
    return _agent(refund)


def responses():
    return _agent(refund, use_responses_api=True)


def own_model():
    return _agent(refund, model="mock-model")


def sync_middleware():
    return _agent(BothForms(), audit)


def async_tool():
    return _agent(AsyncOnly())


def both_forms():
    return _agent(BothForms())

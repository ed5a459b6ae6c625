"""LangChain's `create_agent`. With `--main`, its start-up calls the model too."""

from books import pay
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver


def refund(amount: int) -> str:
    """Refund an amount."""
    return pay(amount)


model, review = ChatOpenAI(model="mock-model"), HumanInTheLoopMiddleware({"refund": True})
agent = create_agent(model, [refund], middleware=[review], checkpointer=InMemorySaver())

if __name__ == "__main__":
    greeting = model.invoke("Greet me").content
    messages = [{"role": "user", "content": f"{greeting} Refund 5"}]
    agent.invoke({"messages": messages}, {"configurable": {"thread_id": "desk"}})

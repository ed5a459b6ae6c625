import till
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt


class Sale(MessagesState):
    row: int


def gate(state):
    interrupt(till.QUESTION)


def book(state):
    return till.book(interrupt("Book it?")["verdict"])


def talk(state):
    return {"messages": [model.invoke(state["messages"])]}


tools = [till.price, till.pay, till.mail]
model = ChatOpenAI(model=till.MODEL).bind_tools(tools)
clerk = StateGraph(MessagesState).add_node(talk).add_node("tools", ToolNode(tools))
clerk.add_edge(START, "talk").add_conditional_edges("talk", tools_condition).add_edge(
    "tools", "talk"
)
graph = (
    StateGraph(Sale).add_sequence([gate, ("clerk", clerk.compile()), book]).add_edge(START, "gate")
)

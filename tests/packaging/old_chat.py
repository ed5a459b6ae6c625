"""A chat model's call works on the installed langchain-openai. `test_old_versions.py` runs this."""

FLOW = """
import os
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph

def chat(state):
    return {"messages": [ChatOpenAI(model=os.environ["OPENAI_MODEL"]).invoke(state["messages"])]}

graph = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat")
"""


def test_a_question_is_sent_once_and_its_reply_is_replayed(project, mock_model):
    mock_model.script("Hello.")
    project.write("flow.py", FLOW)
    assert project.report("run", "flow.py", "--input", "hi", status=0)["output"] == "Hello."
    assert project.report("replay", "1.1", "--step", 0, status=0)["output"] == "Hello."
    assert len(mock_model.requests) == 1

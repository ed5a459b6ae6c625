"""A model drafts an action, you approve or reject it, and an agent sums up what was approved."""

import operator
import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel

from graphdebug import END, START, Context, Message, Model, StateGraph, interrupt


class State(BaseModel):
    request: str
    suggested_action: str = ""
    approval_status: str = ""
    approval_note: str = ""
    summary_request: str = ""
    summary: str = ""
    context_note: str = ""
    last_response: str = ""
    node_execution_history: Annotated[list[str], operator.add] = []


class Decision(BaseModel):
    status: Literal["approved", "rejected"]
    note: str = ""


def keep_draft(state: State, messages: list[Message]) -> dict[str, Any]:
    return {
        "suggested_action": messages[-1].content.strip(),
        "node_execution_history": ["draft_action"],
    }


def approval_gate(state: State, context: Context) -> dict[str, Any]:
    decision = interrupt(
        {
            "title": "Approval Required",
            "request": state.request,
            "suggested_action": state.suggested_action,
            "options": ["approved", "rejected"],
            "tip": "Choose a status. A note is optional.",
        },
        response_schema=Decision,
    )
    return {
        "approval_status": decision.status,
        "approval_note": decision.note,
        "summary_request": (
            f"Request: {state.request}\nAction: {state.suggested_action}\nNote: {decision.note}"
        ),
        "summary": "",
        "context_note": f"user={context.user} session={context.session}",
        "node_execution_history": ["approval_gate"],
    }


def route_after_approval(state: State) -> str:
    return state.approval_status


def keep_summary(state: State, messages: list[Message]) -> dict[str, Any]:
    return {
        "summary": messages[-1].content.strip(),
        "node_execution_history": ["approval_summary_agent_node"],
    }


def finalize_output(state: State) -> dict[str, Any]:
    lines = [
        f"Decision: {state.approval_status}",
        f"Action: {state.suggested_action}",
        f"Summary: {state.summary or '(none)'}",
        f"Note: {state.approval_note or '(none)'}",
        f"Context: {state.context_note}",
    ]
    return {"last_response": "\n".join(lines), "node_execution_history": ["finalize_output"]}


# The stand-ins reply when no real model is named.

PRECAUTIONS = {
    r"migrat|upgrad|mov(e|ing)": "Back up the project and pin its dependencies before any change.",
    r"deploy|releas|launch|ship": "Roll out to a few users first, with a rollback ready.",
    r"delet|remov|drop|clean": "Archive what is to be removed, and check that it can be restored.",
    r"bug|fix|crash|fail": "Write a test that shows the fault before changing any code.",
}


def draft_by_rule(messages: list[Message]) -> str:
    request = " ".join(messages[-1].content.split())
    for topic, action in PRECAUTIONS.items():
        if re.search(rf"\b(?:{topic})", request, re.IGNORECASE):
            return action
    return f'Try "{request}" on a small scale first, and review the result.'


def summarize_by_rule(messages: list[Message]) -> str:
    action, _, note = messages[-1].content.partition("\nAction: ")[2].partition("\nNote: ")
    summary = f"This was approved and goes ahead next: {action}"
    return f"{summary} The reviewer added: {note}" if note else summary


graph = StateGraph(
    State, default_input={"request": "Suggest one safe first step for migrating this project."}
)
graph.add_llm_node(
    "draft_action",
    model=Model(stand_in=draft_by_rule),
    instructions="Suggest one practical action for the request, in a single sentence.",
    input=lambda state: state.request,
    output=keep_draft,
)
graph.add_node("approval_gate", approval_gate)
graph.add_agent_node(
    "approval_summary_agent_node",
    model=Model(stand_in=summarize_by_rule),
    instructions="This action was approved. In two sentences at most, say what happens next.",
    input=lambda state: state.summary_request,
    output=keep_summary,
)
graph.add_node("finalize_output", finalize_output)

graph.add_edge(START, "draft_action")
graph.add_edge("draft_action", "approval_gate")
graph.add_conditional_edges(
    "approval_gate",
    route_after_approval,
    {"approved": "approval_summary_agent_node", "rejected": "finalize_output"},
)
graph.add_edge("approval_summary_agent_node", "finalize_output")
graph.add_edge("finalize_output", END)

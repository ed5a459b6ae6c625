"""A node reads a cookie that a site has set, as for a CSRF check."""

import os
from typing import TypedDict

import requests
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt


class Visit(TypedDict, total=False):
    region: str
    verdict: str


def sign_in(state):
    session = requests.Session()
    session.get(os.environ["SERVICE_URL"] + "/login")
    return {"region": session.cookies["region"]}


def gate(state):
    return {"verdict": interrupt({"region": state["region"], "options": ["yes", "no"]})}


graph = StateGraph(Visit).add_sequence([sign_in, gate]).add_edge(START, "sign_in").compile()

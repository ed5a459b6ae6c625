"""Requests that differ only in a header, or in an id from order.txt. MOCK is ledger_server.py."""

import os
from pathlib import Path
from typing import TypedDict

import httpx
from langgraph.graph import START, StateGraph


class Job(TypedDict, total=False):
    account: str
    reply: str


def balance(state: Job):
    return {
        "reply": httpx.get(
            os.environ["MOCK"] + "/balance", headers={"X-Account": state["account"]}
        ).text
    }


def summary(state: Job):
    message = {"role": "user", "content": f"Cancel order {Path('order.txt').read_text().strip()}"}
    reply = httpx.post(
        os.environ["MOCK"] + "/v1/chat/completions", json={"model": "m", "messages": [message]}
    )
    return {"reply": reply.json()["choices"][0]["message"]["content"]}


by_header = StateGraph(Job).add_node(balance).add_edge(START, "balance")
by_id = StateGraph(Job).add_node(summary).add_edge(START, "summary")

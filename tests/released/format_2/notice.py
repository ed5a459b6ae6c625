"""Our runtime, with a model call on each side of the question."""

import datetime
from typing import Literal

from pydantic import BaseModel

from graphdebug import END, START, StateGraph, interrupt


class Notice(BaseModel):
    day: datetime.date = datetime.date(2030, 1, 2)
    draft: str = ""
    verdict: str = ""
    final: str = ""


def review(state: Notice) -> dict:
    return {"verdict": interrupt(state.draft, response_schema=Literal["send", "drop"])}


graph = StateGraph(Notice)
graph.add_llm_node("write", input=lambda s: f"Announce {s.day:%A}", output="draft")
graph.add_node("review", review)
graph.add_llm_node("polish", input=lambda s: f"Polish: {s.draft}", output="final")
graph.add_edge(START, "write").add_edge("write", "review").add_edge("polish", END)
graph.add_conditional_edges("review", lambda s: s.verdict, {"send": "polish", "drop": END})

"""A support agent with tools and two sub-agents. Its models follow rules, so it needs no server.

The billing sub-agent reads an order's total in cents, and the refund takes it for dollars.
"""

import json
import re

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import ToolException, tool

TURNS = [f"Where is parcel {number}?" for number in range(1, 31)]
TURNS[3] = "What is your returns policy?"
TURNS[11] = "What did order A-7 cost?"
TURNS[19] = "Cancel my newsletter"
TURNS[27] = "Please refund order A-7"
TURNS[28] = "Where is parcel 0?"
TURNS[29] = "Cancel my account"


class Rules(BaseChatModel):
    role: str

    @property
    def _llm_type(self):
        return "rules"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, *_, **__):
        reply = getattr(self, f"_{self.role}")(messages, messages[-1].text)
        if not isinstance(reply, str):
            call = {"id": f"{self.role}{len(messages)}", "name": reply[0], "args": reply[1]}
        message = AIMessage(reply) if isinstance(reply, str) else AIMessage("", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _support(self, messages, last):
        if messages[-1].type == "tool":
            return f"**Here is what I found:**\n\n- {last}\n- Ask me if you need `anything` else."
        if "refund" in last:
            said = " ".join(message.text for message in messages)
            return "refund", {"order": "A-7", "dollars": int(re.findall(r"cost (\d+)", said)[-1])}
        if "Cancel" in last:
            return "cancel", {"what": last.split()[-1]}
        if "policy" in last:
            return "Returns are **free** for 30 days."
        return "ask_billing" if "cost" in last else "ask_shipping", {"question": last}

    def _billing(self, messages, last):
        if messages[-1].type == "tool":
            return f"Order A-7 cost {json.loads(last)['total']}."
        return "get_order", {"order": "A-7"}

    def _shipping(self, messages, last):
        if messages[-1].type == "tool":
            return f"The carrier says: {last}"
        return "track", {"parcel": int(re.findall(r"\d+", last)[0])}


@tool
def get_order(order: str) -> dict:
    """Looks an order up."""
    return {"order": order, "total": 4200}


@tool
def track(parcel: int) -> str:
    """Finds a parcel."""
    if not parcel:
        raise ToolException("no such parcel")
    return f"parcel {parcel} is in Leeds"


track.handle_tool_error = True
billing = create_agent(Rules(role="billing"), [get_order], name="billing")
shipping = create_agent(Rules(role="shipping"), [track], name="shipping")


@tool
def ask_billing(question: str) -> str:
    """Asks the billing agent."""
    return billing.invoke({"messages": [("user", question)]})["messages"][-1].text


@tool
def ask_shipping(question: str) -> str:
    """Asks the shipping agent."""
    return shipping.invoke({"messages": [("user", question)]})["messages"][-1].text


@tool
def refund(order: str, dollars: int) -> str:
    """Refunds an order."""
    return f"Refunded ${dollars} for {order}"


@tool
def cancel(what: str) -> str:
    """Cancels a subscription."""
    return f"Cancelled the {what}"


graph = create_agent(
    Rules(role="support"),
    [ask_billing, ask_shipping, refund, cancel],
    middleware=[HumanInTheLoopMiddleware({"cancel": True})],
    name="support",
)

"""A banking agent that needs your approval to transfer money or delete the account."""

import operator
import re
from typing import Annotated

from pydantic import BaseModel, Field

from graphdebug import END, START, Message, Model, StateGraph, ToolCall, ToolResult


class Transaction(BaseModel):
    type: str
    recipient: str
    amount: float
    reason: str = ""


class Account(BaseModel):
    balance: float = 1000
    transactions: Annotated[list[Transaction], operator.add] = []
    deleted: bool = False
    messages: Annotated[list[Message], operator.add] = []


# The model knows each tool by its function's name.


def checkBalance(state: Account) -> str:
    """Tell the account's balance."""
    if state.deleted:
        return "The account has been deleted."
    return f"Your balance is ${state.balance:.2f}."


def transferMoney(
    state: Account, recipient: str, amount: Annotated[float, Field(gt=0)], reason: str = ""
) -> ToolResult | str:
    """Send an amount in dollars to someone."""
    if state.deleted:
        return "The account has been deleted, so nothing was sent."
    if amount > state.balance:
        return f"Transfer failed: insufficient funds. Your balance is ${state.balance:.2f}."
    balance = round(state.balance - amount, 2)
    transaction = Transaction(type="TRANSFER", recipient=recipient, amount=amount, reason=reason)
    return ToolResult(
        f"Sent ${amount:.2f} to {recipient}. Your new balance is ${balance:.2f}.",
        update={"balance": balance, "transactions": [transaction]},
    )


def deleteAccount(state: Account) -> ToolResult | str:
    """Delete the account for good, and pay out what is in it."""
    if state.deleted:
        return "The account has already been deleted."
    payout = Transaction(type="PAYOUT", recipient="account holder", amount=state.balance)
    return ToolResult(
        f"The account is deleted, and ${state.balance:.2f} was paid out to you.",
        update={"balance": 0, "deleted": True, "transactions": [payout]},
    )


# The stand-in replies when no real model is named.

AMOUNT = r"(?<![\w.,$-])\$?(?P<amount>\d[\d,]*(?:\.\d+)?)(?: dollars)?"
REASON = r"(?: for (?P<reason>[^.;]+?)(?=[.;]| and |$))?"
TRANSFERS = (
    rf"{AMOUNT} to (?P<recipient>\w+){REASON}",
    rf"\b(?:send|pay|give|wire) (?P<recipient>\w+) {AMOUNT}{REASON}",
)


def calls_for(request: str) -> list[ToolCall]:
    calls = []
    for pattern in TRANSFERS:
        for match in re.finditer(pattern, request, re.IGNORECASE):
            args = {key: value for key, value in match.groupdict().items() if value}
            if amount := float(args["amount"].replace(",", "")):
                calls.append(ToolCall(name="transferMoney", args={**args, "amount": amount}))
        if calls:
            break
    if re.search(r"\b(delete|close)\b.*\baccount", request, re.IGNORECASE):
        calls.append(ToolCall(name="deleteAccount"))
    if re.search(r"balance|how much", request, re.IGNORECASE):
        calls.append(ToolCall(name="checkBalance"))
    return calls


def reply_by_rule(messages: list[Message]) -> Message | str:
    turn = max((n for n, message in enumerate(messages) if message.type == "human"), default=0)
    results = [message.content for message in messages[turn:] if message.type == "tool"]
    if not results:
        if calls := calls_for(messages[turn].content):
            return Message(type="ai", tool_calls=calls)
        return 'I can check your balance, delete your account, or "transfer $50 to Sam".'
    if results[-1].startswith("The user declined"):
        return Message(type="ai", tool_calls=[ToolCall(name="checkBalance")])
    return " ".join(results).replace("The user declined this call", "Declined, so it was not done")


graph = StateGraph(
    Account,
    default_input={"messages": [{"role": "user", "content": "Transfer $500 to Alice for rent"}]},
)
graph.add_agent_node(
    "bank_agent",
    model=Model(stand_in=reply_by_rule),
    instructions=(
        "You are a banking assistant. Use the tools to do what the user asks, without asking for"
        " confirmation: the bank does that. Then report what happened, and the balance."
    ),
    tools=[checkBalance, transferMoney, deleteAccount],
    needs_approval=[transferMoney, deleteAccount],
)
graph.add_edge(START, "bank_agent")
graph.add_edge("bank_agent", END)

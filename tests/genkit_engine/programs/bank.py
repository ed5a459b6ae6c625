"""A bank that asks before each transfer, and keeps its balance in a global."""

from genkit import Interrupt, ToolRunContext
from genkit.exp import Genkit, InMemorySessionStore
from genkit_openai import OpenAI
from pydantic import BaseModel

ai = Genkit(plugins=[OpenAI()], model="openai/mock-model")

BALANCE = 1000


class Transfer(BaseModel):
    recipient: str
    amount: int


@ai.tool()
async def transfer_money(transfer: Transfer, ctx: ToolRunContext) -> str:
    """Transfers money to another account."""
    global BALANCE
    if not ctx.is_resumed():
        raise Interrupt({"action": "TRANSFER", "balance": BALANCE})
    BALANCE -= transfer.amount
    return f"Sent ${transfer.amount} to {transfer.recipient}. ${BALANCE} is left."


banker = ai.define_agent(
    name="banker",
    system="You are a banking assistant.",
    tools=[transfer_money],
    store=InMemorySessionStore(),
)

"""Tools that read their answer from `resumed_metadata`."""

from genkit import Interrupt, ToolRunContext
from shapes import Payment, ai


@ai.tool()
async def refund(payment: Payment, ctx: ToolRunContext) -> str:
    if not ctx.is_resumed():
        raise Interrupt()
    if not ctx.resumed_metadata.get("approved"):
        return "refused"
    return f"refunded {payment.amount}"


@ai.tool()
async def ship(payment: Payment, ctx: ToolRunContext) -> str:
    speed = (ctx.resumed_metadata or {}).get("speed")
    if speed not in ("slow", "fast"):
        raise Interrupt()
    return f"shipped {speed}"


clerk = ai.define_prompt(name="clerk", tools=[refund, ship])

"""One of each thing that a target can name. The model is in this process, and gives no call ids."""

from genkit import Interrupt, Message, ModelResponse, Part, ToolRunContext
from genkit.exp import Artifact, Genkit
from pydantic import BaseModel

ai = Genkit(model="parrot")


async def parrot(request, _context):
    """Calls the tools that the user's message names, or else repeats the conversation."""
    last = request.messages[-1]
    offered = [tool.name for tool in request.tools or ()]
    named = [word for word in last.text.split() if word in offered] if last.role == "user" else []
    calls = [Part.from_tool_request(name=name, input={"amount": 5}) for name in named]
    said = [
        each.text or " ".join(str(p.tool_response.output) for p in each.content if p.tool_response)
        for each in request.messages
        if each.role != "model"
    ]
    content = calls or [Part.from_text(" | ".join(said))]
    return ModelResponse(message=Message(role="model", content=content), finish_reason="stop")


ai.define_model(name="parrot", fn=parrot)


class Payment(BaseModel):
    amount: int


class Order(BaseModel):
    wish: str


@ai.tool()
async def pay(payment: Payment, ctx: ToolRunContext) -> str:
    if not ctx.is_resumed():
        raise Interrupt()
    return f"paid {payment.amount} of {ctx.original_input} with {ctx.resumed_metadata}"


@ai.tool()
async def note(payment: Payment, ctx: ToolRunContext) -> str:
    if session := ai.current_session():
        await session.update_custom(lambda old: {"notes": (old or {"notes": 0})["notes"] + 1})
        await session.add_artifacts([Artifact(name="memo", parts=[Part.from_text("noted")])])
    return f"noted for {ctx.context.get('user')}"


@ai.tool()
async def delegate(payment: Payment) -> str:
    return (await ai.generate(prompt="pay", tools=[pay])).finish_reason


confirm = ai.define_interrupt("confirm", input_schema=Payment)
teller = ai.define_prompt(
    name="teller", system="Be brief.", prompt="I wish: {{wish}}", input_schema=Order, tools=[pay]
)
clerk = ai.define_agent(name="clerk", tools=[pay, note, delegate, confirm], max_turns=1)


@ai.flow()
async def checkout(wish: str) -> str:
    return (await teller({"wish": wish})).text


async def take_turns(session, _context):
    return await session.result()


def custom():
    return ai.define_custom_agent(name="custom", fn=take_turns)

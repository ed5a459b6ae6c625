import desk
from genkit import Message, Part
from genkit.exp import Genkit
from genkit.middleware import BaseMiddleware
from genkit_middleware import ToolApproval
from genkit_openai import OpenAI
from pydantic import BaseModel

ai = Genkit(plugins=[OpenAI()], model=f"openai/{desk.MODEL}")


class State(BaseModel):
    customer: str
    seen: list[str]


class Order(BaseModel):
    order: str


class Refund(Order):
    amount: int


class Query(BaseModel):
    input: str


async def current_desk() -> desk.Desk:
    return desk.Desk(**await ai.current_session().get_custom())


class Instructions(BaseMiddleware):
    async def wrap_model(self, params, ctx, next_fn):
        now = await current_desk()
        text = Part.from_text(f"Help {now.customer}, who has seen {now.seen}.")
        messages = [Message(role="system", content=[text]), *params.request.messages]
        params.request = params.request.model_copy(update={"messages": messages})
        return await next_fn(params, ctx)


@ai.tool()
async def look_up(given: Order) -> str:
    """Look an order up."""
    return desk.look_up(await current_desk(), given.order)


@ai.tool()
async def refund(given: Refund) -> str:
    """Pay an order back."""
    return desk.refund(await current_desk(), given.order, given.amount)


stock = ai.define_prompt(name="stock", prompt="{{query}}", tools=[look_up])


@ai.tool()
async def ask_stock(given: Query) -> str:
    """Ask the stock room."""
    return (await stock({"query": given.input})).text


support = ai.define_agent(
    name="support",
    system="Be kind.",
    tools=[look_up, refund, ask_stock],
    use=[Instructions(), ToolApproval(allowed_tools=["look_up", "ask_stock"])],
    state_schema=State,
)


def continued(reply):
    return support.chat(messages=reply.raw.state.messages, state=reply.raw.state.custom)


async def run_turns(texts, answers, _streams):
    """An agent always streams. Each call gets the state that the agent itself has returned."""
    chat, outputs = support.chat(state={"customer": "ada", "seen": []}), []
    for text in texts:
        reply = await chat.send(text)
        chat = continued(reply)
        while reply.interrupts:
            restart, respond = [], []
            for asked in reply.interrupts:
                if (answer := answers.pop(0))["type"] == "approve":
                    restart.append(asked.restart(resumed_metadata={"tool_approved": True}))
                else:
                    respond.append(
                        asked.respond({"status": "declined", "message": answer["message"]})
                    )
            reply = await chat.resume(restart=restart, respond=respond)
            chat = continued(reply)
        outputs.append(reply.text)
    return outputs


if __name__ == "__main__":
    desk.play(run_turns)

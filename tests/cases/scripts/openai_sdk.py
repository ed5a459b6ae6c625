"""A tool loop on the OpenAI SDK, which asks with input() before each refund."""

import json

from openai import OpenAI

FIELDS = {"order": {"type": "string"}, "cents": {"type": "integer"}}
PARAMETERS = {"type": "object", "properties": FIELDS}
TOOLS = [{"type": "function", "function": {"name": "refund", "parameters": PARAMETERS}}]

client = OpenAI()


def refund(order: str, cents: int) -> str:
    """Refunds an order."""
    with open("ledger.txt", "a") as ledger:
        ledger.write(f"{order} {cents}\n")
    return f"refunded {order}"


def reply_to(messages):
    reply = client.chat.completions.create(model="mock-model", messages=messages, tools=TOOLS)
    messages.append(reply.choices[0].message.model_dump(exclude_none=True))
    return reply.choices[0].message


def main():
    messages = [{"role": "system", "content": "You handle refunds."}]
    for order in ("A1", "B2"):
        messages.append({"role": "user", "content": f"Refund order {order}"})
        while (reply := reply_to(messages)).tool_calls:
            for call in reply.tool_calls:
                arguments = json.loads(call.function.arguments)
                print(f"The model wants to refund {arguments['cents']} cents.")
                answer = input(f"Refund {arguments['order']}? [y/n] ")
                result = refund(**arguments) if answer == "y" else "Finance said no."
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        print(reply.content)


if __name__ == "__main__":
    main()

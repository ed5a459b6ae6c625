"""A chat on the OpenAI SDK alone, which reads each turn with input()."""

from openai import OpenAI

client, messages = OpenAI(), []
while (text := input("You: ")) != "quit":
    messages.append({"role": "user", "content": text})
    reply = client.chat.completions.create(model="pad", messages=messages).choices[0].message
    messages.append({"role": "assistant", "content": reply.content})
    print(reply.content)

"""One node for each model client, after a question. Each public function is a client.

Run as a script, it calls them all with no debugger. MOCK_ORIGIN names the server.
"""

import asyncio
import inspect
import operator
import os
from typing import Annotated, TypedDict
from unittest import mock

import anthropic
import boto3
import cohere
import groq
import litellm
import ollama
import openai
from google import genai
from langchain_anthropic import ChatAnthropic
from langchain_aws import ChatBedrock, ChatBedrockConverse
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_groq import ChatGroq
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from mistralai.client import Mistral

KEY = "dummy-key-000111222333"
MESSAGES = [{"role": "user", "content": "hi"}]
REQUEST = {"model": "m", "max_tokens": 9, "messages": MESSAGES}
CLAUDE = "anthropic.claude-3-5-sonnet-20240620-v1:0"
AWS = {"region_name": "us-east-1", "aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
litellm.telemetry = False


def _openai(url):
    return openai.OpenAI(base_url=url + "/v1", api_key=KEY, max_retries=0)


def _anthropic(url):
    return anthropic.Anthropic(base_url=url, api_key=KEY, max_retries=0)


def _genai(url):
    return genai.Client(api_key=KEY, vertexai=False, http_options={"base_url": url})


def _chat_gemini(url):
    return ChatGoogleGenerativeAI(
        model="m", base_url=url, api_key=KEY, vertexai=False, max_retries=0
    )


def _with_usage(message):
    usage = message.usage_metadata
    return {
        "text": str(message.text),
        "tokens": {"input": usage["input_tokens"], "output": usage["output_tokens"]},
    }


def _streamed(model):
    first, *rest = model.stream("hi")
    return _with_usage(sum(rest, first))


def openai_chat(url):
    return (
        _openai(url)
        .chat.completions.create(model="m", messages=MESSAGES)
        .choices[0]
        .message.content
    )


def openai_custom(url):
    return (
        _openai(url)
        .chat.completions.create(model="m", messages=MESSAGES)
        .choices[0]
        .message.tool_calls[0]
        .custom.input
    )


def openai_azure(url):
    return (
        openai.AzureOpenAI(azure_endpoint=url, api_key=KEY, api_version="2024-10-21")
        .chat.completions.create(model="dep", messages=MESSAGES)
        .choices[0]
        .message.content
    )


async def openai_aiohttp(url):
    async with openai.AsyncOpenAI(
        base_url=url + "/v1", api_key=KEY, http_client=openai.DefaultAioHttpClient()
    ) as client:
        return (
            (await client.chat.completions.create(model="m", messages=MESSAGES))
            .choices[0]
            .message.content
        )


def responses_prev(url):
    client = _openai(url)
    first = client.responses.create(model="m", input="hi")
    return client.responses.create(
        model="m", input="more", previous_response_id=first.id
    ).output_text


def responses_reasoning(url):
    client = _openai(url)
    first = client.responses.create(model="m", input=MESSAGES)
    return list(
        client.responses.create(model="m", input=MESSAGES + first.output + MESSAGES, stream=True)
    )[-1].response.output_text


def responses_prompt(url):
    return _openai(url).responses.create(prompt={"id": "pmpt_1"}, input="hi").output_text


def responses_background(url):
    client = _openai(url)
    first = client.responses.create(model="m", input="hi", background=True)
    return client.responses.retrieve(first.id).output_text


def lc_openai(url):
    return _with_usage(
        ChatOpenAI(model="m", base_url=url + "/v1", api_key=KEY, max_retries=0).invoke("hi")
    )


def lc_openai_extras(url):
    return str(
        ChatOpenAI(model="m", base_url=url + "/v1", api_key=KEY).invoke("hi").additional_kwargs
    )


def lc_responses(url):
    return _with_usage(
        ChatOpenAI(model="m", base_url=url + "/v1", api_key=KEY, use_responses_api=True).invoke(
            "hi"
        )
    )


def anthropic_plain(url):
    return _anthropic(url).messages.create(**REQUEST).content[-1].text


def anthropic_stream(url):
    with _anthropic(url).messages.stream(**REQUEST) as stream:
        return stream.get_final_text()


def anthropic_overload(url):
    try:
        return anthropic_stream(url)
    except anthropic.APIStatusError as error:
        return error.body["error"]["message"]


def anthropic_beta(url):
    return _anthropic(url).beta.messages.create(**REQUEST, betas=["x"]).content[-1].text


def anthropic_count(url):
    return str(_anthropic(url).messages.count_tokens(model="m", messages=MESSAGES).input_tokens)


def anthropic_vertex(url):
    return (
        anthropic.AnthropicVertex(
            base_url=url + "/v1", access_token=KEY, region="us-east5", project_id="p"
        )
        .messages.create(**REQUEST)
        .content[-1]
        .text
    )


def anthropic_bedrock(url):
    return (
        anthropic.AnthropicBedrock(
            base_url=url, aws_access_key="dummy", aws_secret_key="dummy", aws_region="us-east-1"
        )
        .messages.create(**REQUEST)
        .content[-1]
        .text
    )


def lc_anthropic_cache(url):
    return _with_usage(
        ChatAnthropic(model="m", base_url=url, api_key=KEY, max_tokens=9).invoke("hi")
    )


def genai_sync(url):
    client = _genai(url)
    return client.models.generate_content(model="m", contents="hi").text


def genai_blocked(url):
    client = _genai(url)
    return str(
        client.models.generate_content(model="m", contents="hi").prompt_feedback.block_reason
    )


async def genai_async(url):
    client = _genai(url)
    return (await client.aio.models.generate_content(model="m", contents="hi")).text


def genai_interactions(url):
    client = _genai(url)
    return client.interactions.create(model="m", input="hi").output_text


def lc_genai_think(url):
    model = _chat_gemini(url)
    return _with_usage(model.invoke("hi"))


async def lc_genai_async(url):
    model = _chat_gemini(url)
    return _with_usage(await model.ainvoke("hi"))


_shared = []


async def lc_genai_pool1(url):
    _shared.append(_chat_gemini(url))
    return _with_usage(await _shared[0].ainvoke("hi"))


async def lc_genai_pool2(url):
    return _with_usage(await _shared[0].ainvoke("second"))


async def lc_genai_noaiohttp(url):
    with mock.patch("google.genai._api_client.has_aiohttp", False):
        return _with_usage(await _chat_gemini(url).ainvoke("hi"))


def lc_bedrock(url):
    return _with_usage(ChatBedrockConverse(model=CLAUDE, endpoint_url=url, **AWS).invoke("hi"))


def ollama_plain(url):
    return ollama.Client(host=url).chat(model="m", messages=MESSAGES).message.content


async def lc_ollama(url):
    return _with_usage(await ChatOllama(model="m", base_url=url).ainvoke("hi"))


def groq_plain(url):
    return (
        groq.Groq(base_url=url, api_key=KEY)
        .chat.completions.create(model="m", messages=MESSAGES)
        .choices[0]
        .message.content
    )


def lc_groq(url):
    return _with_usage(ChatGroq(model="m", base_url=url, api_key=KEY).invoke("hi"))


def mistral_plain(url):
    with Mistral(server_url=url, api_key=KEY) as client:
        return client.chat.complete(model="m", messages=MESSAGES).choices[0].message.content


def cohere_v2(url):
    return (
        cohere.ClientV2(base_url=url, api_key=KEY)
        .chat(model="m", messages=MESSAGES)
        .message.content[0]
        .text
    )


def litellm_sync(url):
    return (
        litellm.completion(model="openai/m", api_base=url + "/v1", api_key=KEY, messages=MESSAGES)
        .choices[0]
        .message.content
    )


async def litellm_async(url):
    return (
        (
            await litellm.acompletion(
                model="openai/m", api_base=url + "/v1", api_key=KEY, messages=MESSAGES
            )
        )
        .choices[0]
        .message.content
    )


async def litellm_anthropic(url):
    return "".join(
        [
            chunk.choices[0].delta.content or ""
            async for chunk in await litellm.acompletion(
                model="anthropic/m", api_base=url, api_key=KEY, messages=MESSAGES, stream=True
            )
        ]
    )


async def litellm_bedrock(url):
    return (
        (
            await litellm.acompletion(
                model=f"bedrock/converse/{CLAUDE}",
                aws_bedrock_runtime_endpoint=url,
                aws_access_key_id="dummy",
                aws_secret_access_key="dummy",
                aws_region_name="us-east-1",
                messages=MESSAGES,
            )
        )
        .choices[0]
        .message.content
    )


def lc_openai_stream(url):
    return _streamed(ChatOpenAI(model="m", base_url=url + "/v1", api_key=KEY, stream_usage=True))


def lc_groq_stream(url):
    return _streamed(ChatGroq(model="m", base_url=url, api_key=KEY))


def lc_bedrock_stream(url):
    return _streamed(ChatBedrockConverse(model=CLAUDE, endpoint_url=url, **AWS))


def lc_bedrock_invoke(url):
    return _with_usage(ChatBedrock(model=CLAUDE, endpoint_url=url, **AWS).invoke("hi"))


def anthropic_bedrock_stream(url):
    client = anthropic.AnthropicBedrock(
        base_url=url, aws_access_key="dummy", aws_secret_key="dummy", aws_region="us-east-1"
    )
    with client.messages.stream(**REQUEST) as stream:
        return stream.get_final_text()


def boto3_llama(url):
    client = boto3.client("bedrock-runtime", endpoint_url=url, **AWS)
    return (
        client.invoke_model(modelId="meta.llama3", body='{"prompt": "hi"}')["body"].read().decode()
    )


async def lc_genai_stream(url):
    model = _chat_gemini(url)
    return "".join([chunk.text async for chunk in model.astream("hi")])


def genai_interactions_stream(url):
    client = _genai(url)
    events = client.interactions.create(model="m", input="hi", stream=True)
    return "".join(event.delta.text for event in events if event.event_type == "step.delta")


def genai_interactions_background(url):
    client = _genai(url)
    first = client.interactions.create(model="m", input="hi", background=True)
    return client.interactions.get(first.id).output_text


def cohere_stream(url):
    events = cohere.ClientV2(base_url=url, api_key=KEY).chat_stream(model="m", messages=MESSAGES)
    return "".join(
        event.delta.message.content.text for event in events if event.type == "content-delta"
    )


class State(TypedDict):
    replies: Annotated[dict, operator.or_]


def _node(name, client):
    url = f"{os.environ['MOCK_ORIGIN']}/{name}"

    async def call(state):
        if inspect.iscoroutinefunction(client):
            return {"replies": {name: await client(url)}}
        return {"replies": {name: await asyncio.to_thread(client, url)}}

    return call


NODES = {
    name: _node(name, value)
    for name, value in list(globals().items())
    if inspect.isfunction(value) and value.__module__ == __name__ and not name.startswith("_")
}
builder = StateGraph(State).add_sequence([("ask", lambda state: interrupt("Go?")), *NODES.items()])
graph = builder.add_edge(START, "ask").compile()


async def _main():
    for node in NODES.values():
        await node({})


if __name__ == "__main__":
    asyncio.run(_main())

"""An agent whose tools write SQLite, POST, send mail and call an MCP server."""

import os
import smtplib
import sqlite3
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.tools import load_mcp_tools

SERVER = [str(Path(__file__).with_name("notes_server.py"))]
client = MultiServerMCPClient(
    {"n": {"transport": "stdio", "command": sys.executable, "args": SERVER}}
)


def refund(amount: int) -> str:
    """Book a refund."""
    with sqlite3.connect("ledger.db") as ledger:
        ledger.execute("create table if not exists refunds(amount)")
        return f"row {ledger.execute('insert into refunds values (?)', [amount]).lastrowid}"


async def tell_crm(text: str) -> str:
    """Tell the CRM."""
    async with httpx.AsyncClient() as crm:
        return (await crm.post(os.environ["CRM"], json={"text": text})).text


def mail(text: str) -> str:
    """Write to the customer."""
    with smtplib.SMTP("127.0.0.1", int(os.environ["SMTP_PORT"]), "localhost") as post:
        post.sendmail("shop@example.com", "customer@example.com", text)
    return "mailed"


def agent_with(remote_tools):
    review = HumanInTheLoopMiddleware({"refund": {"allowed_decisions": ["approve", "reject"]}})
    tools = [refund, tell_crm, mail, *remote_tools]
    return create_agent("openai:mock-model", tools, middleware=[review])


@asynccontextmanager
async def held():
    async with client.session("n") as session:
        yield agent_with(await load_mcp_tools(session))


async def per_call():
    return agent_with(await client.get_tools())

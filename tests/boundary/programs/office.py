"""A project that logs, uses temporary files, stamps its rows, and does each kind of I/O."""

import asyncio
import csv
import gzip
import json
import logging.handlers
import os
import platform
import random
import secrets
import shutil
import smtplib
import sqlite3
import subprocess
import tempfile
import time
import urllib.request
import uuid
import zipfile
from datetime import date, datetime
from email.message import EmailMessage
from pathlib import Path

import aiohttp
import httpx
import requests
from pydantic import BaseModel, Field

from graphdebug import START, StateGraph, interrupt

AMOUNT = 315
SERVICE = os.environ["SERVICE_URL"]
log = logging.getLogger("office")
log.addHandler(logging.handlers.RotatingFileHandler("office.log", maxBytes=20, backupCount=1))
log.addHandler(logging.StreamHandler(open("audit.log", "a")))  # noqa: SIM115


class Stamp(BaseModel):
    id: uuid.UUID = Field(default_factory=uuid.uuid4)
    at: datetime = Field(default_factory=datetime.now)


class State(BaseModel):
    before: dict = {}
    after: dict = {}


def look():
    ledger = Path("out/ledger.csv")
    return {"ledger": ledger.exists() and ledger.read_text(), "draft": os.path.exists("draft.txt")}


def prepare(state):
    log.warning("preparing on %s", platform.processor())
    with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile("w") as scratch:
        Path(folder, "a").mkdir()
        Path(folder, "a", "b.txt").write_text("scratch")
        scratch.write("scratch")
    subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True)
    Path("draft.txt").write_text("draft")
    return {"before": look()}


def review(state):
    interrupt("Go on?")


async def book(state):
    log.warning("booking, which is enough to rotate the log")
    started, stamp, cards = time.perf_counter(), Stamp(), list("abcdef")
    random.shuffle(cards)
    chance = [cards, random.choice(cards), secrets.token_hex(4), time.time(), str(date.today())]
    with sqlite3.connect("shop.db") as shop:
        shop.execute("CREATE TABLE IF NOT EXISTS paid (id, at, amount)")
        insert = "INSERT INTO paid (id, at, amount) VALUES (?, ?, ?)"
        row = shop.execute(insert, [str(stamp.id), str(stamp.at), AMOUNT]).lastrowid
    os.makedirs("out", exist_ok=True)
    with open("out/ledger.csv", "a", newline="") as ledger:
        csv.writer(ledger).writerow([row, AMOUNT, time.strftime("%H:%M:%S")])
    with tempfile.NamedTemporaryFile("w", dir="out", delete=False) as atomic:
        json.dump({"amount": AMOUNT}, atomic)
    os.replace(atomic.name, "out/latest.json")
    shutil.copy("out/latest.json", "out/copy.json")
    with zipfile.ZipFile("out/all.zip", "w") as archive:
        archive.writestr("amount", gzip.compress(str(AMOUNT).encode()))
    with open("out/private.txt", "w"):
        os.chmod("out/private.txt", 0o600)
    os.remove("draft.txt")
    told = subprocess.run(["tee", "-a", "told.txt"], input=str(AMOUNT), text=True, stdout=-1).stdout
    child = await asyncio.create_subprocess_shell("echo once | tee -a told.txt", stdout=-1)
    said = [told, (await child.communicate())[0].decode(), os.system("echo >> told.txt")]
    mail(f"We paid {AMOUNT}.")
    after = {"chance": chance, "said": said, "http": await upload(), **look()}
    return {"after": after | {"took": time.perf_counter() - started}}


def mail(text):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "a@example.com", "b@example.com", "Paid"
    message.set_content(text)
    message.add_attachment(b"\xff", maintype="image", subtype="png", filename="receipt.png")
    with smtplib.SMTP("127.0.0.1", int(os.environ["SMTP_PORT"])) as server:
        server.send_message(message)


async def upload():
    with open("out/copy.json", "rb") as file:
        replies = [httpx.post(f"{SERVICE}/upload", files={"file": file}).json()]
    replies += [requests.post(f"{SERVICE}/upload", files={"file": str(AMOUNT)}).json()]
    replies += [httpx.get(f"{SERVICE}/moved", follow_redirects=True).json()]
    replies += [dict(httpx.get(f"{SERVICE}/login").cookies), requests.head(SERVICE).status_code]
    with urllib.request.urlopen(f"{SERVICE}/login") as response:
        replies += [response.read().decode(), response.headers.get_all("set-cookie")]
    async with aiohttp.ClientSession() as session:
        form = aiohttp.FormData()
        form.add_field("file", str(AMOUNT).encode(), filename="a.txt")
        replies += [await (await session.post(f"{SERVICE}/upload", data=form)).json()]
    return replies


graph = StateGraph(State).add_node("prepare", prepare).add_node("review", review)
graph.add_node("book", book).add_edge(START, "prepare")
graph.add_edge("prepare", "review").add_edge("review", "book")

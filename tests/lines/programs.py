"""Writes random programs, whose `see` lines tell what their variables really hold."""

import itertools
import textwrap

HEAD = """
import asyncio, contextlib, json, threading
from concurrent.futures import ThreadPoolExecutor

SEEN = []

class Box:
    def __init__(self, n):
        self.n, self.log = n, []

@contextlib.contextmanager
def counted(box):
    box.n += 1
    try:
        yield box.n
    finally:
        box.log.append("left")

def see(tag, **values):
    SEEN.append([tag, json.loads(json.dumps(values, default=vars))])

def seen():
    found = sorted(SEEN, key=json.dumps)
    SEEN.clear()
    return found
"""
_START = "a, b, xs, d, box = seed, 1, [1, 2], {'k': [0]}, Box(seed)"
_SIMPLE = [
    "a = (a * 3 + b) % 11",
    "a, b = b, a + 1",
    "b += a",
    "xs.append(a)",
    "xs[0] = b",
    "xs = [n + a for n in xs if n != b] or [0]",
    "xs.sort(key=lambda n: (n * a) % 5)",
    "d[str(a)] = [b]",
    "d['k'].append(True if a % 2 else 1)",
    "alias = d['k']; alias[0] = a",
    "d = {key: [*value, 1.0] for key, value in d.items()}",
    "box.n = sum(n * b for n in xs) % 7",
    "box.log.insert(0, a)",
    "if (b := a + 2) > 5: a = 0",
    "spare = [a]; del spare",
]
_COMPOUND = {
    "for": "for a in [2, 2, b]:\n{loop}\nelse:\n{body}",
    "while": "left{n} = 2\nwhile (left{n} := left{n} - 1) >= 0:\n{loop}",
    "if": "if a % 3 == 0:\n{body}\nelif b % 2:\n{body}\nelse:\n{body}",
    "match": "match [a % 2, b]:\n    case [0, a]:\n{deep}\n    case _:\n{deep}",
    "try": (
        "try:\n{body}\n    b = 6 // (a % 2)\n{body}\n"
        "except ZeroDivisionError as error:\n{body}\nelse:\n{body}\nfinally:\n{body}"
    ),
    "with": "with counted(box) as b:\n{body}",
    "suppress": "with contextlib.suppress(IndexError):\n    a = xs[a]\n{body}",
    "closure": "def inner{n}():\n    nonlocal a, b, xs, d, box\n{own}\ninner{n}()",
    "generator": (
        "def numbers{n}(seed):\n    " + _START + "\n    yield a\n{own}\n    b = yield b\n"
        "    see({n}, a=a, b=b)\nfor a in numbers{n}(b):\n{loop}"
    ),
    "raising call": (
        "def fails{n}(xs):\n    xs.append(9)\n    raise KeyError(xs)\n"
        "try:\n    a = fails{n}(xs)\nexcept KeyError:\n{body}"
    ),
    "threads": (
        "lock{n} = threading.Lock()\ndef job{n}(seed):\n    " + _START + "\n{own}\n    add{n}(a)\n"
        "def add{n}(n):\n    nonlocal b\n    with lock{n}:\n        b += n\n"
        "with ThreadPoolExecutor(3) as pool:\n    list(pool.map(job{n}, [1, 2, a]))"
    ),
    "async": (
        "async def task{n}(seed):\n    " + _START + "\n    await asyncio.sleep(0)\n{sync}\n"
        "    await asyncio.sleep(0)\n    return a\n"
        "async def both{n}():\n    return await asyncio.gather(task{n}(1), task{n}(b))\n"
        "xs = asyncio.run(both{n}())"
    ),
}


class Writer:
    def __init__(self, random):
        self._random, self._numbers = random, itertools.count()

    def function(self, name):
        body = f"seed = 4\n{_START}\n{self._block(2, 5)}\nreturn {{'out': seen()}}"
        return f"def {name}(state):\n{_indented(body)}\n"

    def _block(self, depth, length, *, in_loop=False, may_await=True):
        statements = []
        for _ in range(length):
            statements.append(self._statement(depth, in_loop=in_loop, may_await=may_await))
            statements.append(f"see({next(self._numbers)}, a=a, b=b, xs=xs, d=d, box=box)")
        return "\n".join(statements)

    def _statement(self, depth, *, in_loop, may_await):
        random = self._random
        if in_loop and random.random() < 0.3:
            return f"if a % 2: {random.choice(['continue', 'continue', 'break'])}"
        if not depth or random.random() < 0.4:
            return random.choice(_SIMPLE)
        kind = random.choice([each for each in _COMPOUND if may_await or each != "async"])

        def block(levels=1, **options):
            options = {"may_await": may_await} | options
            return _indented(self._block(depth - 1, 2, **options), levels)

        blocks = {
            "{body}": lambda: block(in_loop=in_loop and kind != "try"),
            "{deep}": lambda: block(2, in_loop=in_loop),
            "{loop}": lambda: block(in_loop=True),
            "{own}": block,
            "{sync}": lambda: block(may_await=False),
        }
        text = _COMPOUND[kind].replace("{n}", str(next(self._numbers)))
        return "\n".join(blocks[line]() if line in blocks else line for line in text.split("\n"))


def _indented(text, levels=1):
    return textwrap.indent(text, "    " * levels)

"""Each step makes random changes to a web of objects, and describes all of it, sharing included."""

import collections
import dataclasses
import random

from pydantic import BaseModel

from graphdebug import END, START, StateGraph

STEPS = 6


class Plain:
    held = None


@dataclasses.dataclass(eq=False)
class Record:
    held: object = None


class Model(BaseModel):
    held: object = None


class Rows(list):
    pass


FIRST = {"rows": [{"n": 1}, [2]], "pair": ([3], {4})}
SECOND = [FIRST["rows"][0], Plain(), Record([5]), Model(held={})]
THIRD = collections.OrderedDict(a=collections.deque([6], maxlen=3), b=Rows())
FOURTH = None
MAKERS = [dict, list, set, Plain, Record, Model, Rows, collections.OrderedDict, collections.Counter]


def parts_of(value):
    if isinstance(value, dict):
        return [*value.items()]
    if isinstance(value, list | tuple | collections.deque):
        return [*enumerate(value)]
    if isinstance(value, set):
        return [(item, None) for item in sorted(value)]
    return [*vars(value).items()] if isinstance(value, Plain | Record | Model) else None


def describe():
    """Returns the mutable objects in a stable order, and a text that differs if anything does."""
    objects, numbers = [], {}

    def name_of(value):
        if parts_of(value) is None:
            return repr(value)
        if isinstance(value, tuple):
            return [name_of(item) for item in value]
        if id(value) not in numbers:
            numbers[id(value)] = len(objects)
            objects.append(value)
        return numbers[id(value)]

    lines = [name_of((FIRST, SECOND, THIRD, FOURTH, Plain.held))]
    for each in objects:
        lines.append([type(each).__name__, [(key, name_of(part)) for key, part in parts_of(each)]])
    return objects, repr(lines)


def change(chance):
    global FOURTH
    objects, _ = describe()
    value = chance.choice(
        [chance.choice(objects), chance.choice(MAKERS)(), chance.choice([1, 1.0, True, "1", None])]
    )
    value = (value, 0) if chance.random() < 0.2 else value
    target, key, removes = chance.choice(objects), chance.choice("abc"), chance.random() < 0.3
    if chance.random() < 0.15:
        FOURTH, Plain.held = value, FOURTH
    elif isinstance(target, set):
        target ^= {chance.randrange(5)}
    elif isinstance(target, dict):
        old = target.pop(key, None) if removes else None
        target[chance.choice("abc")] = value if old is None else old
    elif isinstance(target, list | collections.deque):
        target.pop() if removes and target else target.append(value)
        if chance.random() < 0.2:
            target.reverse()
    elif removes and type(target) is Plain:
        vars(target).pop("held", None)
    else:
        target.held = value


class State(BaseModel):
    seed: int = 0
    step: int = 0
    seen: str = ""


def work(state):
    chance = random.Random(f"{state.seed} {state.step}")
    for _ in range(chance.randrange(8)):
        change(chance)
    return {"step": state.step + 1, "seen": describe()[1]}


graph = StateGraph(State).add_node("work", work).add_edge(START, "work")
graph.add_conditional_edges("work", lambda state: "work" if state.step < STEPS else END)

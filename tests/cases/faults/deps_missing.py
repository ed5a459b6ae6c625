"""An agent whose deps have a required field."""

from dataclasses import dataclass

from pydantic_ai import Agent


class Wallet:
    balance = 100


@dataclass
class Deps:
    wallet: Wallet


agent = Agent("test", deps_type=Deps)

"""An agent with nothing of its own."""

from agents import Agent

agent = Agent(name="desk", model="m")

"""A deep agent writes a file of its state. It needs deepagents and langchain-openai."""

from deepagents import create_deep_agent
from langchain_openai import ChatOpenAI

PLAN = "do: write_file(file_path='/plan.txt', content='scan')\n"
agent = create_deep_agent(ChatOpenAI(model="m"), system_prompt=PLAN)

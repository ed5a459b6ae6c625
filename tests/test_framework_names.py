"""A framework is named only by its engine, its spec and its forms."""

import re
from pathlib import Path

import graphdebug

PACKAGE = Path(graphdebug.__file__).parent
NAMES = re.compile(
    r"lang(graph|chain|smith)|trpc|deep.?agents|pregel|GraphAgent|CompiledStateGraph|ToolNode"
    r"|Runnable(Config|Seq)|(Base|AI|Human|Tool)Message|HumanInTheLoop|(Sqlite|Postgres)Saver"
    r"|pydantic.ai\b|openai.agents|genkit",
    re.IGNORECASE,
)
MAY_NAME_ONE = (
    *("engines/langgraph/", "engines/trpc/", "core/engine_specs.py"),
    *("engines/openai_agents/", "engines/pydantic_ai/", "engines/genkit/"),
    "debugger/targets/",  # It reads langgraph.json.
    "debugger/forms/known.py",
    # They know LangSmith as a tracing service, whatever the engine.
    *("worker/watching/tracing.py", "worker/watching/libraries/", "worker/watching/__init__.py"),
    "core/launch.py",  # TRPC_AGENT_MODEL_NAME and its like are settings of every engine.
)


def test_no_other_file_names_a_framework():
    files = {file.relative_to(PACKAGE).as_posix(): file for file in PACKAGE.rglob("*.py")}
    naming = {name for name, file in files.items() if NAMES.search(file.read_text("utf-8"))}

    assert "core/engine_specs.py" in naming
    assert {name for name in naming if not name.startswith(MAY_NAME_ONE)} == set()

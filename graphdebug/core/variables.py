"""The environment variables that name a model, its server and its key. The first set one counts."""

MODEL_VARIABLES = ("OPENAI_MODEL", "TRPC_AGENT_MODEL_NAME")
URL_VARIABLES = ("OPENAI_BASE_URL", "TRPC_AGENT_BASE_URL")
KEY_VARIABLES = ("OPENAI_API_KEY", "TRPC_AGENT_API_KEY")

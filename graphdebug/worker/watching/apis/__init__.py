"""The model APIs whose calls are recorded. To add one, write its file and list it here."""

from graphdebug.worker.watching.apis.anthropic import ANTHROPIC, HOSTED_ANTHROPIC, TOKEN_COUNT
from graphdebug.worker.watching.apis.base import Api, ParsedReply
from graphdebug.worker.watching.apis.bedrock import CONVERSE, INVOKE
from graphdebug.worker.watching.apis.chat import AZURE_COMPLETIONS, CHAT, COMPLETIONS
from graphdebug.worker.watching.apis.cohere import COHERE
from graphdebug.worker.watching.apis.embeddings import (
    AZURE_EMBEDDINGS,
    EMBEDDINGS,
    GEMINI_EMBEDDINGS,
)
from graphdebug.worker.watching.apis.gemini import GEMINI
from graphdebug.worker.watching.apis.interactions import INTERACTION_POLL, INTERACTIONS
from graphdebug.worker.watching.apis.ollama import OLLAMA
from graphdebug.worker.watching.apis.responses import RESPONSE_POLL, RESPONSES

__all__ = ["APIS", "CHAT", "Api", "ParsedReply"]

APIS = (
    *(TOKEN_COUNT, ANTHROPIC, HOSTED_ANTHROPIC),
    *(CHAT, COMPLETIONS, RESPONSES, RESPONSE_POLL),
    *(GEMINI, INTERACTIONS, INTERACTION_POLL),
    *(CONVERSE, INVOKE, COHERE, OLLAMA, EMBEDDINGS, GEMINI_EMBEDDINGS),
    *(AZURE_COMPLETIONS, AZURE_EMBEDDINGS),
)
"""A request belongs to the first one that fits it."""

"""The model APIs whose calls are recorded. To add one, write its file and list it here."""

from graphdebug.worker.watching.apis.anthropic import ANTHROPIC
from graphdebug.worker.watching.apis.base import Api, ParsedReply
from graphdebug.worker.watching.apis.chat import CHAT, COMPLETIONS
from graphdebug.worker.watching.apis.embeddings import EMBEDDINGS, GEMINI_EMBEDDINGS
from graphdebug.worker.watching.apis.gemini import GEMINI
from graphdebug.worker.watching.apis.ollama import OLLAMA
from graphdebug.worker.watching.apis.responses import RESPONSES

__all__ = ["APIS", "CHAT", "Api", "ParsedReply"]

APIS = (CHAT, COMPLETIONS, RESPONSES, ANTHROPIC, GEMINI, OLLAMA, EMBEDDINGS, GEMINI_EMBEDDINGS)

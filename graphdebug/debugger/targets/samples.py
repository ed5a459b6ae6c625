"""The graphs that ship with graphdebug."""

SAMPLES = {
    "approval": "A model drafts an action, and you approve or reject it",
    "bank": "An agent moves money, but only with your approval",
    "external_tool": "An agent calls a tool whose result you supply",
    "support": "An agent's approved refund writes a ledger file",
}

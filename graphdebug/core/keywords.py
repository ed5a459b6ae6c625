"""graphdebug's own JSON Schema keywords that an engine may put in a form's schema."""

CURRENT = "x-current"
"""The value that is being edited."""
ALIASES = "x-aliases"
"""Other words that pick an option."""

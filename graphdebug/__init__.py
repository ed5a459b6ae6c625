"""A terminal debugger for agent graphs that stop to ask a human."""

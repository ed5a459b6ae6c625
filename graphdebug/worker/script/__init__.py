"""The engine for a whole script, which knows no framework."""

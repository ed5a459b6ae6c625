"""The screen that shows a step as source, one line at a time."""

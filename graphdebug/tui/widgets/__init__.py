"""Widgets that several screens use. Each draws only the lines that can be seen."""

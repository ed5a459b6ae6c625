"""The rows that the panes show, computed without any widget."""

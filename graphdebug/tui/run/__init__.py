"""The screen of one run. `panes` show the selected checkpoint, and `commands` are its keys."""

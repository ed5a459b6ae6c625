"""The screen of one run. `panes` show the selected checkpoint, and `actions` serve its keys."""

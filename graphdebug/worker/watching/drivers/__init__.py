"""An adapter for each database driver. `base.py` says how to write one."""

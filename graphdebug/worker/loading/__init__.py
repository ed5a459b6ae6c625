"""Imports the user's code and finds its graph.

With `--main`, the worker wraps each framework's run methods, and runs the script. Inside the first
such call it makes the engine, and serves requests from there. When the pipe closes, that call
raises, and `unwinding.py` takes the exception out through the script's blocks. Nobody can be asked
by then, so each write is held unless the last step was live.

Calls before that are located in the node `<start-up>`. They belong to a worker and not to a step,
so their events become notices.
"""

"""Records the user's lines, in a worker that was started for that.

`probes.py` rewrites the code, and `recorder.py` gets its calls. `frames.py` compares variables,
`copying.py` copies their values, and `collecting.py` sends the result to the debugger.
"""

"""Records the user's lines, in a worker that was started for that.

`probes.py` rewrites the code, and `recorder.py` gets its calls. `frames.py` compares variables,
`copying.py` copies their values, and `collecting.py` sends the result to the debugger.

The user's files are compiled with a probe before each statement. A trace function would be simpler,
but corrupts closures that threads share, on Python 3.11 and 3.12. The recorder keeps identities and
copies, and never a frame or an object. Lines are sent in batches, and before a statement's first
call, so a killed worker loses few.
"""

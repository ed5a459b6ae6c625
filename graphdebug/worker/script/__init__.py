"""The engine for a whole script, which knows no framework.

The script has the main thread, and requests are served on another. A prompt or a model call stops
at `Gates`, and `ScriptEngine` makes that a checkpoint. Until the next step, the script's other
threads wait at their next I/O. `input`, click, typer and rich all read `sys.stdin`, so prompts are
seen there.

A snapshot is only a position, as a process can't go back. For any checkpoint but the last, a new
worker runs the script again, and the debugger's `ScriptPast` answers it from the branch. If the
script does something else this time, the worker is killed, so nothing is unwound or stored.
"""

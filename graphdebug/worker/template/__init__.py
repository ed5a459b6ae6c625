"""A process that imports a graph's libraries once, and forks a worker for each request.

A template is a worker that has only set up its watchers and imported libraries. It reads the user's
modules without running them, and makes the imports that come before any statement with an effect.
It reads them again for each worker, and is replaced if they differ. The debugger keeps up to two
templates.

`Hazards` finds what a fork would lose or share, such as a thread. The template then becomes the
worker itself, and a spare starts.
"""

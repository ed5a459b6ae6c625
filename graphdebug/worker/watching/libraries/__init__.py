"""An adapter for each network library, which shows `Traffic` the requests that the library sends.

To add one, write its `watch(library, traffic)`, and list it in `watching/__init__.py`.
"""

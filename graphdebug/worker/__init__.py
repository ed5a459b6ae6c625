"""The child process that loads and runs the graph."""

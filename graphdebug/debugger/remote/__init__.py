"""The worker's process, and the connection to it."""

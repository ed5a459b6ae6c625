"""A process that imports a graph's libraries once, and forks a worker for each request."""

"""Records the user's lines, in a worker that was started for that."""

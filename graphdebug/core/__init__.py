"""Plain data that both processes share. It needs the standard library only."""

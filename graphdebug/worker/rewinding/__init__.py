"""Stores the user's globals with each checkpoint, and restores them."""

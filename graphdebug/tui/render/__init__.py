"""Builds styled lines for a Reader. Nothing from a graph is read as markup."""

"""Dialogs that open over a screen. Esc closes each with None."""

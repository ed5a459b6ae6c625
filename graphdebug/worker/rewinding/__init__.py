"""The user's globals: rewinding those that `--rewind` names, and noticing changes to the rest."""

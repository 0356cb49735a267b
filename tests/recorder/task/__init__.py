"""Tasks, their listeners and their measurements."""

"""Reports from inside the program."""

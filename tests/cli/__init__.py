"""The `takt` command."""

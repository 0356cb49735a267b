"""`takt export`."""

"""`takt diff`."""

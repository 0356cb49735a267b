"""`takt scale`."""

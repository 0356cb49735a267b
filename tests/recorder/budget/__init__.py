"""The overhead budget."""

"""The rows and columns of a report."""

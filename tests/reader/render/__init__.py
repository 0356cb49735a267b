"""Text, CSV and JSON."""

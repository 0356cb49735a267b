"""The recorder as a whole, with its features on together."""

"""Regions and counters, and their exact figures."""

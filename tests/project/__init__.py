"""The project itself: its structure, manual, interface and packages."""

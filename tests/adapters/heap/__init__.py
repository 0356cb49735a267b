"""The heap adapter."""

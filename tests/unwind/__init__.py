"""Stacks through Python and generated code."""

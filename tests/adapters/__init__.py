"""The adapters, alone and together."""

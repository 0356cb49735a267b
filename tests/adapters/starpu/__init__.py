"""The StarPU adapter."""

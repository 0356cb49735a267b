"""The OpenMP adapter."""

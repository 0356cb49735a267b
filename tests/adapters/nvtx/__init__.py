"""The NVTX adapter."""

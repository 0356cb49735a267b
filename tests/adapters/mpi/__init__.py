"""The MPI adapter."""

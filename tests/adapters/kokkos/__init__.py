"""The Kokkos adapter."""

# Kokkos finds a tool's calls by their names, so this needs nothing of Kokkos to build.
takt_adapter(kokkos kokkos.c sections.c)

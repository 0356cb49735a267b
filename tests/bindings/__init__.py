"""takt from C++, Fortran and Python."""

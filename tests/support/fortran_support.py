"""Compiling against the installed Fortran module.

    build("x.f90", *fortran_flags(), compiler=FC)
    mpi.build(build, "x.f90", *fortran_flags())
"""
import functools
import os
import shlex
import subprocess

import pytest

from conftest import PREFIX, require

FC = "gfortran"


@functools.cache
def fortran_flags():
    """What pkg-config gives. Skips the running test if takt was built without the module."""
    require("pkg-config")
    folder = PREFIX / "lib" / "pkgconfig"
    if not (folder / "takt-fortran.pc").exists():
        pytest.skip("takt was built without a Fortran compiler")
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "takt-fortran"], text=True,
                                    env={**os.environ, "PKG_CONFIG_PATH": str(folder)})
    return tuple(shlex.split(flags))

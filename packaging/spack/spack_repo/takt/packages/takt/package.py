"""takt's recipe for Spack 1.0 or later. docs/installing.md says how to use it."""
from spack.package import depends_on, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Takt(CMakePackage):
    """A profiler for scientific and parallel programs."""

    has_code = False  # The source is the checkout in which `spack dev-build` runs.

    version("develop")

    variant("mpi", default=True, description="Record MPI calls")
    variant("cuda", default=False, description="Record CUDA's kernels and copies")
    variant("fortran", default=True, description="Build the Fortran module")
    variant("otf2", default=False, description="Export traces as OTF2")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.16:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("elfutils")
    depends_on("zlib-api")
    depends_on("zstd")
    depends_on("mpi", when="+mpi")
    depends_on("cuda@12.8:", when="+cuda")
    depends_on("otf2@3:", when="+otf2")

    def cmake_args(self) -> list[str]:
        arguments = [self.define("BUILD_TESTING", False)]
        if self.spec.satisfies("+mpi"):
            arguments.append(self.define("TAKT_MPICC", self.spec["mpi"].mpicc))
        if self.spec.satisfies("+cuda"):
            arguments.append(self.define("TAKT_CUDA_ROOT", self.spec["cuda"].prefix))
        return arguments

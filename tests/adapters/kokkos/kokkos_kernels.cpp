// A Kokkos program that knows nothing of takt.
#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ProfileSection.hpp>
#include <cstdio>

int main(int argc, char **argv) {
    const Kokkos::ScopeGuard kokkos(argc, argv);
    const int n = 1000;
    double sum = 0;
    Kokkos::Profiling::pushRegion("solve");
    {
        const Kokkos::View<double *> a(Kokkos::ViewAllocateWithoutInitializing("a"), n);
        const Kokkos::View<double *> b(Kokkos::ViewAllocateWithoutInitializing("b"), n);
        for (int step = 0; step < 3; step++)
            Kokkos::parallel_for(
                "fill", n, KOKKOS_LAMBDA(int i) { a(i) = i; });
        Kokkos::deep_copy(b, a);
        Kokkos::Profiling::markEvent("copied");
        Kokkos::parallel_reduce(
            "sum", n, KOKKOS_LAMBDA(int i, double &part) { part += b(i); }, sum);
        Kokkos::parallel_scan(
            "prefix", n, KOKKOS_LAMBDA(int i, double &part, bool) { part += a(i); });
    }
    Kokkos::Profiling::popRegion();
    if (argc > 1) {
        Kokkos::Profiling::ProfilingSection first("first");
        for (int i = 0; i < 2; i++) {
            Kokkos::Profiling::ProfilingSection second(argv[1]);
            first.start();
            second.start();
            first.stop();
            second.stop();
        }
    }
    std::printf("%.0f\n", sum);
}

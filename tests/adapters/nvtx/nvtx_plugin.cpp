// NVTX from C++, in a shared object, which has NVTX tables of its own.
#if __has_include(<nvtx3/nvtx3.hpp>)
#include <nvtx3/nvtx3.hpp>

struct solver {
    static constexpr const char *name = "solver";
};

extern "C" void annotated();

void annotated() {
    NVTX3_FUNC_RANGE();
    const nvtx3::scoped_range_in<solver> range("step");
    const nvtx3::unique_range handle("transfer");
}
#endif

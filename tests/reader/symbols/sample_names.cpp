/* Functions whose symbols are mangled. */
#include "sample_burn.h"

namespace physics {
template <typename Real> struct grid {
    __attribute__((always_inline)) void relax(long ms) const {
        BURN(ms);
    }
    APART void step(int ms) const {
        relax(ms);
    }
};

APART void solve(long ms) {
    BURN(ms);
}
APART void solve(double ms) {
    BURN((long)ms);
}
} // namespace physics

int main() {
    physics::grid<float>().step(60);
    physics::solve(60L);
    physics::solve(60.0);
}

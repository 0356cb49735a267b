// C++ names and an exception, for -finstrument-functions. No header brings functions of its own.
namespace geometry {
struct Grid {
    int cells = 0;
    int grow(int by) {
        return cells += by;
    }
    int grow(double by) {
        return cells += static_cast<int>(by);
    }
};

template <typename T> T twice(T value) {
    return value + value;
}
} // namespace geometry

namespace {
void thrower(int depth) {
    if (depth == 3)
        throw depth;
    if (depth < 3)
        thrower(depth + 1);
}
} // namespace

static void catcher() {
    try {
        thrower(1);
    } catch (int) {
    }
}

int main(int argc, char **) {
    if (argc > 1)
        catcher();
    geometry::Grid grid;
    grid.grow(1);
    grid.grow(2);
    grid.grow(3.0);
    return geometry::twice(grid.cells) != 12;
}

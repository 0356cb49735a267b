/* Has the symbols of a CPython that does not exist yet. */
#include "sample_burn.h"

const unsigned long Py_Version = 0x036300f0;
/* NOLINTBEGIN(bugprone-reserved-identifier) */
char _PyRuntime[4096] = "xdebugpy";
char PyCode_Type[400];

APART void _PyEval_EvalFrameDefault(void) {
    BURN(100);
}

int main(void) {
    _PyEval_EvalFrameDefault();
    return 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */

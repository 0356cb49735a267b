/* Each construct is the last thing that its function does. */
#include "sample_burn.h"

APART void rows(void) {
#pragma omp parallel num_threads(2)
    BURN(40);
}

int main(void) {
    rows();
#pragma omp parallel num_threads(2)
    rows();
    return 0;
}

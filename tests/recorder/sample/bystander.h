/* For programs that a profiler could harm. Each scenario checks what it relies on, and passes
 * without takt. */
#pragma once

#include "sample_burn.h"
#include "scenario.h"

#include <sys/wait.h>
#include <unistd.h>

APART static void work(long ms) {
    BURN(ms);
}

UNSEEN static void expect_success(pid_t child) {
    int status = -1;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

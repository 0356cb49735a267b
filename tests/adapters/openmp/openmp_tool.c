/* Somebody else's OMPT tool. With DECLINE in the environment it does not want the runtime. */
#include <stdio.h>
#include <stdlib.h>

static int initialize(void) {
    return puts("the other tool has the runtime") > 0;
}

static void finalize(void) {
}

void *ompt_start_tool(void);
void *ompt_start_tool(void) {
    static void *tool[3] = {(void *)initialize, (void *)finalize};
    return getenv("DECLINE") ? NULL : tool;
}

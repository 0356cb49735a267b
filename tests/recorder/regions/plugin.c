/* Built twice, with NAMEs of one length, so that both builds have the same layout. */
#ifdef ANNOTATED
#include <takt/takt.h>
#define QUOTED(name) #name
#define MARK(name) TAKT_SCOPE(QUOTED(name))
#else
#define MARK(name)
#endif

static volatile int sink;

static void NAME(void) {
    MARK(NAME);
    sink++;
}

void plugin_work(void) {
    NAME();
}

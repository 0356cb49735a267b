/* Plays spans, arrows and messages from the standard input, through the calls for adapters. */
#include "recorder/adapter_api/adapter.h"

#include <stdio.h>
#include <string.h>

int main(void) {
    uint64_t origin = takt_adapter_anchor().ticks;
    char step[16];
    char name[64];
    char track[64];
    long a;
    long b;
    long c;
    while (scanf("%15s", step) == 1) {
        bool first = strcmp(step, "start") == 0 || strcmp(step, "send") == 0;
        if (strcmp(step, "span") == 0 && scanf("%63s %63s %ld %ld %ld", track, name, &a, &b, &c)) {
            takt_adapter_span(&(struct adapter_span){
                takt_adapter_name(track, false), takt_adapter_name(name, false),
                origin + (uint64_t)a, origin + (uint64_t)b, c ? ARROW_ID(ARROW_LAUNCH, c) : 0});
        } else if (strcmp(step, "enable") == 0 && scanf("%ld", &a)) {
            takt_enable(a);
        } else if (strcmp(step, "many") == 0 && scanf("%ld", &a)) {
            for (long i = 2; i < 2 * a + 2; i++)
                takt_adapter_arrow(ARROW_ID(ARROW_DEPENDENCY, i / 2), i % 2 == 0);
        } else if (scanf("%63s %ld %ld", name, &a, &b) == 3) {
            takt_begin(name);
            if (strcmp(step, "send") == 0 || strcmp(step, "receive") == 0)
                takt_adapter_message(first ? EXTENSION_SEND : EXTENSION_RECEIVE,
                                     (struct message_event){.peer = (int32_t)a, (int32_t)b});
            else
                takt_adapter_arrow(ARROW_ID(a, b), first);
            takt_end(name);
        }
    }
    return 0;
}

/* A rank's message in a collective report. The input's first byte picks a released profile, whose
 * tables make a sound message. Each further three bytes are a place in that, and its new value. */
#include "folder.h"

#include "reader/render/render.h"
#include "reader/report/collective.h"
#include "reader/topics/list.h"

struct patches {
    const uint8_t *bytes;
    size_t size;
    char *text;
};

static struct collective gathered(struct arena *arena, uint8_t choice, uint32_t rank) {
    static const char *const names[] = {"regions", "samples", "tasks", "gpu", "budget", "ranks"};
    const char *path = arena_format(arena, RELEASED "/%s.takt", names[choice % COUNT_OF(names)]);
    struct query query = {choice & 0x80 ? FORMAT_JSON : FORMAT_TEXT, .colour = COLOUR_NEVER};
    struct collective collective =
        collective_plan(all_topics, profile_open(arena, path, 0, NULL), query, rank, 2);
    collective_gather(&collective);
    return collective;
}

static void close_stream(void *stream) {
    fclose(*(FILE **)stream);
}

static void merge(struct arena *arena, void *data) {
    struct patches *input = data;
    struct collective sender = gathered(arena, *input->bytes, 1);
    struct collective receiver = gathered(arena, *input->bytes, 0);
    struct buffer message = {.arena = arena};
    collective_put(&sender, &message);
    for (const uint8_t *at = input->bytes + 1; at + 3 <= input->bytes + input->size; at += 3)
        message.bytes[(size_t)(at[0] << 8 | at[1]) % message.size] = (char)at[2];
    collective_take(&receiver, &message);
    collective_finish(&receiver);
    FILE **stream = arena_resource(arena, sizeof(FILE *), close_stream);
    *stream = open_memstream(&input->text, &input->size);
    report_write(receiver.report, *stream, "the report");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct patches input = {bytes, .size = size};
    if (size && accepted(merge, &input))
        EXPECT(*bytes & 0x80 ? is_json(input.text) : is_printable(input.text, "\n"));
    else
        EXPECT(size == 0 || size > 3);
    free(input.text);
    return 0;
}

#include "api/exchange.h"

#include "api/call.h"
#include "base/sized.h"
#include "base/system.h"
#include "base/text.h"

#include <stdlib.h>

/* It comes before each message's bytes, which are the reason if `code` is not 0. */
struct envelope {
    int64_t code;
    uint64_t length;
};

static void fail(struct exchange *exchange, int code, const char *reason) {
    if (exchange->code)
        return;
    exchange->code = code;
    int used = exchange->group.ranks == 1 ? 0
                                          : snprintf(exchange->message, ARENA_MESSAGE_SIZE,
                                                     "rank %d: ", exchange->group.rank);
    text_copy(exchange->message + used, ARENA_MESSAGE_SIZE - (size_t)used, reason);
}

static void send_to(struct exchange *exchange, int64_t peer, struct buffer buffer) {
    const takt_group *group = &exchange->group;
    const char *bytes = exchange->code ? exchange->message : buffer.bytes;
    struct envelope envelope = {exchange->code, exchange->code ? strlen(bytes) + 1 : buffer.size};
    int error = group->send(&envelope, sizeof envelope, (int)peer, group->data);
    for (size_t at = 0; !error && at < envelope.length; at += TAKT_GROUP_MESSAGE_SIZE)
        error = group->send(bytes + at, MIN(envelope.length - at, TAKT_GROUP_MESSAGE_SIZE),
                            (int)peer, group->data);
    if (error)
        fail(exchange, EIO, "a message could not be sent");
}

/* With no room at `bytes`, the message is taken and dropped. */
static NOINLINE int receive_bytes(const takt_group *group, int peer, char *bytes, size_t length) {
    char dropped[TAKT_GROUP_MESSAGE_SIZE];
    int error = 0;
    for (size_t at = 0; !error && at < length; at += sizeof dropped)
        error = group->receive(bytes ? bytes + at : dropped, MIN(length - at, sizeof dropped), peer,
                               group->data);
    return error;
}

static struct buffer receive_from(struct exchange *exchange, int64_t peer) {
    const takt_group *group = &exchange->group;
    struct envelope envelope = {0};
    free(exchange->large);
    exchange->large = NULL;
    char *bytes = exchange->small;
    int error = group->receive(&envelope, sizeof envelope, (int)peer, group->data);
    if (!error && envelope.length > sizeof exchange->small)
        bytes = exchange->large = exchange->code ? NULL : malloc(envelope.length);
    if (error || receive_bytes(group, (int)peer, bytes, envelope.length)) {
        fail(exchange, EIO, "a message could not be received");
    } else if (!bytes) {
        fail(exchange, ENOMEM, "out of memory");
    } else if (envelope.code && (!exchange->code || peer < group->rank)) {
        /* The parent's word stands, so that all ranks end with the same. */
        exchange->code = (int)envelope.code;
        exchange->small[sizeof exchange->small - 1] = 0;
        text_copy(exchange->message, ARENA_MESSAGE_SIZE, exchange->small);
    }
    return (struct buffer){.bytes = bytes, .size = envelope.length};
}

/* A rank's children lie at the powers of two below its lowest set bit, and its parent at that. */
static void gather(struct exchange *exchange, struct arena *arena, const struct round *round,
                   void *data) {
    const takt_group *group = &exchange->group;
    while (exchange->distance < group->ranks && !(group->rank & exchange->distance)) {
        int64_t child = group->rank + exchange->distance;
        exchange->distance *= 2;
        if (child >= group->ranks)
            continue;
        struct buffer buffer = receive_from(exchange, child);
        buffer.arena = arena;
        if (round && !exchange->code)
            round->absorb(data, &buffer);
    }
}

static struct buffer pass_on(struct exchange *exchange, struct buffer buffer) {
    const takt_group *group = &exchange->group;
    if (group->rank) {
        send_to(exchange, group->rank - exchange->distance, buffer);
        buffer = receive_from(exchange, group->rank - exchange->distance);
    }
    while (exchange->distance > 1) {
        exchange->distance /= 2;
        if (group->rank + exchange->distance < group->ranks)
            send_to(exchange, group->rank + exchange->distance, buffer);
    }
    exchange->rounds_left--;
    return buffer;
}

int exchange_open(struct exchange *exchange, const takt_group *group, int rounds) {
    if (!group || group->size < sizeof *group)
        return api_fail(EINVAL, "give a group, with its size set to sizeof(takt_group)");
    if (sized_asks_more(group, sizeof *group))
        return api_fail(ENOTSUP, "the group uses a field that this takt lacks");
    if (group->rank < 0 || group->rank >= group->ranks ||
        (group->ranks > 1 && (!group->send || !group->receive)))
        return api_fail(EINVAL, "the group's rank is out of range, or it lacks a callback");
    *exchange = (struct exchange){*group, rounds, .distance = 1};
    return 0;
}

struct buffer exchange_round(struct exchange *exchange, struct arena *arena,
                             const struct round *round, void *data) {
    gather(exchange, arena, round, data);
    struct buffer buffer = {.arena = arena};
    if (!exchange->code)
        (exchange->group.rank ? round->put : round->conclude)(data, &buffer);
    struct buffer answer = pass_on(exchange, buffer);
    if (exchange->code)
        arena_fail(arena, exchange->code, "%s", exchange->message);
    answer.arena = arena;
    return answer;
}

int exchange_close(struct exchange *exchange, int result) {
    int saved_errno = errno;
    own_work_depth++;
    if (result)
        fail(exchange, -result, takt_error());
    while (exchange->rounds_left) {
        gather(exchange, NULL, NULL, NULL);
        pass_on(exchange, (struct buffer){0});
    }
    free(exchange->large);
    own_work_depth--;
    errno = saved_errno;
    return exchange->code ? api_fail(exchange->code, exchange->message) : 0;
}

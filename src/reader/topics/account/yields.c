#include "reader/topics/account/yields.h"

#include "base/text.h"
#include "reader/profile/estimates.h"

#define LEAST_READY 0.05 /* Of a thread's life. Less is within the error of the samples. */

static bool is_wait(struct loaded *own, const struct image_node *node) {
    const char *name = node->kind == NODE_REGION && node->name != NONE
                           ? own->image->names.items[node->name].text
                           : "";
    return !node_is_estimated(node) &&
           (loaded_call_kind(own, node) != CALL_PLAIN ||
            (name_is_openmp(name) && !patterns_match("omp parallel *,omp task *", name)));
}

static struct timed_wait *list_waits(struct arena *arena, struct lives *lives) {
    struct loaded *own = lives->files[OF_RECORDER];
    struct map by_tid = {0};
    FOR_EACH (life, lives->threads)
        if (!life->is_idle && life->threads == 1 && life->ready_ns > LEAST_READY * life->lived_ns)
            map_put(arena, &by_tid, (uint32_t)life->tid, (uint32_t)(life - lives->threads.items));
    if (!own || !by_tid.count) {
        map_free(&by_tid);
        return NULL;
    }
    struct timed_wait *waits = arena_alloc(arena, own->image->nodes.count, sizeof *waits);
    FOR_EACH (node, own->image->nodes) {
        const struct image_thread *thread = &own->image->threads.items[node->thread];
        uint32_t life = map_get(&by_tid, (uint32_t)thread->tid);
        if (life != NONE && thread->lives == 1 && !thread->stale && is_wait(own, node))
            waits[node - own->image->nodes.items] = (struct timed_wait){
                &lives->threads.items[life], .ready_ns = (double)loaded_total_ns(own, node)};
    }
    map_free(&by_tid);
    return waits;
}

struct timed_wait *yields_find(struct arena *arena, struct lives *lives) {
    struct timed_wait *waits = list_waits(arena, lives);
    if (!waits)
        return NULL;
    const struct image *own = lives->files[OF_RECORDER]->image;
    struct sums {
        double in_waits_ns;
        double elsewhere_ns;
    } *sums = arena_alloc(arena, lives->threads.count, sizeof *sums);
    for (size_t writer = 0; writer < WRITERS && lives->files[writer]; writer++) {
        FOR_EACH (frame, lives->files[writer]->image->frames) {
            if (!frame->count && !frame->blocked_us)
                continue;
            const struct thread_life *life = lives_owner(lives, writer, frame);
            struct states time = lives_time_of(lives, writer, frame);
            uint32_t node = frame->node_id ? image_find_node(own, frame->node_id) : NONE;
            if (node == NONE || waits[node].life != life) {
                sums[life - lives->threads.items].elsewhere_ns += (double)time.ns[IN_READY];
            } else {
                waits[node].ready_ns -= (double)(time.total_ns - time.ns[IN_READY]);
                waits[node].sampled_ns += (double)time.total_ns;
            }
        }
    }
    for (struct timed_wait *wait = waits; wait < waits + own->nodes.count; wait++)
        if (wait->life)
            sums[wait->life - lives->threads.items].in_waits_ns += wait->ready_ns =
                MAX(wait->ready_ns, 0);
    for (struct timed_wait *wait = waits; wait < waits + own->nodes.count; wait++)
        if (wait->life && wait->ready_ns > 0)
            wait->ready_ns *=
                MIN(wait->life->ready_ns / sums[wait->life - lives->threads.items].in_waits_ns, 1);
    FOR_EACH (life, lives->threads) {
        const struct sums *sum = &sums[life - lives->threads.items];
        double rest_ns = MAX(life->ready_ns - sum->in_waits_ns, 0);
        double unseen_ns = (double)life->unseen.ns[IN_READY];
        life->ready_scale = sum->elsewhere_ns > 0 ? rest_ns / (sum->elsewhere_ns + unseen_ns) : 0;
        states_add_one(&life->unseen, IN_READY,
                       whole_number(rest_ns - life->ready_scale * sum->elsewhere_ns - unseen_ns));
    }
    arena_free(sums);
    return waits;
}

void yields_apply(const struct timed_wait *waits, const struct thread_life *life, uint32_t node,
                  struct states *time) {
    if (!waits || !time->total_ns)
        return;
    double ready_ns = node != NONE && waits[node].life == life
                          ? waits[node].ready_ns * (double)time->total_ns / waits[node].sampled_ns
                          : life->ready_scale * (double)time->ns[IN_READY];
    states_add_one(time, IN_READY, whole_number(ready_ns) - time->ns[IN_READY]);
}

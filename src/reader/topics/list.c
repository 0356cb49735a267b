#include "reader/topics/list.h"

#define TOPICS(X)                                                                                  \
    X(regions_topic)                                                                               \
    X(sites_topic)                                                                                 \
    X(causes_topic)                                                                                \
    X(ranks_topic)                                                                                 \
    X(tasks_topic)                                                                                 \
    X(gpu_topic)                                                                                   \
    X(samples_topic)                                                                               \
    X(heap_topic)                                                                                  \
    X(account_topic)                                                                               \
    X(history_topic)                                                                               \
    X(files_topic)                                                                                 \
    X(placement_topic)                                                                             \
    X(now_topic)                                                                                   \
    X(description_topic)                                                                           \
    X(run_topic)

#define DECLARE(name) extern const struct topic name;
#define LIST(name) &(name),

TOPICS(DECLARE)

const struct topic *const all_topics[] = {TOPICS(LIST) NULL};

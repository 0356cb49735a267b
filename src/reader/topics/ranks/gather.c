/* Reads each rank's MPI records, and works out how well the ranks are balanced. */
#include "reader/report/findings.h"
#include "reader/table/units.h"
#include "reader/table/view.h"
#include "reader/topics/ranks/ranks.h"
#include "store/messages.h"
#include "store/optional.h"

#include <math.h>
#include <string.h>

void ranks_begin(struct ranks *ranks) {
    map_free(&ranks->open_pairs);
    ranks->open = (struct rank){.host = "", .peak_resident = ABSENT, .world_rank = ABSENT};
}

/* Threads wait side by side, so adding theirs up could give more than the runtime. */
static int64_t longest_wait_ns(struct loaded *loaded, int64_t *estimated) {
    const struct image_node *nodes = loaded->image->nodes.items;
    int64_t longest = 0;
    FOR_EACH (thread, loaded->image->threads) {
        int64_t sum = 0;
        for (uint32_t at = thread->last_node; !thread->stale && at != NONE; at = nodes[at].previous)
            if (loaded_call_kind(loaded, &nodes[at]) == CALL_MPI &&
                loaded_call_kind(loaded, &nodes[nodes[at].parent]) == CALL_PLAIN) {
                sum = capped_sum(sum, loaded_total_ns(loaded, &nodes[at]));
                *estimated |= node_is_estimated(&nodes[at]);
            }
        longest = MAX(longest, sum);
    }
    return longest;
}

/* A process that reports on itself does not know where its world's ranks are put. They only need to
 * differ from those of other worlds. */
static int64_t first_rank_of(const struct loaded *loaded) {
    uint64_t world = loaded->image->header.world;
    return loaded->source->store && world ? (uint32_t)(world >> 34) | 1U << 30
                                          : loaded->source->first_rank;
}

static void add_runtime(struct rank *rank, struct loaded *loaded,
                        const struct mpi_rank_record *life) {
    const struct process_header *header = &loaded->image->header;
    uint64_t began = MAX(life->began, header->began_ticks);
    uint64_t ended = life->ended ? life->ended : loaded->end_ticks;
    if (header->stopped_ticks)
        ended = MIN(ended, header->stopped_ticks);
    int64_t runtime_ns = ended > began ? loaded_ns(loaded, (double)(ended - began)) : 0;
    int64_t mpi_ns = longest_wait_ns(loaded, &rank->mpi_estimated);
    rank->world_rank = first_rank_of(loaded) + MAX(life->rank, 0);
    rank->runtime_ns = capped_sum(rank->runtime_ns, runtime_ns);
    rank->mpi_ns = capped_sum(rank->mpi_ns, MIN(mpi_ns, runtime_ns));
}

static void add_traffic(int64_t *count, int64_t *bytes, struct mpi_traffic more) {
    *count = capped_sum(*count, capped_count(more.count));
    *bytes = capped_sum(*bytes, capped_count(more.bytes));
}

static void add_peer(struct ranks *ranks, const struct mpi_peer_record *peer, int64_t first_rank) {
    struct rank *rank = &ranks->open;
    struct table *traffic = ranks->traffic;
    struct pair *all = table_record(traffic, 0);
    add_traffic(&rank->send_count, &rank->send_bytes, peer->sent);
    add_traffic(&rank->recv_count, &rank->recv_bytes, peer->received);
    add_traffic(&all->count, &all->bytes, peer->sent);
    if (!peer->sent.count || peer->peer < 0 || rank->world_rank == ABSENT)
        return;
    uint32_t row = map_get(&ranks->open_pairs, (uint32_t)peer->peer);
    if (row == NONE) {
        all->from++;
        row = table_add(traffic, 0, NONE,
                        &(struct pair){.from = rank->world_rank, first_rank + peer->peer});
        map_put(traffic->schema->arena, &ranks->open_pairs, (uint32_t)peer->peer, row);
    }
    struct pair *pair = table_record(traffic, row);
    add_traffic(&pair->count, &pair->bytes, peer->sent);
}

void ranks_add_process(struct report *report, void *state, struct loaded *loaded) {
    struct ranks *ranks = state;
    struct rank *rank = &ranks->open;
    const struct image *image = loaded->image;
    if (image->header.peak_resident)
        rank->peak_resident = MAX(rank->peak_resident, capped_count(image->header.peak_resident));
    struct team team = team_of(report->arena, loaded);
    rank->team = team.useful_ns > rank->team.useful_ns ? team : rank->team;
    if (rank->world_rank == ABSENT) {
        char host[sizeof image->header.host] = "";
        memcpy(host, image->header.host, sizeof host - 1);
        uint32_t name = texts_add(report->arena, &report->profile->names, host);
        rank->host = report->profile->names.items[name];
    }
    FOR_EACH (optional, image->optionals) {
        if (optional->type != RECORD_MPI_RANK)
            continue;
        struct mpi_rank_record life;
        optional_copy(image, optional, &life, sizeof life);
        add_runtime(rank, loaded, &life);
        break;
    }
    FOR_EACH (optional, image->optionals) {
        if (optional->type != RECORD_MPI_PEER)
            continue;
        struct mpi_peer_record peer;
        optional_copy(image, optional, &peer, sizeof peer);
        if (peer.generation == image->header.generation)
            add_peer(ranks, &peer, first_rank_of(loaded));
    }
}

void ranks_end_rank(struct report *report, void *state, uint32_t number) {
    struct ranks *ranks = state;
    struct rank *rank = &ranks->open;
    rank->rank = number;
    rank->region_ns = regions_of(report)->timed.rank_ns;
    rank->region_estimated = regions_of(report)->timed.rank_estimated;
    rank->useful_ns = rank->runtime_ns - rank->mpi_ns;
    if (rank->world_rank == ABSENT)
        rank->runtime_ns = rank->mpi_ns = rank->useful_ns = rank->mpi_estimated = rank->send_count =
            rank->send_bytes = rank->recv_count = rank->recv_bytes = ABSENT;
    table_add(ranks->list, 0, NONE, rank);
    if (ranks->traffic->rows.count > 2 * ranks->traffic->schema->most)
        table_trim(ranks->traffic);
    ranks_begin(ranks);
}

static struct balance balance_of(const struct table *list) {
    struct balance balance = {.useful_max_ns = ABSENT};
    double useful_ns = 0;
    double mpi_ns = 0;
    FOR_RECORDS (const struct rank, rank, list) {
        if (rank->world_rank == ABSENT)
            continue;
        balance.ranks++;
        balance.estimated |= rank->mpi_estimated;
        if (rank->useful_ns > balance.useful_max_ns) {
            balance.useful_max_ns = rank->useful_ns;
            balance.busiest = rank->rank;
        }
        balance.runtime_ns = MAX(balance.runtime_ns, rank->runtime_ns);
        useful_ns += (double)rank->useful_ns;
        mpi_ns += (double)rank->mpi_ns;
    }
    double most_ns = (double)balance.useful_max_ns;
    balance.useful_avg_ns = useful_ns / (double)MAX(balance.ranks, 1);
    balance.load_balance = percent_of(balance.useful_avg_ns, most_ns);
    balance.comm_efficiency = percent_of(most_ns, (double)balance.runtime_ns);
    balance.parallel_efficiency = percent_of(balance.useful_avg_ns, (double)balance.runtime_ns);
    balance.mpi_share = percent_of(mpi_ns, useful_ns + mpi_ns);
    double near_ns = most_ns - (most_ns - balance.useful_avg_ns) / 10;
    FOR_RECORDS (const struct rank, rank, list)
        balance.rivals += rank->rank != balance.busiest && (double)rank->useful_ns > near_ns;
    return balance;
}

/* The part of all threads' time that was useful is the product of MPI's and OpenMP's. */
static void add_threads(struct balance *balance, const struct table *list) {
    double threads = 0;
    double outside_ns = 0; /* Of MPI, for each thread. */
    double idle_ns = 0;    /* While the first thread was outside constructs. */
    double useful_ns = 0;
    int64_t runtime_ns = balance->runtime_ns;
    bool has_teams = false;
    FOR_RECORDS (const struct rank, rank, list) {
        const struct team *team = &rank->team;
        if (balance->ranks ? rank->world_rank == ABSENT : !team->threads)
            continue;
        double count = (double)MAX(team->threads, 1);
        double own_ns = (double)(balance->ranks ? rank->useful_ns : team->runtime_ns);
        double serial_ns = MAX(own_ns - (double)team->parallel_ns, 0);
        has_teams |= team->threads > 1;
        threads += count;
        runtime_ns = MAX(runtime_ns, balance->ranks ? 0 : team->runtime_ns);
        outside_ns += count * own_ns;
        idle_ns += (count - 1) * serial_ns;
        useful_ns += serial_ns + MIN((double)team->useful_ns, count * (own_ns - serial_ns));
    }
    balance->threads = has_teams ? whole_number(threads) : ABSENT;
    balance->mpi_efficiency =
        has_teams && balance->ranks ? percent_of(outside_ns, threads * (double)runtime_ns) : NAN;
    balance->openmp_efficiency = has_teams ? percent_of(useful_ns, outside_ns) : NAN;
    balance->serial_efficiency = has_teams ? percent_of(outside_ns - idle_ns, outside_ns) : NAN;
    balance->construct_efficiency = has_teams ? percent_of(useful_ns, outside_ns - idle_ns) : NAN;
    if (has_teams) {
        balance->runtime_ns = runtime_ns;
        balance->parallel_efficiency = percent_of(useful_ns, threads * (double)runtime_ns);
    }
    if (!balance->ranks) {
        balance->busiest = balance->rivals = ABSENT;
        balance->useful_avg_ns = NAN;
    }
}

/* Gives a pair the numbers of a group, and drops it if an end lies outside that. */
static bool renumber(void *record, void *numbers) {
    struct pair *pair = record;
    pair->from = map_get(numbers, (uint64_t)pair->from);
    pair->to = map_get(numbers, (uint64_t)pair->to);
    return pair->from != NONE && pair->to != NONE;
}

void ranks_finish(struct report *report, void *state) {
    struct ranks *ranks = state;
    struct balance *balance = table_record(ranks->balance, 0);
    *balance = balance_of(ranks->list);
    add_threads(balance, ranks->list);
    double runtime_ns = (double)balance->runtime_ns;
    double most_ns = (double)balance->useful_max_ns;
    /* Ranks that are slow by turns have even totals, and all of them wait. */
    if (balance->ranks && (most_ns - balance->useful_avg_ns >= LEAST_SHARE * runtime_ns ||
                           runtime_ns - most_ns >= LEAST_WAITING * runtime_ns))
        report->uneven_run_ns = balance->runtime_ns;
    ranks->traffic->present = balance->ranks;
    ranks->balance->present = balance->ranks || balance->threads != ABSENT;
    struct column *busy = schema_column(ranks->list->schema, "busy_ns");
    busy->title = balance->ranks && busy->title ? "outside MPI" : busy->title;
    ranks->list->estimates = balance->estimated;
    if (report->query.collective) {
        struct map numbers = {0};
        FOR_RECORDS (const struct rank, rank, ranks->list)
            map_put(report->arena, &numbers, (uint64_t)rank->world_rank, (uint32_t)rank->rank);
        table_filter(ranks->traffic, renumber, &numbers);
    }
    if (ranks->list->rows.count <= 2 && !balance->ranks)
        ranks->list->rows.count = 1;
}

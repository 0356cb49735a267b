/* What the JSON report says of ranks. */
#include "profile/balance.h"
#include "render/columns.h"
#include "render/output.h"
#include "render/sections.h"
#include "render/view.h"

#include <inttypes.h>
#include <math.h>

static void put_member(FILE *stream, const char *before, const char *key, double value) {
    fprintf(stream, "%s\"%s\": %s", before, key, isnan(value) ? "null" : "");
    if (!isnan(value))
        put_number(stream, value);
}

void render_json_across(struct report *report, FILE *stream, const struct table *table,
                        const struct row *row) {
    if (!report->across.count || table->ranks == 1)
        return;
    FOR_EACH (column, report->across)
        put_member(stream, column == report->across.items ? ", \"across_ranks\": {" : ", ",
                   column->title,
                   column_plain_value(
                       column, table_value(table, row, report->metrics, &column->expression)));
    fputc('}', stream);
}

static void put_rank(FILE *stream, const struct rank *rank) {
    fprintf(stream, "{\"rank\": %u, \"host\": ", rank->rank);
    put_json(stream, rank->host);
    fprintf(stream, ", \"time_in_regions_ns\": %" PRId64, rank->region_ns);
    put_member(stream, ", ", "peak_resident_bytes",
               rank->peak_resident ? (double)rank->peak_resident : NAN);
    if (rank->world_rank != NONE)
        fprintf(stream,
                ", \"runtime_ns\": %" PRId64 ", \"mpi_ns\": %" PRId64 ", \"useful_ns\": %" PRId64
                ", \"send_count\": %" PRIu64 ", \"send_bytes\": %" PRIu64
                ", \"recv_count\": %" PRIu64 ", \"recv_bytes\": %" PRIu64,
                rank->runtime_ns, rank->mpi_ns, rank_useful_ns(rank), rank->sent.count,
                rank->sent.bytes, rank->received.count, rank->received.bytes);
    fputc('}', stream);
}

static void put_balance(FILE *stream, const struct balance *balance) {
    fprintf(stream,
            ",\n  \"balance\": {\"ranks\": %u, \"busiest_rank\": %u, \"nearly_as_busy\": %u, "
            "\"runtime_ns\": %" PRId64 ", \"useful_max_ns\": %" PRId64
            ", \"useful_avg_ns\": %" PRId64,
            balance->timed, balance->busiest->rank, balance->rivals, balance->runtime_ns,
            rank_useful_ns(balance->busiest), whole_number(balance->useful_avg_ns));
    put_member(stream, ", ", "load_balance", balance->load_balance);
    put_member(stream, ", ", "comm_efficiency", balance->comm_efficiency);
    put_member(stream, ", ", "parallel_efficiency", balance->parallel_efficiency);
    put_member(stream, ", ", "mpi_share", balance->mpi_share);
    fputc('}', stream);
}

static void put_excess(struct report *report, FILE *stream, const struct balance *balance) {
    const char **path = job_alloc(report->job, balance->excess->depth, sizeof *path);
    view_path(report, report->tables.items[0], balance->excess, path);
    fprintf(stream, ",\n  \"largest_excess\": {\"rank\": %u, \"path\": ", balance->excess_rank);
    put_json_strings(stream, path, balance->excess->depth);
    fprintf(stream, ", \"self_ns\": %" PRId64 ", \"self_avg_ns\": %" PRId64 "}",
            whole_number(balance->excess_max_ns), whole_number(balance->excess_avg_ns));
}

static void put_traffic(FILE *stream, const struct ranks *ranks, struct mpi_traffic sent) {
    fprintf(stream,
            ",\n  \"traffic\": {\"count\": %" PRIu64 ", \"bytes\": %" PRIu64
            ", \"pairs_left_out\": %" PRIu64 ", \"pairs\": [",
            sent.count, sent.bytes, ranks->all_pairs - ranks->pairs.count);
    FOR_EACH (pair, ranks->pairs)
        fprintf(stream,
                "%s\n    {\"from\": %u, \"to\": %u, \"count\": %" PRIu64 ", \"bytes\": %" PRIu64
                "}",
                pair > ranks->pairs.items ? "," : "", pair->from, pair->to, pair->sent.count,
                pair->sent.bytes);
    fputs("]}", stream);
}

void render_json_ranks(struct report *report, FILE *stream) {
    const struct table *table = report->tables.items[0];
    const struct ranks *ranks = &table->by_rank;
    struct balance balance = balance_of(table, report->metrics);
    if (ranks->list.count < 2 && !balance.timed)
        return;
    fputs(",\n  \"by_rank\": [", stream);
    FOR_EACH (rank, ranks->list) {
        fputs(rank > ranks->list.items ? ",\n    " : "\n    ", stream);
        put_rank(stream, rank);
    }
    fputc(']', stream);
    if (balance.excess)
        put_excess(report, stream, &balance);
    if (balance.timed) {
        put_balance(stream, &balance);
        put_traffic(stream, ranks, balance.sent);
    }
}

/* One report over a group of processes, carried by the program's own messages.
 *
 * <takt/mpi.h> does this for an MPI communicator. These calls are for other transports and other
 * languages. They are collective: one thread of every process in the group makes the same call,
 * with the same options and the same metrics defined. Rows are matched by path, so the processes'
 * regions may differ. A failure in one process, lack of memory included, makes the call fail in
 * all of them, with the same code and the same takt_error(). They are not for signal handlers. */
#ifndef TAKT_GROUP_H
#define TAKT_GROUP_H

#include <takt/report.h>

/** The longest message that takt gives to a group's callbacks, in bytes. */
#define TAKT_GROUP_MESSAGE_SIZE 16384

TAKT_OPEN_

/** A group, and how its processes reach each other. Set `size` to the struct's size.
 *
 * The callbacks run on the calling thread, after takt has taken the process's figures. They may
 * block, and return 0 on success. Messages between two processes must arrive in order. A receive
 * asks for exactly the length that was sent. With two or more ranks, every process calls one. */
typedef struct takt_group {
    size_t size;
    int rank;  /**< This process, from 0. Rank 0 gets the report. */
    int ranks; /**< The number of processes. */
    int (*send)(const void *bytes, size_t length, int to, void *data);
    int (*receive)(void *bytes, size_t length, int from, void *data);
    void *data;
} takt_group;

/** Rank 0 writes the group's report to `stream`, which the others ignore. `options` may be NULL,
 * and cannot have `per_thread`. Returns 0 or -errno. */
TAKT_API_ int takt_group_print(const takt_group *group, FILE *stream,
                               const takt_report_options *options) TAKT_OFF_(0);

/** The same, over the file at rank 0's `path`. */
TAKT_API_ int takt_group_write(const takt_group *group, const char *path,
                               const takt_report_options *options) TAKT_OFF_(0);

/** The same, as a string that the caller releases with free(). `*string` becomes NULL on the
 * other ranks and on failure. Under TAKT_DISABLE it is left as it was. */
TAKT_API_ int takt_group_string(const takt_group *group, char **string,
                                const takt_report_options *options) TAKT_OFF_(0);

/** takt_metric_value over the group, so that "t_max" is the slowest rank's time. Every rank gets
 * the value. Returns 0, -ENOENT if no rank has such a region, or another -errno. */
TAKT_API_ int takt_group_metric_value(const takt_group *group, const char *region,
                                      const char *expression, double *value) TAKT_OFF_(-ENOENT);

/* For a binding that finds no group to call: sets takt_error() and returns -EINVAL. */
TAKT_API_ int takt_group_refuse_(const char *reason) TAKT_OFF_(0);

TAKT_CLOSE_

#endif

/* A group of forked processes that talk over sockets, with no MPI.
 *
 * The arguments are a scenario, the number of ranks, and the scenario's own. Rank N first plays the
 * file scriptN. */
#include "report_player.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <takt/group.h>

enum {
    MOST_RANKS = 20
};

static int sockets[MOST_RANKS][MOST_RANKS];
static takt_group group = {.size = sizeof group};
static long received;

static int send_to(const void *bytes, size_t length, int to, void *data) {
    CHECK(data == sockets && length <= TAKT_GROUP_MESSAGE_SIZE);
    return write(sockets[group.rank][to], bytes, length) != (ssize_t)length;
}

static int receive_from(void *bytes, size_t length, int from, void *data) {
    CHECK(data == sockets);
    CHECK(recv(sockets[group.rank][from], bytes, length, MSG_TRUNC) == (ssize_t)length);
    received += (long)length;
    return 0;
}

/* Returns in each rank. The first process waits for them, and exits. */
static void start(void) {
    group = (takt_group){sizeof group, 0, (int)number_argument(0), send_to, receive_from, sockets};
    CHECK(group.ranks <= MOST_RANKS && setvbuf(stdout, NULL, _IOLBF, 0) == 0);
    for (int i = 0; i < group.ranks; i++) {
        for (int j = 0; j < i; j++) {
            int ends[2];
            CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
            sockets[i][j] = ends[0];
            sockets[j][i] = ends[1];
        }
    }
    for (; group.rank < group.ranks; group.rank++) {
        if (fork())
            continue;
        char path[32];
        snprintf(path, sizeof path, "script%d", group.rank);
        if (access(path, R_OK) == 0) { /* With no script, a rank never records. */
            takt_enable(true);
            play_file(path);
        }
        return;
    }
    for (int status; wait(&status) > 0;)
        if (status)
            kill(0, SIGKILL);
    exit(0);
}

static void say(int result) {
    printf("%d %s\n", -result, result ? takt_error() : "");
}

/* The arguments are a format's number, and then words such as "flat" or "columns=t". */
static takt_report_options options_given(void) {
    takt_report_options options = {.size = sizeof options, .format = number_argument(1)};
    for (char **word = arguments + 2; *word; word++) {
        if (strcmp(*word, "flat") == 0)
            options.view = TAKT_VIEW_FLAT;
        else if (strcmp(*word, "here") == 0)
            options.here = true;
        else
            options.columns = strchr(*word, '=') + 1;
    }
    return options;
}

static void print(void) {
    start();
    takt_report_options options = options_given();
    errno = EDOM;
    CHECK(takt_group_print(&group, group.rank ? NULL : stdout, &options) == 0 && errno == EDOM);
    if (group.rank == 0)
        fprintf(stderr, "%ld\n", received);
}

static double twice(double x, void *data) {
    (void)data;
    return 2 * x;
}

static void value(void) {
    start();
    double result;
    CHECK(takt_metric_unary("twice", twice, NULL) == 0);
    int error = takt_group_metric_value(&group, arguments[1], arguments[2], &result);
    error ? say(error) : (void)printf("%.17g\n", result);
}

/* One rank gets something wrong, and then the next report works. */
static void mistake(void) {
    start();
    const char *kind = group.rank == number_argument(1) ? arguments[2] : "";
    takt_report_options options = {.size = strcmp(kind, "size") ? sizeof options : 0};
    options.view = strcmp(kind, "view") ? TAKT_VIEW_TREE : TAKT_VIEW_FLAT;
    options.per_thread = strcmp(kind, "threads") == 0;
    options.columns = strcmp(kind, "name") == 0     ? "calsl"
                      : strcmp(kind, "metric") == 0 ? "max(calls)"
                                                    : "calls";
    double unused;
    if (strcmp(kind, "call") == 0)
        say(takt_group_metric_value(&group, "work", "t", &unused));
    else if (strcmp(kind, "string") == 0)
        say(takt_group_string(&group, NULL, &options));
    else
        say(takt_group_write(&group, strcmp(kind, "path") ? "failed" : "no/such", &options));
    char *text;
    CHECK(takt_group_string(&group, &text, NULL) == 0 && !text == (group.rank > 0));
    CHECK(!text || strstr(text, "work"));
    free(text);
}

static void bad_groups(void) {
    const takt_group groups[] = {{.size = 8, .ranks = 1},
                                 {.size = sizeof group},
                                 {.size = sizeof group, .rank = -1, .ranks = 1},
                                 {.size = sizeof group, .ranks = 2}};
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++)
        CHECK(takt_group_print(&groups[i], stdout, NULL) == -EINVAL && *takt_error());
    CHECK(takt_group_print(NULL, stdout, NULL) == -EINVAL);
}

static int cut(void *bytes, size_t length, int from, void *data) {
    (void)bytes, (void)length, (void)from, (void)data;
    return 1;
}

static void broken_link(void) {
    start();
    CHECK(group.ranks == 1);
    group.ranks = 2;
    group.receive = cut;
    sockets[0][1] = -1;
    say(takt_group_print(&group, stdout, NULL));
}

static long allocations_left = -1;

#ifndef SANITIZED
void *__libc_malloc(size_t size);
void *__libc_realloc(void *old, size_t size);

static bool is_refused(void) {
    allocations_left -= allocations_left > 0;
    errno = allocations_left ? errno : ENOMEM;
    return allocations_left == 0;
}

void *malloc(size_t size) {
    return is_refused() ? NULL : __libc_malloc(size);
}

void *realloc(void *old, size_t size) {
    return is_refused() ? NULL : __libc_realloc(old, size);
}
#endif

/* One rank has no memory from its Nth allocation on, for ever larger N until the report works. */
static void starve(void) {
    start();
    takt_report_options options = {.size = sizeof options, .columns = "t_max"};
    CHECK(takt_group_write(&group, "/dev/null", &options) == 0);
    long failures = 0;
    for (long n = 1;; n += 1 + n / 40, failures++) {
        allocations_left = group.rank == number_argument(1) ? n : -1;
        int result = takt_group_write(&group, "report", &options);
        allocations_left = -1;
        if (!result)
            break;
        CHECK(result == -ENOMEM && strstr(takt_error(), "memory"));
    }
    printf("%ld\n", failures);
}

SCENARIOS(SCENARIO(print), SCENARIO(value), SCENARIO(mistake), SCENARIO(bad_groups),
          SCENARIO(broken_link), SCENARIO(starve))

/* Plays a CUDA program's steps, each run of them after the word "task" inside a task of its own.
 * For each task it prints the length of its GPU timeline, or -1, and its status's code.
 *
 *     cuda_tasks PLAYER STEP...
 */
#include "scenario.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <takt/takt.h>
#include <unistd.h>

static takt_task *start_task(int32_t number) {
    static const uint32_t ids[] = {TAKT_MEASURE_GPU_TIMELINE, TAKT_MEASURE_STATUS,
                                   TAKT_MEASURE_TIMELINE};
    takt_task *task = takt_task_create("task");
    takt_requests *set = takt_requests_create();
    takt_request request = {sizeof request, 1, number, .ids = ids, .id_count = 3};
    CHECK(takt_requests_add(set, &request) == 0 && takt_task_request(task, set) == 0);
    takt_requests_destroy(set);
    CHECK(takt_task_ready(task) == 0 && takt_task_start(task) == 0);
    return task;
}

static void print_response(void) {
    takt_response *response;
    while (!(response = takt_inbox_take(1)))
        usleep(1000);
    takt_gpu_timeline_value timeline;
    takt_status_value status;
    takt_timeline_value life;
    CHECK(takt_response_get(response, TAKT_MEASURE_TIMELINE, &life, sizeof life));
    CHECK(takt_response_get(response, TAKT_MEASURE_GPU_TIMELINE, &timeline, sizeof timeline));
    CHECK(takt_response_get(response, TAKT_MEASURE_STATUS, &status, sizeof status));
    bool ran = timeline.start_ns != TAKT_TIME_UNSET;
    const int64_t slack_ns = 1000000000; /* The wrong clock would be years out. */
    CHECK(!ran || (timeline.start_ns > life.start_ns - slack_ns &&
                   timeline.end_ns < life.complete_ns + slack_ns));
    printf("%d %" PRId64 " %" PRId64 "\n", takt_response_origin(response),
           ran ? timeline.end_ns - timeline.start_ns : -1, status.code);
    takt_response_destroy(response);
}

int main(int argc, char **argv) {
    void *player = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    CHECK(player && takt_inbox_open(1, NULL, NULL) == 0);
    void (*play)(char **, void *) = (void (*)(char **, void *))dlsym(player, "play");
    int32_t tasks = 0;
    for (int first = 2, end = first; first < argc; first = ++end) {
        while (end < argc && strcmp(argv[end], "task") != 0)
            end++;
        argv[end] = NULL;
        takt_task *task = first > 2 ? start_task(tasks++) : NULL;
        play(argv + first, NULL);
        CHECK(!task || (takt_task_end(task) == 0 && takt_task_complete(task) == 0));
    }
    play((char *[]){"sync", NULL}, NULL);
    while (tasks--)
        print_response();
    return 0;
}

/* Live statistics and listeners, with a scenario for each line of the requirements. */
#include "report_clock.h"
#include "task_checks.h"

static char heard[1 << 14];

/* Notes its scope's letter, in capitals if the listener has data. */
static void note(takt_listener *listener, const takt_snapshot *snapshot,
                 const takt_target *context) {
    (void)snapshot;
    const char *letters = takt_listener_data(listener) ? "GWK" : "gwk";
    heard[strlen(heard)] = letters[!context ? 0 : context->kind ? 2 : 1];
}

static bool has_heard(const char *letters) {
    bool same = strcmp(heard, letters) == 0;
    memset(heard, 0, sizeof heard);
    return same;
}

static takt_listener *attached(int scope, const takt_target *target,
                               takt_listener_callback callback) {
    takt_listener *listener = listener_of(scope, callback, NULL, NULL);
    OK(takt_listener_attach(listener, target));
    return listener;
}

static void hear_everything(void) {
    attached(TAKT_PER_KIND, KIND("a"), note);
    attached(TAKT_PER_WORKER, WORKER(TAKT_ALL_WORKERS), note);
    attached(TAKT_PER_PROCESS, NULL, note);
}

static double time_of(int scope, const takt_target *target) {
    double ns;
    OK(takt_stat_read(takt_stat_find(scope, "cumul_execution_time"), target, TAKT_TYPE_DOUBLE,
                      &ns));
    return ns;
}

static void s2_1_lookup(void) {
    int id = takt_stat_find(TAKT_PER_WORKER, "total_executed");
    CHECK(takt_stat_scope(id) == TAKT_PER_WORKER && takt_stat_type(id) == TAKT_TYPE_INT64);
    CHECK(strcmp(takt_stat_name(id), "total_executed") == 0 &&
          strstr(takt_stat_help(id), "bodies"));
    CHECK(id != takt_stat_find(TAKT_PER_KIND, "total_executed"));
    CHECK(takt_stat_find(TAKT_PER_PROCESS, "total_executed") == -1);
    CHECK(takt_stat_find(TAKT_PER_KIND, "nothing") == -1 && takt_stat_find(3, "peak_ready") == -1);
    CHECK(takt_stat_find(TAKT_PER_KIND, NULL) == -1 && strstr(takt_error(), "no statistic"));
}

static void s2_2_listing(void) {
    for (int scope = 0; scope < 3; scope++) {
        CHECK(takt_scope_find(takt_scope_name(scope)) == scope);
        for (int i = 0; i < takt_stat_count(scope); i++) {
            int id = takt_stat_nth(scope, i);
            CHECK(takt_stat_find(scope, takt_stat_name(id)) == id && *takt_stat_help(id));
            printf("%s %s %s\n", takt_scope_name(scope), takt_stat_name(id),
                   takt_type_name(takt_stat_type(id)));
        }
        CHECK(takt_stat_nth(scope, takt_stat_count(scope)) == -1 && takt_stat_nth(scope, -1) == -1);
    }
    for (int type = TAKT_TYPE_INT32; type <= TAKT_TYPE_DOUBLE; type++)
        CHECK(takt_type_find(takt_type_name(type)) == type);
    CHECK(!takt_scope_name(3) && !takt_scope_name(-1) && !takt_type_name(4) && !takt_stat_count(9));
    CHECK(takt_scope_find("x") == -1 && takt_type_find(NULL) == -1 && !takt_stat_name(77));
}

static void s2_4_submissions(void) {
    hear_everything();
    finish(started(takt_task_create_of(takt_kind_get("a"), TAKT_TASK_INTERNAL)));
    CHECK(GLOBAL_VALUE("total_submitted") == 0 && has_heard("wk"));
    run_task("a");
    CHECK(GLOBAL_VALUE("total_submitted") == 1);
    CHECK(read_value(TAKT_PER_KIND, "total_submitted", KIND("a")) == 1);
}

static void s2_5_peak_submitted(void) {
    for (int i = 0; i < 5; i++)
        OK(takt_task_ready(takt_task_create("a")));
    CHECK(GLOBAL_VALUE("peak_submitted") == 1);
    takt_task_create("a");
    takt_task_create("b");
    CHECK(GLOBAL_VALUE("peak_submitted") == 2);
}

static void s2_6_peak_ready(void) {
    takt_task *tasks[3];
    for (int i = 0; i < 3; i++)
        OK(takt_task_ready(tasks[i] = takt_task_create("a")));
    for (int i = 0; i < 3; i++)
        OK(takt_task_start(tasks[i]));
    started(takt_task_create("a"));
    takt_reset();
    run_task("a");
    CHECK(GLOBAL_VALUE("peak_ready") == 3 && GLOBAL_VALUE("total_submitted") == 5);
}

static void s2_7_execution(void) {
    hear_everything();
    takt_task *task = takt_task_create("a");
    OK(takt_task_ready(task));
    pass(1000);
    OK(takt_task_start(task));
    pass(30);
    CHECK(read_value(TAKT_PER_WORKER, "total_executed", WORKER(0)) == 0);
    OK(takt_task_end(task));
    pass(1000);
    CHECK(read_value(TAKT_PER_WORKER, "total_executed", WORKER(0)) == 1);
    CHECK(time_of(TAKT_PER_WORKER, WORKER(0)) == 30 && time_of(TAKT_PER_KIND, KIND("a")) == 30);
}

static void has_only_peak_ready(takt_listener *listener, const takt_snapshot *snapshot,
                                const takt_target *context) {
    for (int i = 0; i < takt_stat_count(TAKT_PER_PROCESS); i++) {
        int id = takt_stat_nth(TAKT_PER_PROCESS, i);
        int expected = strcmp(takt_stat_name(id), "peak_ready") == 0 ? 0 : -ENODATA;
        CHECK(takt_snapshot_int64(snapshot, id, &(int64_t){0}) == expected);
    }
    note(listener, snapshot, context);
}

static void s2_8_sets(void) {
    takt_stat_set *set = takt_stat_set_create(TAKT_PER_PROCESS);
    OK(takt_stat_set_enable(set, takt_stat_find(TAKT_PER_PROCESS, "peak_ready")));
    OK(takt_stat_set_enable(set, takt_stat_find(TAKT_PER_PROCESS, "peak_submitted")));
    OK(takt_stat_set_disable(set, takt_stat_find(TAKT_PER_PROCESS, "peak_submitted")));
    OK(takt_listener_attach(takt_listener_create(set, has_only_peak_ready, NULL, NULL), NULL));
    takt_stat_set_destroy(set);
    run_task("a");
    CHECK(has_heard("g"));
}

static void *run_as(void *id) {
    OK(takt_worker_set((int)(intptr_t)id, NULL));
    run_task("c");
    return NULL;
}

static void s2_9_targets(void) {
    takt_listener *kinds = attached(TAKT_PER_KIND, KIND("a"), note);
    OK(takt_listener_attach(kinds, KIND("b")));
    OK(takt_listener_attach(listener_of(TAKT_PER_KIND, note, heard, NULL), KIND("b")));
    takt_task_create("a");
    takt_task_create("b");
    takt_task_create("c");
    CHECK(has_heard("kkK"));
    attached(TAKT_PER_WORKER, WORKER(4), note);
    OK(takt_listener_attach(listener_of(TAKT_PER_WORKER, note, heard, NULL),
                            WORKER(TAKT_ALL_WORKERS)));
    run_thread(run_as, (void *)3);
    run_thread(run_as, (void *)4);
    CHECK(has_heard("WwW"));
}

static int64_t flop_seen;

static void see_flop(takt_listener *listener, const takt_snapshot *snapshot,
                     const takt_target *context) {
    (void)listener;
    (void)context;
    flop_seen = value_in(snapshot, TAKT_PER_KIND, "flop");
}

static void *count_elsewhere(void *unused) {
    takt_task *task = started(takt_task_create("b"));
    takt_counter_add(takt_counter_get("flop"), 100);
    finish(task);
    return unused;
}

static void s2_9_user_counters(void) {
    CHECK(takt_stat_find(TAKT_PER_KIND, "flop") == -1);
    takt_counter *flop = takt_counter_get("flop");
    CHECK(takt_stat_find(TAKT_PER_KIND, "flop") >= 0 && takt_stat_count(TAKT_PER_WORKER) == 3);
    attached(TAKT_PER_KIND, KIND("a"), see_flop);
    takt_counter_add(flop, 1);
    takt_task *task = started(takt_task_create("a"));
    takt_counter_add(flop, 10);
    finish(task);
    run_thread(count_elsewhere, NULL);
    takt_reset();
    takt_counter_add(flop, 1000);
    CHECK(flop_seen == 10 && GLOBAL_VALUE("flop") == 1111);
    CHECK(read_value(TAKT_PER_WORKER, "flop", WORKER(1)) == 100);
}

static void check_context(takt_listener *listener, const takt_snapshot *snapshot,
                          const takt_target *context) {
    static int64_t ended;
    if (!context) {
        CHECK(value_in(snapshot, TAKT_PER_PROCESS, "total_submitted") == ended + 1);
    } else if (!context->kind) {
        CHECK(context->worker == 6 &&
              value_in(snapshot, TAKT_PER_WORKER, "total_executed") == ++ended);
    } else {
        double ns;
        OK(takt_snapshot_double(snapshot, takt_stat_find(TAKT_PER_KIND, "cumul_execution_time"),
                                &ns));
        CHECK(context->kind == takt_kind_get("a") && ns == 7.0 * (double)ended);
    }
    note(listener, snapshot, context);
}

static void s2_10_callback_arguments(void) {
    OK(takt_worker_set(6, NULL));
    attached(TAKT_PER_PROCESS, NULL, check_context);
    attached(TAKT_PER_WORKER, WORKER(6), check_context);
    attached(TAKT_PER_KIND, KIND("a"), check_context);
    for (int i = 0; i < 2; i++) {
        takt_task *task = started(takt_task_create("a"));
        pass(7);
        finish(task);
    }
    CHECK(has_heard("gkwkgkwk"));
}

static void s2_11_global_events(void) {
    attached(TAKT_PER_PROCESS, NULL, note);
    takt_task *task = takt_task_create("a");
    CHECK(has_heard("g"));
    finish(started(task));
    CHECK(has_heard(""));
    takt_stats_notify();
    CHECK(has_heard("g"));
}

static pthread_barrier_t both;

/* Returns only if the other worker is in its callback too. */
static void meet(takt_listener *listener, const takt_snapshot *snapshot,
                 const takt_target *context) {
    (void)snapshot;
    CHECK(takt_worker_id() == context->worker);
    pthread_barrier_wait(&both);
    ((int *)takt_listener_data(listener))[context->worker]++;
}

static void s2_12_workers_are_concurrent(void) {
    int calls[2] = {0};
    pthread_barrier_init(&both, NULL, 2);
    OK(takt_listener_attach(listener_of(TAKT_PER_WORKER, meet, calls, NULL),
                            WORKER(TAKT_ALL_WORKERS)));
    pthread_t other = start_thread(run_as, (void *)1);
    run_as(0);
    pthread_join(other, NULL);
    CHECK(calls[0] == 1 && calls[1] == 1);
}

static void s2_13_order(void) {
    hear_everything();
    takt_task *task = started(takt_task_create("a"));
    CHECK(has_heard("gk"));
    OK(takt_task_end(task));
    CHECK(has_heard("wk"));
}

static void s2_14_what_accumulates(void) {
    int id = takt_stat_find(TAKT_PER_KIND, "total_executed");
    takt_task *tasks[] = {takt_task_create("a"), takt_task_create("a")};
    finish(started(tasks[0]));
    finish(started(tasks[1]));
    CHECK(GLOBAL_VALUE("total_submitted") == 2);
    CHECK(read_value(TAKT_PER_WORKER, "total_executed", WORKER(0)) == 2);
    for (int i = 0; i < 2; i++) {
        CHECK(takt_stat_read(id, KIND("a"), TAKT_TYPE_INT64, &(int64_t){0}) == -ENODATA);
        takt_listener *listener = attached(TAKT_PER_KIND, KIND("a"), note);
        CHECK(read_value(TAKT_PER_KIND, "total_executed", KIND("a")) == 0);
        CHECK(read_value(TAKT_PER_KIND, "peak_submitted", KIND("a")) == 0);
        run_task("a");
        CHECK(read_value(TAKT_PER_KIND, "total_executed", KIND("a")) == 1);
        CHECK(read_value(TAKT_PER_KIND, "peak_submitted", KIND("a")) == 1);
        OK(takt_listener_detach(listener, KIND("a")));
    }
}

static void s2_15_pausing(void) {
    hear_everything();
    /* Each letter is a resumption, a pause, or a task that is counted or ignored. */
    int64_t counted = 0;
    for (const char *step = getenv("TAKT_TASK_STATS") ? "cpiprirc" : "ircpprircrrppcpi"; *step;
         step++) {
        if (*step == 'r')
            takt_stats_resume();
        else if (*step == 'p')
            takt_stats_pause();
        else
            run_task("a");
        counted += *step == 'c';
        CHECK(has_heard(*step == 'c' ? "gkwk" : "") && GLOBAL_VALUE("total_submitted") == counted);
        CHECK(read_value(TAKT_PER_KIND, "total_executed", KIND("a")) == counted);
        CHECK(read_value(TAKT_PER_WORKER, "total_executed", WORKER(TAKT_ALL_WORKERS)) == counted);
    }
}

static void count_release(void *count) {
    ++*(int *)count;
}

static void s2_16_teardown_and_unnamed_kinds(void) {
    int released = 0;
    takt_kind *kind = takt_kind_at((void *)0xabc0);
    CHECK(kind == takt_kind_at((void *)0xabc0) && strcmp(takt_kind_name(kind), "0xabc0") == 0);
    takt_listener *listener = listener_of(TAKT_PER_KIND, note, &released, count_release);
    OK(takt_listener_attach(listener, &(takt_target){.kind = kind}));
    OK(takt_listener_attach(listener, KIND("a")));
    finish(started(takt_task_create_of(kind, 0)));
    OK(takt_listener_detach(listener, &(takt_target){.kind = kind}));
    CHECK(has_heard("KK") && !released);
    takt_listener_destroy(listener);
    finish(started(takt_task_create_of(kind, 0)));
    run_task("a");
    CHECK(has_heard("") && released == 1);
}

static void s2_19_levels_across_a_pause(void) {
    attached(TAKT_PER_PROCESS, NULL, note);
    takt_task *before[] = {takt_task_create("a"), takt_task_create("a")};
    takt_stats_pause();
    finish(started(before[0]));
    finish(started(before[1]));
    takt_task *during[9];
    for (int i = 0; i < 9; i++)
        during[i] = takt_task_create("a");
    for (int i = 1; i < 9; i++)
        finish(started(during[i]));
    takt_stats_notify();
    takt_stats_resume();
    CHECK(has_heard("gg") && GLOBAL_VALUE("peak_submitted") == 2);
    takt_task_create("a");
    CHECK(GLOBAL_VALUE("peak_submitted") == 2);
    takt_task_create("a");
    CHECK(GLOBAL_VALUE("peak_submitted") == 3);
}

static void misread(takt_listener *listener, const takt_snapshot *snapshot,
                    const takt_target *context) {
    int id = takt_stat_find(TAKT_PER_PROCESS, "peak_ready");
    CHECK(takt_snapshot_int32(snapshot, id, &(int32_t){0}) == -EINVAL);
    CHECK(takt_snapshot_float(snapshot, id, &(float){0}) == -EINVAL);
    CHECK(takt_snapshot_double(snapshot, id, &(double){0}) == -EINVAL &&
          strstr(takt_error(), "type"));
    CHECK(takt_snapshot_int64(snapshot, takt_stat_find(TAKT_PER_KIND, "peak_ready"),
                              &(int64_t){0}) == -EINVAL);
    CHECK(takt_snapshot_int64(snapshot, -1, &(int64_t){0}) == -ENOENT);
    CHECK(takt_snapshot_int64(snapshot, id, NULL) == -EINVAL);
    note(listener, snapshot, context);
}

static void s2_20_errors(void) {
    takt_stat_set *set = takt_stat_set_create(TAKT_PER_WORKER);
    CHECK(takt_stat_set_enable(set, takt_stat_find(TAKT_PER_KIND, "total_executed")) == -EINVAL);
    CHECK(takt_stat_set_enable(set, 99) == -ENOENT && takt_stat_set_enable(NULL, 0) == -EINVAL);
    CHECK(!takt_stat_set_create(5) && !takt_listener_create(set, NULL, NULL, NULL));
    takt_listener *listener = attached(TAKT_PER_PROCESS, NULL, misread);
    CHECK(takt_listener_attach(listener, NULL) == -EEXIST);
    CHECK(takt_listener_attach(listener, KIND("a")) == -EINVAL);
    takt_listener *other = takt_listener_create(set, note, NULL, NULL);
    CHECK(takt_listener_attach(other, NULL) == -EINVAL &&
          takt_listener_attach(other, KIND("a")) == -EINVAL);
    CHECK(takt_listener_detach(other, WORKER(0)) == -ENOENT &&
          takt_listener_attach(NULL, NULL) == -EINVAL);
    OK(takt_task_ready(takt_task_create("a")));
    CHECK(has_heard("g") && GLOBAL_VALUE("peak_ready") == 1);
    int id = takt_stat_find(TAKT_PER_WORKER, "total_executed");
    CHECK(takt_stat_read(id, WORKER(0), TAKT_TYPE_INT64, &(int64_t){0}) == -ENOENT);
    CHECK(takt_stat_read(id, NULL, TAKT_TYPE_INT64, &(int64_t){0}) == -EINVAL);
    CHECK(takt_stat_read(id, WORKER(TAKT_ALL_WORKERS), TAKT_TYPE_FLOAT, &(float){0}) == -EINVAL);
}

static void submit_more(takt_listener *listener, const takt_snapshot *snapshot,
                        const takt_target *context) {
    (void)context;
    heard[strlen(heard)] = '(';
    if (value_in(snapshot, TAKT_PER_PROCESS, "total_submitted") < 3) {
        run_task("a");
    } else {
        takt_listener_destroy(listener);
        CHECK(*(int *)takt_listener_data(listener) == 0);
        run_task("a");
    }
    heard[strlen(heard)] = ')';
}

static void s2_20_a_callback_may_call_takt(void) {
    int released = 0;
    OK(takt_listener_attach(listener_of(TAKT_PER_PROCESS, submit_more, &released, count_release),
                            NULL));
    errno = EDOM;
    run_task("a");
    CHECK(has_heard("()()()") && released == 1 && GLOBAL_VALUE("total_submitted") == 4 &&
          errno == EDOM);
}

SCENARIOS(SCENARIO(s2_1_lookup), SCENARIO(s2_2_listing), SCENARIO(s2_4_submissions),
          SCENARIO(s2_5_peak_submitted), SCENARIO(s2_6_peak_ready), SCENARIO(s2_7_execution),
          SCENARIO(s2_8_sets), SCENARIO(s2_9_targets), SCENARIO(s2_9_user_counters),
          SCENARIO(s2_10_callback_arguments), SCENARIO(s2_11_global_events),
          SCENARIO(s2_12_workers_are_concurrent), SCENARIO(s2_13_order),
          SCENARIO(s2_14_what_accumulates), SCENARIO(s2_15_pausing),
          SCENARIO(s2_16_teardown_and_unnamed_kinds), SCENARIO(s2_19_levels_across_a_pause),
          SCENARIO(s2_20_errors), SCENARIO(s2_20_a_callback_may_call_takt))

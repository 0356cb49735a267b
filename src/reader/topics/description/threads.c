/* Counts the threads that a run's size is measured in. */
#include "reader/topics/account/account.h"
#include "reader/topics/description/description.h"
#include "reader/topics/ranks/ranks.h"

#define LEAST_WORK 0.1 /* Of the busiest thread's. */

static double work_of(const struct member *thread) {
    const int64_t *ns = thread->states.ns;
    return (double)thread->states.total_ns - (double)ns[IN_LOCK] - (double)ns[IN_OTHER];
}

/* A first thread that spends long in a join only starts the others. */
static bool is_worker(const struct member *thread, double most_ns) {
    return work_of(thread) >= LEAST_WORK * most_ns &&
           (thread->tid != thread->pid || work_of(thread) > 0.75 * (double)thread->life_ns);
}

int64_t count_threads(const struct report *report) {
    const struct profile *profile = report->profile;
    const struct ranks *ranks = report_state(report, &ranks_topic);
    const struct account *account = report_state(report, &account_topic);
    const struct balance *balance = table_record(ranks->balance, 0);
    double count = balance->threads != ABSENT ? (double)balance->threads : (double)profile->threads;
    if (balance->threads == ABSENT && table_has_rows(account->threads)) {
        double most_ns = 0;
        double lives_ns = 0;
        FOR_RECORDS (const struct member, thread, account->threads)
            most_ns = MAX(most_ns, work_of(thread));
        count = 0;
        FOR_RECORDS (const struct member, thread, account->threads) {
            count += is_worker(thread, most_ns) ? (double)thread->threads : 0;
            lives_ns += is_worker(thread, most_ns) ? (double)thread->life_ns : 0;
        }
        /* Threads that live for under a third of the run have come one after another. */
        double alive = lives_ns / (double)MAX(profile->wall_ns, 1);
        count = count > 3 * alive ? alive : count;
    }
    return MAX(whole_number(count / MAX(profile->ranks, 1)), 1);
}

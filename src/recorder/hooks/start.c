#include "recorder/hooks/start.h"

#include "base/syntax/schedule.h"
#include "recorder/background/poller.h"
#include "recorder/budget/heartbeat.h"
#include "recorder/hooks/sandbox.h"
#include "recorder/hooks/signals.h"
#include "recorder/libc/calls.h"
#include "recorder/libc/real.h"
#include "recorder/process/process.h"
#include "recorder/process/start_order.h"
#include "recorder/process/warn.h"
#include "recorder/sample/automatic.h"
#include "recorder/sample/here.h"
#include "recorder/sample/phase.h"
#include "recorder/sample/sampler.h"
#include "recorder/sample/state.h"

static void sample_whole_run(void) {
    if (recorder.settings.sample != SAMPLE_ALWAYS || !sampling_start())
        return;
    struct signal_guard guard;
    sampling_lock(&guard);
    sampling_is_outside() ? sampler_start_account() : sampler_switch(true);
    sampling_unlock(&guard);
    if (sampling_is_outside() && process_has_data()) /* That is how the watcher knows it. */
        sampler_account();
}

static void follow_this_thread(void) {
    if (!sampler_has_stacks() && recorder.settings.sample != SAMPLE_ALWAYS)
        return;
    struct signal_guard guard;
    raw_call_depth++; /* That spares a forked child several pages of libc. */
    signal_guard_begin(&guard);
    if (sampler_has_stacks())
        sampler_add_thread();
    sample_whole_run();
    signal_guard_end(&guard);
    raw_call_depth--;
}

static void in_child(void) {
    automatic_forget(); /* Readings are kept even before the sampler has any state. */
    if (!sampling)
        return;
    sampler_forget();
    poller_forget();
    follow_this_thread();
}

static void at_end(bool for_good) {
    if (for_good)
        phase_close_at_exit();
    else /* Before Linux 5.13, an event could outlast the exec, and kill the next program. */
        sampler_drop_event();
    sampler_account();
    sampler_measure_lives();
}

static int start_triggers(const struct settings *settings) {
    int error = settings->sample_region ? automatic_add_regions(settings->sample_region) : 0;
    if (!error && settings->sample_kernel)
        error = automatic_add_kernels(settings->sample_kernel);
    int64_t thresholds[2];
    if (settings->sample_metrics && thresholds_parse(settings->sample_metrics, thresholds))
        automatic_set_metrics(true, (double)thresholds[0] / 1e6, (double)thresholds[1] / 1e6);
    int64_t window[2];
    for (const char *list = settings->sample_window; !error && list && window_parse(&list, window);)
        error = poller_add_window(window[0], window[1]);
    if (!error && settings->sample_window)
        error = poller_windows(true);
    if (!error && (settings->sample_delay || settings->sample_duration))
        error = poller_add_timed(settings->sample_delay,
                                 settings->sample_duration ? settings->sample_duration : INT64_MAX);
    if (!error && settings->sample == SAMPLE_PHASES && *recorder.folder)
        error = poller_listen();
    return error;
}

static void set_up(void) {
    libc_calls_set_up();
    real_set_up();
    signal_wrappers_set_up();
    sandbox_wrappers_set_up();
    if (sampling_under_thread_sanitizer())
        sample_signal = SIGURG;
#ifdef __SANITIZE_THREAD__
    /* Such a build is for finding races, of which the watcher shows none. */
    if (sampling_is_outside())
        recorder.settings.sample = SAMPLE_OFF;
#endif
    sampler_set_up(LOAD(recorder.enabled) && recorder.settings.sample != SAMPLE_OFF &&
                   wrappers_are_reached() && !sampling_under_thread_sanitizer() &&
                   sampling_start());
}

void start_early(void) {
    static uint32_t lock;
    static bool done;
    if (ACQUIRE(done) || !recorder_start())
        return;
    lock_take(&lock);
    if (!done)
        set_up();
    PUBLISH(done, true);
    lock_release(&lock);
}

__attribute__((constructor(START_SAMPLER))) static void at_load(void) {
    static const struct observer observer = {
        .watches = automatic_watches,
        .region_begins = automatic_region_begins,
        .region_ends = phase_close,
        .region_added = here_store_origin,
        .before_reset = phase_close_any,
        .after_reset = sampler_account,
        .unload = sampler_note_unload,
        .at_end = at_end,
    };
    int saved_errno = errno;
    start_early();
    if (recorder_start()) {
        poller_set_up();
        PUBLISH(recorder.observer, &observer);
        pthread_atfork(NULL, NULL, in_child);
        follow_this_thread();
        bool wanted =
            recorder.settings.sample == SAMPLE_PHASES || settings_have_trigger(&recorder.settings);
        int error = wanted && sampling_start() ? start_triggers(&recorder.settings) : 0;
        if (error)
            say("cannot start the sampling triggers: %s", error_text(-error));
        error =
            recorder.settings.budget && sampling_start() ? poller_add_adaptive(heartbeat_send) : 0;
        if (error)
            say("the budget may overlook long calls, for want of a thread: %s", error_text(-error));
    }
    errno = saved_errno;
}

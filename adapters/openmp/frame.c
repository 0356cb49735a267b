#include "openmp/frame.h"

#include "openmp/family.h"
#include "recorder/adapter_api/adapter.h"
#include "recorder/adapter_api/runtime.h"
#include "tasking/support.h"

#include <takt/listener.h>

static THREAD_LOCAL struct frame *top;
static THREAD_LOCAL struct member own;

struct frame *frame_top(void) {
    if (!top) {
        own.frame.fence = &own.fence;
        top = &own.frame;
    }
    return top;
}

/* A task leaves its thread if it can, so that those run meanwhile do not nest without bound. */
static void pause_frame(struct frame *frame) {
    if (frame->pauses++ || !frame->is_task)
        return;
    if (takt_adapter_node() != frame->node) {
        takt_task_wait(frame->task, 0);
        return;
    }
    takt_task_suspend(frame->task, 0);
    takt_context_leave();
    frame->is_inside = false;
}

static void unpause_frame(struct frame *frame) {
    if (--frame->pauses || !frame->is_task)
        return;
    if (!frame->is_inside)
        takt_context_enter(frame->context);
    frame->is_inside = true;
    takt_task_resume(frame->task);
    frame->node = takt_adapter_node();
}

static void show_wait(struct frame *frame) {
    if (frame->wait.is_late) {
        frame->wait.since = takt_adapter_ticks();
        return;
    }
    if (frame->wait.is_in_row)
        takt_context_enter(frame->row);
    takt_begin(frame->wait.name);
}

static void hide_wait(const struct frame *frame, uint64_t ticks) {
    if (frame->wait.is_late) {
        takt_context_enter(frame->row);
        takt_adapter_past(frame->wait.name, frame->wait.since,
                          ticks ? ticks : takt_adapter_ticks());
    } else {
        takt_end(frame->wait.name);
    }
    if (frame->wait.is_in_row)
        takt_context_leave();
}

void frame_push(struct frame *frame) {
    frame->outer = frame_top();
    frame->row = frame->outer->row;
    if (frame->outer->wait.name)
        hide_wait(frame->outer, 0);
    if (frame->is_task)
        pause_frame(frame->outer);
    top = frame;
}

void frame_pop(void) {
    bool was_task = top->is_task;
    top = top->outer;
    if (was_task)
        unpause_frame(top);
    if (top->wait.name)
        show_wait(top);
}

void frame_follow(struct frame *frame, const struct adapter_chain *chain) {
    if (frame->is_task) {
        chain_follow(frame->task, chain);
        takt_task_join(frame->task);
    } else {
        chain_keep(frame->fence, chain);
    }
}

bool frame_follow_longest(struct frame *frame, struct longest *longest) {
    if (!LOAD(longest->ticks))
        return false;
    longest_lock(longest);
    frame_follow(frame, &longest->chain);
    PUBLISH(longest->is_locked, false);
    return true;
}

void team_begin(struct team *team, const struct site *site) {
    *team = (struct team){site, .holder = takt_context_get()};
    if (frame_top()->fence)
        chain_keep(&team->fence, frame_top()->fence);
}

void team_end(struct team *team) {
    bool had_tasks = false;
    for (size_t i = 0; i < COUNT_OF(team->between_barriers); i++)
        had_tasks |= frame_follow_longest(frame_top(), &team->between_barriers[i]);
    if (had_tasks)
        takt_stats_notify();
}

void member_begin(struct member *member, struct team *team) {
    struct frame *frame = &member->frame;
    *frame = (struct frame){.team = team, .context = team->holder, .fence = &member->fence};
    chain_clear(frame->fence);
    chain_keep(frame->fence, &team->fence);
    frame_push(frame);
    takt_context_enter(team->holder);
    if (team->site) {
        takt_begin(team->site->name);
        frame->row = takt_context_get();
        takt_context_enter(team->holder);
    }
    frame->node = takt_adapter_node();
    frame->is_inside = true;
}

static void leave_rows(struct frame *frame) {
    if (!frame->is_inside)
        return;
    if (frame->team->site) {
        takt_context_leave();
        takt_end(frame->team->site->name);
    }
    takt_context_leave();
    frame->is_inside = false;
}

void member_end(void) {
    leave_rows(top);
    family_release(top->family);
    frame_pop();
}

void wait_begin(const char *name) {
    struct frame *frame = frame_top();
    bool is_in_row = frame->team && takt_adapter_node() == frame->node;
    pause_frame(frame);
    frame->wait = (struct wait){name, .is_in_row = is_in_row};
    show_wait(frame);
}

void closing_begin(bool is_late) {
    struct frame *frame = frame_top();
    leave_rows(frame);
    if (!frame->team->site)
        return;
    pause_frame(frame);
    frame->row = frame->team->holder;
    frame->wait = (struct wait){frame->team->site->closing, true, .is_late = is_late};
    show_wait(frame);
}

void closing_end_at(uint64_t ticks) {
    struct frame *frame = frame_top();
    if (!frame->wait.name)
        return;
    hide_wait(frame, ticks);
    frame->wait.name = NULL;
    unpause_frame(frame);
}

void wait_end(void) {
    closing_end_at(0);
}

void barrier_end(void) {
    wait_end();
    struct frame *frame = frame_top();
    if (frame->team && !frame->is_task)
        frame_follow_longest(frame, &frame->team->between_barriers[frame->barriers++ % 2]);
    family_forget_data(frame->family);
}

void taskgroup_begin(const void *address) {
    struct frame *frame = frame_top();
    struct taskgroup *taskgroup = frame->lost_taskgroups ? NULL : own_alloc(sizeof *taskgroup);
    if (!taskgroup) {
        frame->lost_taskgroups++;
        return;
    }
    *taskgroup = (struct taskgroup){frame->taskgroup, .address = address};
    frame->taskgroup = taskgroup;
}

void taskgroup_end(void) {
    struct frame *frame = frame_top();
    struct taskgroup *taskgroup = frame->taskgroup;
    if (frame->lost_taskgroups) {
        frame->lost_taskgroups--;
    } else if (taskgroup) {
        frame->taskgroup = taskgroup->outer;
        frame_follow_longest(frame, &taskgroup->members);
        own_free(taskgroup);
    }
    takt_stats_notify();
}

/* Puts together what every process touches as it starts, forks and ends, to save page faults. What
 * is missing here only makes short processes slower. */

/* The kernel maps code in pieces of 64 KiB. */
SECTIONS {
    .text.every_process : {
        *crtbegin*.o(.text*)
        *(.text.startup* .text.exit*)
        *base.a:settings.c.o(.text.settings_* .text.read_variable .rodata*)
        *base.a:option.c.o(.text* .rodata*)
        *base.a:quantity.c.o(.text* .rodata*)
        *base.a:text.c.o(.text.text_copy)
        *base.a:system.c.o(.text.pages_* .text.signal_guard_* .text.lock_*)
        *base.a:clock.c.o(.text.clock_ns .text.clock_choose .text.clock_anchor)
        *base.a:clock_event.c.o(.text.clock_tick_ns)
        *base.a:launcher.c.o(.text.launcher_kind .text.launcher_ranking .text.launcher_stamp
                             .text.mix* .text.count* .rodata*)
        *base.a:private_fds.c.o(.text.with_private_fds .text.private_fds_*)
        *base.a:sandbox.c.o(.text.sandbox_allows .text.sandbox_inherit .text.sandbox_is_active)
        */process/process.c.o(.text* .rodata*)
        */process/state.c.o(.text* .rodata*)
        */process/lifetime.c.o(.text* .rodata*)
        */process/totals.c.o(.text* .rodata*)
        */process/join.c.o(.text.join_* .rodata*)
        */hooks/processes.c.o(.text* .rodata*)
        */libc/calls.c.o(.text* .rodata*)
        */libc/real.c.o(.text* .rodata*)
        */process/warn.c.o(.text.warn_start)
        */process/thread.c.o(.text.thread_set_up .text.thread_forget)
        */process/write_back.c.o(.text.write_back*)
        */hooks/start.c.o(.text* .rodata*)
        */sample/state.c.o(.text*)
        */hooks/*.c.o(.text*set_up .text.find_real .text.sigaction .text.signal .text.__longjmp_chk
                      .rodata*)
        */sample/signal_stack.c.o(.text.signal_stack_i* .text.signal_stack_diverted)
        */sample/sampler.c.o(.text*)
        */sample/life.c.o(.text.life_begin .text.life_restart .text.life_store .text.publish)
        */sample/source.c.o(.text.source_start .text.source_period_ns .rodata*)
        */sample/handler.c.o(.text.handler_install)
        *(.text.staging_handles_sigterm .text.staging_hide_handler .text.poller_forget
          .text.poller_set_up .text.automatic_forget .text.own_watcher_start
          .text.takt_adapter_own_*)
        */adapter_api/kokkos.c.o(.rodata*)
        KEEP(*(SORT_NONE(.fini)))
        *libgcc.a:*(.text*)
        *libc_nonshared.a:*(.text*)
    }
} INSERT BEFORE .text;

/* Without these, the variables fit in one page. Only the start of the first is used. */
SECTIONS {
    .bss.large : {
        *(.bss.recorder)
        *(.bss.codes .bss.held .bss.kinds .bss.listed_events .bss.metrics .bss.no_thread
          .bss.no_worker .bss.handlers .bss.first_stack)
    }
} INSERT AFTER .bss;

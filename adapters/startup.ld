/* As src/startup.ld, for the adapter that takt run preloads into every process. */

SECTIONS {
    .bss.every_process : {
        *crtbegin*.o(.bss*)
        */lookup.c.o(.bss*)
        */resolve.c.o(.bss*)
        */ompt.c.o(.bss.has_given_way .bss.is_accepted)
    }
} INSERT BEFORE .bss;

/* Says that it is ready, and waits for its input to end. It prints the number of each signal that
 * its arguments list when that arrives, and then exits with 7. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static void wait_for_input(void) {
    while (getchar() != EOF)
        continue;
}

int main(int argc, char **argv) {
    sigset_t wanted;
    sigemptyset(&wanted);
    for (int i = 1; i < argc; i++)
        sigaddset(&wanted, atoi(argv[i]));
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    for (int i = 1; i < argc; i++)
        printf("%d\n", sigwaitinfo(&wanted, NULL));
    wait_for_input();
    return argc > 1 ? 7 : 0;
}

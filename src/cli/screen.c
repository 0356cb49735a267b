#include "cli/screen.h"

#include "base/os/clock.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

struct screen {
    int signals;
    int keys; /* -1 if the standard input is no terminal. */
    struct termios modes;
    sigset_t mask;
};

/* The other screen, with no cursor and no wrapping of lines. */
static void enter(const struct screen *screen) {
    struct termios raw = screen->modes;
    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    raw.c_cc[VMIN] = 1;
    tcsetattr(screen->keys, TCSANOW, &raw);
    fputs("\033[?1049h\033[?25l\033[?7l", stdout);
}

static void leave(const struct screen *screen) {
    fputs("\033[?7h\033[?25h\033[?1049l", stdout);
    fflush(stdout);
    tcsetattr(screen->keys, TCSANOW, &screen->modes);
}

static void release(void *memory) {
    const struct screen *screen = memory;
    leave(screen);
    close(screen->signals);
    sigprocmask(SIG_SETMASK, &screen->mask, NULL);
}

struct screen *screen_open(struct arena *arena) {
    static const int watched[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
    struct screen *screen = arena_resource(arena, sizeof *screen, release);
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        sigaddset(&set, watched[i]);
    sigprocmask(SIG_BLOCK, &set, &screen->mask);
    screen->keys = tcgetattr(STDIN_FILENO, &screen->modes) == 0 ? STDIN_FILENO : -1;
    screen->signals = signalfd(-1, &set, SFD_CLOEXEC);
    if (screen->signals < 0)
        arena_fail(arena, errno, "cannot wait for signals: %s", strerror(errno));
    enter(screen);
    return screen;
}

int screen_lines(void) {
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size.ws_row ? size.ws_row : 24;
}

void screen_show(const char *text) {
    fputs("\033[H", stdout);
    for (int left = screen_lines(); *text && left; left--) {
        int length = (int)strcspn(text, "\n");
        printf("\033[K%.*s%s", length, text, left > 1 ? "\n" : "");
        text += length + (text[length] != 0);
    }
    fputs("\033[J", stdout);
    fflush(stdout);
}

int screen_wait(struct screen *screen, int64_t until_ns) {
    struct pollfd sources[] = {{screen->signals, POLLIN, 0}, {screen->keys, POLLIN, 0}};
    int64_t left_ns = MAX(until_ns - clock_ns(CLOCK_MONOTONIC), 0);
    if (ppoll(sources, 2, &(struct timespec){left_ns / 1000000000, left_ns % 1000000000}, NULL) <=
        0)
        return KEY_NONE;
    unsigned char key;
    if (!sources[0].revents)
        return read(screen->keys, &key, 1) == 1 ? key : KEY_QUIT;
    struct signalfd_siginfo signal = {0};
    if (read(screen->signals, &signal, sizeof signal) > 0 && signal.ssi_signo == SIGTSTP) {
        leave(screen);
        raise(SIGSTOP);
        enter(screen);
    }
    return signal.ssi_signo == SIGTSTP || signal.ssi_signo == SIGWINCH ? KEY_REDRAW : KEY_QUIT;
}

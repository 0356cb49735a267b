/* NVTX from C, with no word of takt. Its clock is made up, and moves only when it is told to. */
#include "scenario.h"

#include <dlfcn.h>
#include <errno.h>
#include <nvtx3/nvToolsExt.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static _Atomic int64_t now = 1000000000;

UNSEEN int clock_gettime(clockid_t clock, struct timespec *time) {
    (void)clock;
    *time = (struct timespec){now / 1000000000, now % 1000000000};
    return 0;
}

static nvtxEventAttributes_t event(int type, nvtxMessageValue_t message) {
    return (nvtxEventAttributes_t){.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = type,
                                   .message = message};
}

#define EVENT(type, field, value)                                                                  \
    (nvtxEventAttributes_t[]) {                                                                    \
        event(NVTX_MESSAGE_TYPE_##type, (nvtxMessageValue_t){.field = (value)})                    \
    }
#define TEXT(value) EVENT(ASCII, ascii, value)

static void nested(void) {
    CHECK(nvtxRangePushA("solve") == 0);
    now += 5;
    for (int i = 0; i < 3; i++) {
        char name[] = "sweep";
        errno = EDOM;
        CHECK(nvtxRangePushA(name) == 1);
        name[0] = 'x';
        now += 100;
        nvtxMarkA("swept");
        CHECK(nvtxRangePop() == 1 && errno == EDOM);
    }
    CHECK(nvtxRangePop() == 0);
}

static void forms(void) {
    nvtxDomainHandle_t domain = nvtxDomainCreateW(L"bibliothèque");
    nvtxStringHandle_t plain = nvtxDomainRegisterStringA(NULL, "registered");
    nvtxStringHandle_t wide = nvtxDomainRegisterStringW(domain, L"registered €");
    CHECK(domain == nvtxDomainCreateA("bibliothèque"));
    nvtxRangePushW(L"wide é € 🚀");
    nvtxRangePushW((const wchar_t[]){0xd800, 0x110000, -1, 0});
    nvtxRangePushEx(TEXT("ascii"));
    nvtxRangePushEx(EVENT(UNICODE, unicode, L"unicode"));
    nvtxRangePushEx(EVENT(REGISTERED, registered, plain));
    nvtxRangePushA(NULL);
    nvtxRangePushEx(NULL);
    nvtxRangePushEx(&(nvtxEventAttributes_t){0});
    nvtxDomainRangePushEx(NULL, TEXT("default"));
    CHECK(nvtxDomainRangePushEx(domain, EVENT(REGISTERED, registered, wide)) == 0);
    nvtxDomainRangePop(domain);
    for (int level = 9; level-- > 0;)
        CHECK(nvtxRangePop() == level);
    nvtxRangeEnd(nvtxRangeStartW(L"started wide"));
    nvtxRangeEnd(nvtxRangeStartEx(TEXT("started ex")));
    nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, TEXT("started")));
    nvtxMarkW(L"mark wide");
    nvtxMarkEx(TEXT("mark ex"));
    nvtxDomainMarkEx(domain, TEXT("mark"));
    nvtxDomainDestroy(domain);
}

static void *end_range(void *id) {
    nvtxRangePushA("worker");
    now += 1000;
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    nvtxRangePop();
    return NULL;
}

static void overlapping(void) {
    nvtxRangePushA("submit");
    nvtxRangeId_t first = nvtxRangeStartA("request");
    now += 10;
    nvtxRangeId_t second = nvtxRangeStartA("request");
    now += 20;
    nvtxRangePop();
    nvtxRangeEnd(first);
    run_thread(end_range, &second);
}

static void mistakes(void) {
    CHECK(nvtxRangePop() < 0);
    nvtxRangeId_t old = nvtxRangeStartA("once");
    nvtxRangeEnd(old);
    nvtxRangeId_t reused = nvtxRangeStartA("twice");
    nvtxRangeEnd(old);
    nvtxRangeEnd(UINT64_MAX);
    nvtxRangeEnd(0);
    now += 7;
    nvtxRangeEnd(reused);
    nvtxRangeStartA("never ended");
    nvtxRangePushA("left open");
}

/* Each argument is a step: "+D NAME" pushes in domain D, "-D" pops, and a number is time. */
static void steps(void) {
    for (char **step = arguments; *step; step++) {
        const char *text = *step;
        nvtxDomainHandle_t domain = nvtxDomainCreateA((char[]){text[1], 0});
        if (*text == '+')
            nvtxDomainRangePushEx(domain, TEXT(text + 3));
        else if (*text == '-')
            nvtxDomainRangePop(domain);
        else
            now += atol(text);
    }
}

static void *work(void *unused) {
    for (int i = 0; i < 200; i++) {
        nvtxRangePushA("work");
        nvtxRangeEnd(nvtxRangeStartA("item"));
        nvtxRangePop();
    }
    return unused;
}

static void threads(void) {
    pthread_t all[4];
    nvtxInitialize(NULL);
    for (int i = 0; i < 4; i++)
        all[i] = start_thread(work, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(all[i], NULL);
}

static void forked(void) {
    nvtxRangePushA("parent");
    nvtxRangeId_t id = nvtxRangeStartA("across");
    pid_t child = fork();
    nvtxRangeEnd(id);
    nvtxRangePop();
    if (!child)
        nested();
    int status = 0;
    CHECK(!child || (waitpid(child, &status, 0) == child && status == 0));
}

static void reset(void) {
    nvtxRangeId_t id = nvtxRangeStartA("before");
    ((void (*)(void))dlsym(RTLD_DEFAULT, "takt_reset"))();
    nvtxRangeEnd(id);
    nvtxRangeEnd(nvtxRangeStartA("after"));
}

static void plugin(void) {
    nvtxRangePushA("host");
    for (int i = 0; i < 2; i++) {
        void *library = dlopen(arguments[0], RTLD_NOW);
        CHECK(library);
        ((void (*)(void))dlsym(library, "annotated"))();
        dlclose(library);
    }
    nvtxRangePop();
}

SCENARIOS(SCENARIO(nested), SCENARIO(forms), SCENARIO(overlapping), SCENARIO(mistakes),
          SCENARIO(steps), SCENARIO(threads), SCENARIO(forked), SCENARIO(reset), SCENARIO(plugin))

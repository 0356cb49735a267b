/* Passes the structs that begin with their size, as a program built with other headers would. */
#include "scenario.h"

#include <sys/mman.h>
#include <takt/takt.h>
#include <unistd.h>

/* Zeroed, and followed by a page that cannot be touched. */
static void *sized(size_t size) {
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    return memcpy(pages + page - size, &size, sizeof size);
}

/* The arguments are the sizes of the figures, the group, the options and the request. */
static void of_sizes(void) {
    takt_enable(true);
    takt_begin("x");
    takt_end("x");
    takt_figures *figures = sized(number_argument(0));
    CHECK(takt_region_figures("x", figures) == 0 && figures->calls == 1);

    takt_group *group = sized(number_argument(1));
    takt_report_options *options = sized(number_argument(2));
    group->ranks = 1;
    options->format = TAKT_FORMAT_JSON;
    char *text;
    CHECK(takt_group_string(group, &text, options) == 0 && *text == '{');
    free(text);

    takt_requests *set = takt_requests_create();
    takt_request *request = sized(number_argument(3));
    request->priority = 7;
    CHECK(takt_requests_add(set, request) == 0);
    request->priority = 0;
    CHECK(takt_requests_get(set, 0, request) == 0 && request->priority == 7);
    takt_requests_destroy(set);
}

static void *asking_more(size_t known) {
    char *bytes = sized(known + 8);
    bytes[known + 7] = 1;
    return bytes;
}

static void unknown_fields(void) {
    takt_requests *set = takt_requests_create();
    CHECK(takt_requests_add(set, asking_more(sizeof(takt_request))) == -ENOTSUP);
    CHECK(takt_group_print(asking_more(sizeof(takt_group)), stdout, NULL) == -ENOTSUP);
    CHECK(takt_report_print(stdout, asking_more(sizeof(takt_report_options))) == -ENOTSUP);
    CHECK(strstr(takt_error(), "lacks"));
    takt_requests_destroy(set);
}

SCENARIOS(SCENARIO(of_sizes), SCENARIO(unknown_fields))

/* The HTML report: a fixed page, and two blocks of JSON that its script draws. */
#include "render/html.h"

#include <errno.h>
#include <string.h>

/* In JSON a "<" can only be inside a string, where its escape means the same. With none left, no
 * name can end the block or open a comment. A failed write stays marked on `stream`. */
static ssize_t put_escaped(void *stream, const char *bytes, size_t size) {
    const char *end = bytes + size;
    for (const char *bracket; (bracket = memchr(bytes, '<', (size_t)(end - bytes)));
         bytes = bracket + 1) {
        fwrite(bytes, 1, (size_t)(bracket - bytes), stream);
        fputs("\\u003c", stream);
    }
    fwrite(bytes, 1, (size_t)(end - bytes), stream);
    return (ssize_t)size;
}

static void release(void *memory) {
    FILE **escaping = memory;
    if (*escaping)
        fclose(*escaping);
}

static void put_block(struct report *report, FILE *stream, const char *id,
                      void (*write_json)(struct report *report, FILE *stream)) {
    FILE **escaping = job_resource(report->job, sizeof(FILE *), release);
    *escaping = fopencookie(stream, "w", (cookie_io_functions_t){.write = put_escaped});
    if (!*escaping)
        job_fail(report->job, ENOMEM, "out of memory");
    fprintf(stream, "<script type=\"application/json\" id=\"%s\">\n", id);
    write_json(report, *escaping);
    job_free(escaping);
    fputs("</script>\n", stream);
}

void render_html(struct report *report, FILE *stream) {
    fputs((const char *)html_page, stream);
    put_block(report, stream, "report", render_json);
    put_block(report, stream, "extras", html_write_extras);
    fputs("</body>\n</html>\n", stream);
}

#include "reader/report/findings.h"

#include "reader/table/names.h"
#include "reader/table/units.h"

#include <stdarg.h>

#define LEAST_STAKE_NS 10e6

enum {
    MOST_FINDINGS = 5,
    LONGEST_PATH = 3,
    WIDEST_NAME = 60,
    LONGEST_CLAIM = 4096,
};

struct found {
    const char *kind;
    const char *text;
    double at_stake_ns;
    int64_t estimated;
    text_list path;
    const char *ranks;
    int64_t precedence;
    int64_t from_ns;
};

#define FOUND(field) .at = offsetof(struct found, field)

static const char *label(const struct cursor *at) {
    return ((const struct found *)at->record)->kind;
}

static column_list columns(struct arena *arena) {
    struct column all[] = {
        {"kind", NULL, UNIT_TEXT, "Which rule found it", FOUND(kind), IDENTIFIES},
        {"text", "text", UNIT_TEXT, "The finding, as a sentence", FOUND(text), ESCAPED},
        {"at_stake_ns", "at stake", UNIT_TIME, "What a cure might save", FOUND(at_stake_ns), REAL},
        {"estimated", NULL, UNIT_FLAG, "Whether its times are estimates", FOUND(estimated)},
        {"path", "path", UNIT_PATH, "The row that it is about", FOUND(path), NULL_IF_EMPTY},
        {"ranks", NULL, UNIT_TEXT, "The ranks that are its cause", FOUND(ranks), RANGES | OPTIONAL},
        {"from_ns", NULL, UNIT_MOMENT, "When it began", FOUND(from_ns), OPTIONAL},
        {"precedence", .at = offsetof(struct found, precedence), NO_DATA | NO_FIELD},
    };
    return COLUMNS(arena, all);
}

const struct schema findings_schema =
    TABLE("findings", "finding", "What is most worth a look", columns, struct found,
          .sort = "precedence,at_stake_ns", .total = "at_stake_ns", .unique = true,
          .most = MOST_FINDINGS, .json = "findings", .label = label);

bool report_find(struct report *report, struct finding finding, const char *format, ...) {
    const struct query *query = &report->query;
    if (!(finding.is_untimed || finding.at_stake_ns >= MAX(finding.least_ns, LEAST_STAKE_NS)) ||
        !report->findings || query->focus || query->instances)
        return false;
    char *claim = arena_alloc(report->arena, LONGEST_CLAIM, 1);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(claim, LONGEST_CLAIM, format, arguments);
    va_end(arguments);
    struct found found = {
        finding.kind,
        finding.is_untimed
            ? arena_format(report->arena, "%s.", claim)
            : arena_format(report->arena, "%s (%s at stake).", claim,
                           ESTIMATE(finding.at_stake_ns, UNIT_TIME, finding.estimated)),
        finding.at_stake_ns,
        finding.estimated,
        finding.row ? table_path(finding.table, finding.row) : finding.path,
        finding.ranks,
        finding.precedence,
        finding.from_ns ? finding.from_ns : ABSENT};
    table_add(report->findings, 0, NONE, &found);
    return true;
}

static bool is_urgent(void *record, void *data) {
    (void)data;
    return ((const struct found *)record)->precedence != PRECEDENCE_USUAL;
}

void findings_keep_urgent(struct table *findings) {
    table_filter(findings, is_urgent, NULL);
    findings->heading.count = 0;
}

const char *row_shown(const struct table *table, uint32_t row) {
    return path_joined(table->schema->arena, table_path(table, row), LONGEST_PATH, WIDEST_NAME);
}

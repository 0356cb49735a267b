/* Turns a comparison into a table for each section, and writes those. */
#include "reader/compare/comparison.h"
#include "reader/render/render.h"
#include "reader/table/names.h"
#include "reader/table/units.h"

#include <math.h>
#include <string.h>

enum {
    LONGEST_PATH = 4,
};

struct changed {
    const struct change *change;
    const char *kind;
    text_list path;
    const char *name;
    double sides[MEASURES][2]; /* NaN where they do not apply. */
    double amount;
    double ratio;
    double net_ratio;
    double chance;
    int64_t runs_needed;
    int64_t estimated;
    const char *verdict;
};

static const struct change *change_at(const struct cursor *at) {
    return ((const struct changed *)at->record)->change;
}

static bool has_estimate(const struct change *change, enum measure measure) {
    return change_is_estimate(change, measure, false) || change_is_estimate(change, measure, true);
}

static bool has_net(const struct change *change) {
    return (change->verdict == VERDICT_SLOWER || change->verdict == VERDICT_FASTER) &&
           !isnan(change->net_ratio);
}

enum shown {
    SHOWN_BEFORE,
    SHOWN_AFTER,
    SHOWN_AMOUNT,
    SHOWN_PERCENT,
    SHOWN_SELF,
    SHOWN_CALLS
};

static bool has_self(const struct change *change) {
    return change->kind == CHANGE_TIMED ||
           (change->kind == CHANGE_TOTAL && change->section->schema->self);
}

static GETTER(get_shown) {
    const struct change *change = change_at(at);
    enum measure measure = column->at == SHOWN_SELF ? MEASURE_SELF : change_measure(change);
    const double *calls = ((const struct changed *)at->record)->sides[MEASURE_CALLS];
    const double values[] = {change->seen[0] ? change->typical[measure][0] : NAN,
                             change->seen[1] ? change->typical[measure][1] : NAN,
                             change_amount(change, measure),
                             change->seen[1] ? 100 * change_ratio(change) : NAN,
                             has_self(change) ? change_amount(change, measure) : NAN,
                             calls[0] > 0 && calls[1] > 0 ? 100 * (calls[1] / calls[0] - 1) : NAN};
    struct cell cell = cell_real(values[column->at]);
    cell.estimated = column->at <= SHOWN_AFTER
                         ? change_is_estimate(change, measure, column->at)
                         : column->at != SHOWN_CALLS && has_estimate(change, measure);
    return cell;
}

/* The totals may hide a change, or blow it up, so a verdict comes with the figure behind it. */
static GETTER(get_verdict) {
    const struct change *change = change_at(at);
    const char *word = ((const struct changed *)at->record)->verdict;
    if (change->runs_needed)
        return cell_text(arena_format(at->table->schema->arena, "%s (needs %zu runs)", word,
                                      change->runs_needed));
    if (!has_net(change))
        return cell_text(change->verdict == VERDICT_SAME ? NULL : word);
    return cell_text(arena_format(at->table->schema->arena, "%s (%s%+.1f%% net)", word,
                                  has_estimate(change, MEASURE_TOTAL) ? ESTIMATE_MARK : "",
                                  100 * (change->net_ratio - 1)));
}

static const char *label(const struct cursor *at) {
    const struct changed *changed = at->record;
    struct arena *arena = at->table->schema->arena;
    text_list path = changed->path;
    const char *text = path_joined(arena, path, LONGEST_PATH, 0);
    if (changed->change->section->of_counters || !path.count)
        return arena_format(arena, "%s%s%s", changed->name, path.count ? " in " : "", text);
    return text;
}

static enum paint paint(const struct cursor *at) {
    enum verdict verdict = change_at(at)->verdict;
    return change_at(at)->fails ? PAINT_HOT : verdict == VERDICT_FASTER ? PAINT_BAR : PAINT_NONE;
}

#define CHANGED(field) .at = offsetof(struct changed, field)
#define FIGURE(key, field) COLUMN(key, CHANGED(field), REAL)
#define SHOWN(title, unit, which, flags)                                                           \
    COLUMN(NULL, title, unit, .at = (which), flags, .get = get_shown)

/* docs/comparing.md gives their meanings. Those in counts take the unit of their section. */
static column_list columns(struct arena *arena) {
    struct column all[] = {
        {"kind", NULL, UNIT_TEXT, CHANGED(kind), NO_JSON},
        {"path", NULL, UNIT_PATH, CHANGED(path)},
        {"name", NULL, UNIT_TEXT, CHANGED(name)},
        FIGURE("before", sides[MEASURE_TOTAL][0]),
        FIGURE("after", sides[MEASURE_TOTAL][1]),
        FIGURE("change", amount),
        FIGURE("ratio", ratio),
        FIGURE("self_before", sides[MEASURE_SELF][0]),
        FIGURE("self_after", sides[MEASURE_SELF][1]),
        FIGURE("calls_before", sides[MEASURE_CALLS][0]),
        FIGURE("calls_after", sides[MEASURE_CALLS][1]),
        FIGURE("error_before", sides[MEASURE_ERROR][0]),
        FIGURE("error_after", sides[MEASURE_ERROR][1]),
        FIGURE("self_error_before", sides[MEASURE_SELF_ERROR][0]),
        FIGURE("self_error_after", sides[MEASURE_SELF_ERROR][1]),
        FIGURE("net_ratio", net_ratio),
        FIGURE("p_value", chance),
        {"runs_needed", NULL, UNIT_NUMBER, CHANGED(runs_needed), OPTIONAL | NO_CSV},
        {"estimated", NULL, UNIT_FLAG, CHANGED(estimated)},
        {"verdict", NULL, UNIT_TEXT, CHANGED(verdict)},
        SHOWN("before", UNIT_COUNT, SHOWN_BEFORE, 0),
        SHOWN("after", UNIT_COUNT, SHOWN_AFTER, 0),
        SHOWN("change", UNIT_COUNT, SHOWN_AMOUNT, SIGNED),
        SHOWN("", UNIT_PERCENT, SHOWN_PERCENT, SIGNED),
        SHOWN("in self", UNIT_TIME, SHOWN_SELF, SIGNED | SPARSE | MINOR),
        SHOWN("calls", UNIT_PERCENT, SHOWN_CALLS, SIGNED | SPARSE | MINOR),
        {NULL, "", UNIT_TEXT, .get = get_verdict},
    };
    return COLUMNS(arena, all);
}

static struct changed changed_of(const struct comparison *comparison, const struct change *change) {
    static const char *const verdicts[VERDICTS] = {NULL,     "same",   "minor", "noise",
                                                   "faster", "slower", "new",   "gone"};
    const struct section *section = change->section;
    enum measure main = change_measure(change);
    text_list path = table_path(comparison->paths, change->row);
    struct changed changed = {
        change,
        section->of_counters ? "counter" : section->schema->noun,
        {path.items + 1, section->has_paths ? path.count - 1 - section->of_counters : 0},
        path.items[path.count - 1],
        .amount = change_amount(change, main),
        1 + change_ratio(change),
        change->net_ratio,
        change->chance,
        change->runs_needed ? (int64_t)change->runs_needed : ABSENT,
        has_estimate(change, MEASURE_TOTAL) || has_estimate(change, MEASURE_SELF),
        verdicts[change->verdict]};
    bool counts = section->schema->count && change->kind != CHANGE_SAMPLED && !section->of_counters;
    for (enum measure i = 0; i < MEASURES; i++) {
        bool applies = change->kind == CHANGE_TIMED || !i || (i == MEASURE_CALLS && counts) ||
                       (i == MEASURE_SELF && has_self(change));
        for (size_t side = 0; side < 2; side++)
            changed.sides[i][side] = applies ? change->typical[i ? i : main][side] : NAN;
    }
    return changed;
}

static struct table *table_of(struct comparison *comparison, const struct section *section,
                              enum format format, size_t most) {
    const struct schema *own = section->schema;
    char *key =
        arena_format(comparison->arena, "%s", section->of_counters ? "counters" : section->name);
    for (char *dot = key; (dot = strchr(dot, '.'));)
        *dot = '_';
    struct schema declared =
        TABLE(key, own->noun, NULL, columns, struct changed, .unique = true, .json = key,
              .title = own->title, .shown = (uint32_t)MIN(most, ALL_ROWS), .label = label,
              .paint = paint);
    if (section->of_counters || section->kind == CHANGE_SAMPLED)
        declared.title = section->of_counters ? "counter" : "function, by self time";
    if (own->compared == COMPARED_TOTAL) {
        declared.single = format == FORMAT_JSON;
        declared.json_top = declared.single ? own->noun : NULL;
        declared.json = NULL;
    }
    struct table *table =
        table_new(schema_open(&declared, &comparison->metrics, &comparison->names));
    table->present = comparison->table || own->compared > COMPARED_UNJUDGED;
    FOR_EACH (column, table->schema->columns)
        (*column)->unit = (*column)->unit == UNIT_COUNT ? section->unit : (*column)->unit;
    schema_column(table->schema, "path")->flags = section->has_paths ? 0 : NO_JSON;
    if (declared.single || (section->has_paths && !section->of_counters))
        schema_column(table->schema, "name")->flags = NO_JSON;
    FOR_EACH (change, comparison->changes) {
        if (change->section != section)
            continue;
        struct changed changed = changed_of(comparison, change);
        if (own->compared == COMPARED_TOTAL && format == FORMAT_CSV)
            changed.name = NULL;
        if (declared.single)
            memcpy(table->records, &changed, sizeof changed);
        else if (format != FORMAT_TEXT || changed.amount != 0 || comparison->table ||
                 (section->judged && change->kind != CHANGE_SAMPLED))
            table_add(table, 0, NONE, &changed);
    }
    return table;
}

static const char *size_text(struct arena *arena, struct job_size size, const char *per) {
    const char *ranks = arena_format(arena, "%s rank%s", COUNT(size.ranks), PLURAL(size.ranks));
    return strcmp(per, "rank") == 0 ? ranks
                                    : arena_format(arena, "%s of %s thread%s", ranks,
                                                   COUNT(size.threads), PLURAL(size.threads));
}

static note_list heading_of(const struct comparison *comparison) {
    struct arena *arena = comparison->arena;
    struct sides sides = comparison->sides;
    note_list notes = {0};
    size_t unclear = 0;
    size_t needed = 0;
    FOR_EACH (change, comparison->changes) {
        if (change->verdict == VERDICT_NOISE && change_ratio(change) > 0) {
            unclear++;
            needed = MAX(needed, change->runs_needed);
        }
    }
    if (comparison->per)
        NOTE(arena, notes, PAINT_WARNING,
             "The runs differ in size: %s before, and %s after. Times are for each %s.",
             size_text(arena, comparison->sizes[0], comparison->per),
             size_text(arena, comparison->sizes[sides.before], comparison->per), comparison->per);
    const char *claim = "Nothing that matters is clearly";
    if (comparison->regressions)
        claim = arena_format(arena, "%zu %s", comparison->regressions,
                             comparison->regressions == 1 ? "row is" : "rows are");
    claim = arena_format(arena, "%s slower by more than %g%%", claim,
                         (double)comparison->gate.threshold / 1e4);
    NOTE(arena, notes, comparison->regressions ? PAINT_HOT : PAINT_BOLD,
         "%s, in %zu run%s against %zu before.",
         comparison_has_verdicts(comparison) ? claim : "These are not times, and get no verdict",
         sides.after, PLURAL(sides.after), sides.before);
    if (unclear)
        NOTE(arena, notes, PAINT_NONE, "%zu %s by more than that, but within the noise; %s.",
             unclear, unclear == 1 ? "row rose" : "rows rose",
             needed ? arena_format(arena, "about %zu runs a side would tell", needed)
                    : "what is left of that without the noise is too small to matter");
    if (comparison->gate.relative)
        NOTE(arena, notes, PAINT_NONE,
             "The later runs took %.2f times as long all round, which is taken out.",
             comparison->machine_slowdown);
    return notes;
}

static note_list footer_of(const struct comparison *comparison, bool limited) {
    struct arena *arena = comparison->arena;
    note_list notes = {0};
    bool estimates = false;
    bool nets = false;
    FOR_EACH (change, comparison->changes) {
        estimates |= change->section->shown &&
                     (has_estimate(change, MEASURE_TOTAL) || has_estimate(change, MEASURE_SELF));
        nets |= has_net(change);
    }
    if (limited)
        NOTE(arena, notes, PAINT_DIM, "smaller changes are left out; --rows 0 shows all");
    if (estimates)
        NOTE(arena, notes, PAINT_DIM,
             ESTIMATE_MARK " marks an estimate; a change within the error bars is noise");
    if (nets)
        NOTE(arena, notes, PAINT_DIM,
             "net is the change with as much of the noise taken out as the runs allow");
    if (!sides_suffice(comparison->sides))
        NOTE(arena, notes, PAINT_DIM,
             "noise is assumed to be %g%%; five runs a side would measure it",
             (double)comparison->gate.noise / 1e4);
    return notes;
}

static void write_json(const struct comparison *comparison, struct table *const *tables,
                       size_t count, FILE *stream) {
    struct json json = {.stream = stream};
    json_open(&json, NULL, '{');
    json_whole(&json, "runs_before", (int64_t)comparison->sides.before);
    json_whole(&json, "runs_after", (int64_t)comparison->sides.after);
    json_whole(&json, "regressions", (int64_t)comparison->regressions);
    if (comparison->per)
        json_text(&json, "times_per", comparison->per, false);
    else
        json_null(&json, "times_per");
    json_real(&json, "machine_slowdown",
              comparison->gate.relative ? comparison->machine_slowdown : NAN);
    json_texts(&json, "warnings", comparison->warnings.items, comparison->warnings.count, true);
    render_json_tables(tables, count, &json);
    json_close(&json, '}');
}

void comparison_write(struct comparison *comparison, enum format format, size_t most,
                      const struct terminal *terminal) {
    ARRAY(struct table *) tables = {0};
    struct table_set set = {0};
    FOR_EACH (section, comparison->sections) {
        if (!(*section)->shown)
            continue;
        struct table *table = table_of(comparison, *section, format, most);
        *ARRAY_PUSH(comparison->arena, tables) = table;
        if (set.parts.count)
            ARRAY_PUSH(comparison->arena, set.parts)->table = table;
        else
            set = set_of_table(table);
    }
    if (format != FORMAT_TEXT) {
        if (format == FORMAT_CSV)
            render_csv(set, terminal->stream);
        else
            write_json(comparison, tables.items, tables.count, terminal->stream);
        return;
    }
    render_notes(heading_of(comparison), terminal);
    fputc('\n', terminal->stream);
    bool limited = false;
    FOR_EACH (table, tables) {
        if (!table_has_rows(*table) && !comparison->table)
            continue;
        render_grid(*table, terminal);
        fputc('\n', terminal->stream);
        limited |= most && (*table)->rows.count - 1 > most;
    }
    render_notes(footer_of(comparison, limited), terminal);
    render_warnings(&comparison->warnings, terminal);
}

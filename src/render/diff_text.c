/* A comparison as text. */
#include "render/diff.h"

#include "render/output.h"
#include "render/sheet.h"
#include "render/units.h"

#include <math.h>

enum {
    LONGEST_PATH = 4
};

static const char *label_of(const struct comparison *comparison, const struct change *change,
                            const char **path) {
    struct job *job = comparison->job;
    size_t depth = change_path(comparison, change, path);
    size_t first = depth > LONGEST_PATH ? depth - LONGEST_PATH : 0;
    const char *label = first ? "..." : "";
    for (size_t i = first; i < depth; i++)
        label = job_format(job, "%s%s%s", label, i ? " > " : "", path[i]);
    if (change->kind == CHANGE_REGION)
        return label;
    const char *name = change->name == NONE ? "wall time" : comparison->names.items[change->name];
    return job_format(job, "%s%s%s", name, depth ? " in " : "", label);
}

static const char *signed_text(struct job *job, double value, enum unit unit) {
    if (isnan(value) || value == 0)
        return "";
    return job_format(job, "%s%s", value > 0 ? "+" : "", readable(value, unit, true).text);
}

static bool has_estimate(const struct change *change, enum measure measure) {
    return change_is_estimate(change, measure, false) || change_is_estimate(change, measure, true);
}

static const char *amount_text(struct job *job, const struct change *change, enum measure measure,
                               double value, enum unit unit) {
    const char *text = signed_text(job, value, unit);
    return *text && has_estimate(change, measure) ? job_format(job, ESTIMATE_MARK "%s", text)
                                                  : text;
}

static bool has_net(const struct change *change) {
    return (change->verdict == VERDICT_SLOWER || change->verdict == VERDICT_FASTER) &&
           !isnan(change->net_ratio);
}

/* The totals may hide a change, or blow it up, so a verdict comes with the figure that it rests on.
 */
static const char *verdict_text(struct job *job, const struct change *change) {
    const char *word = change->verdict == VERDICT_SAME ? "" : verdict_words[change->verdict];
    if (!has_net(change))
        return word;
    return job_format(
        job, "%s (%s net)", word,
        amount_text(job, change, MEASURE_TOTAL, 100 * (change->net_ratio - 1), UNIT_PERCENT));
}

static const char *calls_text(struct job *job, const struct change *change) {
    const double *calls = change->typical[MEASURE_CALLS];
    return job_format(job, "%s",
                      calls[0] > 0 && calls[1] > 0
                          ? signed_text(job, 100 * (calls[1] / calls[0] - 1), UNIT_PERCENT)
                          : "");
}

static void add_row(struct sheet *sheet, const struct comparison *comparison,
                    const struct change *change, const char **path) {
    static const enum paint paints[VERDICTS] = {
        [VERDICT_FASTER] = PAINT_BAR, [VERDICT_SLOWER] = PAINT_HOT};
    struct job *job = comparison->job;
    enum measure measure = change_measure(change);
    enum unit unit = change->kind == CHANGE_COUNTER ? UNIT_COUNT : UNIT_TIME;
    double scale = unit == UNIT_TIME ? 1e-9 : 1;
    sheet_row(sheet, paints[change->verdict]);
    sheet_text(sheet, label_of(comparison, change, path));
    for (size_t side = 0; side < 2; side++) {
        double value = change->seen[side] ? change->typical[measure][side] * scale : NAN;
        sheet_text(
            sheet,
            marked(readable(value, unit, true), change_is_estimate(change, measure, side)).text);
    }
    double percent = change->seen[1] ? 100 * change_ratio(change) : NAN;
    sheet_text(sheet,
               amount_text(job, change, measure, change_amount(change, measure) * scale, unit));
    sheet_text(sheet, amount_text(job, change, measure, percent, UNIT_PERCENT));
    if (change->kind <= CHANGE_REGION) {
        sheet_text(sheet, amount_text(job, change, MEASURE_SELF,
                                      change_amount(change, MEASURE_SELF) * scale, unit));
        sheet_text(sheet, calls_text(job, change));
    }
    sheet_text(sheet, verdict_text(job, change));
}

static bool is_worth_a_row(const struct change *change) {
    return change->kind < CHANGE_FUNCTION || change_amount(change, change_measure(change)) != 0;
}

/* Returns how many rows were left out. */
static size_t put_kinds(const struct comparison *comparison, const struct terminal *terminal,
                        enum change_kind first, enum change_kind last, const char *titles,
                        size_t most) {
    const char **path = job_alloc(comparison->job, DEEPEST, sizeof *path);
    struct sheet sheet = sheet_new(comparison->job, titles);
    size_t shown = 0;
    size_t left_out = 0;
    FOR_EACH (change, comparison->changes) {
        if (change->kind < first || change->kind > last || !is_worth_a_row(change))
            continue;
        if (most && shown >= most && change->verdict != VERDICT_SLOWER) {
            left_out++;
            continue;
        }
        add_row(&sheet, comparison, change, path);
        shown += change->kind != CHANGE_WALL;
    }
    if (sheet.paints.count > 1) {
        sheet_write(&sheet, terminal);
        fputc('\n', terminal->stream);
    }
    return left_out;
}

static void put_verdict(const struct comparison *comparison, const struct terminal *terminal) {
    FILE *stream = terminal->stream;
    double threshold = (double)comparison->gate.threshold / 1e4;
    terminal_paint(terminal, comparison->regressions ? PAINT_HOT : PAINT_BOLD);
    if (comparison->regressions)
        fprintf(stream, "%zu %s slower by more than %g%%", comparison->regressions,
                comparison->regressions == 1 ? "row is" : "rows are", threshold);
    else
        fprintf(stream, "Nothing that matters is clearly slower by more than %g%%", threshold);
    terminal_paint(terminal, PAINT_NONE);
    fprintf(stream, ", in %zu run%s against %zu before.\n", comparison->sides.after,
            comparison->sides.after == 1 ? "" : "s", comparison->sides.before);
    size_t unclear = 0;
    FOR_EACH (change, comparison->changes)
        unclear += change->verdict == VERDICT_NOISE && change_ratio(change) > 0;
    if (unclear)
        fprintf(stream, "%zu %s by more than that, but within the noise; more runs would tell.\n",
                unclear, unclear == 1 ? "row rose" : "rows rose");
    if (comparison->gate.relative)
        fprintf(stream, "The later runs took %.2f times as long all round, which is taken out.\n",
                comparison->machine_slowdown);
    fputc('\n', stream);
}

void diff_write_text(const struct comparison *comparison, const struct terminal *terminal,
                     size_t most) {
    FILE *stream = terminal->stream;
    put_verdict(comparison, terminal);
    size_t left_out = put_kinds(comparison, terminal, CHANGE_WALL, CHANGE_REGION,
                                "<region|before|after|change||in self|calls|<", most);
    left_out += put_kinds(comparison, terminal, CHANGE_FUNCTION, CHANGE_FUNCTION,
                          "<function, by self time|before|after|change||<", most);
    left_out += put_kinds(comparison, terminal, CHANGE_COUNTER, CHANGE_COUNTER,
                          "<counter|before|after|change||<", most);
    terminal_paint(terminal, PAINT_DIM);
    if (left_out)
        fprintf(stream, "%s smaller %s left out; --rows 0 shows all\n",
                readable((double)left_out, UNIT_COUNT, false).text,
                left_out == 1 ? "change is" : "changes are");
    bool estimates = false;
    bool nets = false;
    FOR_EACH (change, comparison->changes) {
        estimates |= has_estimate(change, MEASURE_TOTAL) || has_estimate(change, MEASURE_SELF);
        nets |= has_net(change);
    }
    if (estimates)
        fputs(ESTIMATE_MARK " marks an estimate; a change within the error bars is noise\n",
              stream);
    if (nets)
        fputs("net is the change with as much of the noise taken out as the runs allow\n", stream);
    if (!sides_suffice(comparison->sides))
        fprintf(stream, "noise is assumed to be %g%%; five runs a side would measure it\n",
                (double)comparison->gate.noise / 1e4);
    terminal_paint(terminal, PAINT_NONE);
    FOR_EACH (warning, comparison->warnings) {
        terminal_paint(terminal, PAINT_WARNING);
        fputs("warning: ", stream);
        terminal_paint(terminal, PAINT_NONE);
        put_message(stream, *warning);
        fputc('\n', stream);
    }
}

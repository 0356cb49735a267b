/* Compiles a metric's text, by recursive descent. */

#include "base/hash.h"
#include "base/text.h"
#include "reader/table/metric.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Definitions are copied into their users, so their total length needs a bound too. */
enum {
    LONGEST_TEXT = 64 << 10,
    DEEPEST_NESTING = 256,
    MOST_STEPS = 1 << 20
};

#define MAX_RANK "max_rank"

static const char *const reducers[] = {"min", "max", "sum", "avg"};
static const char *const thread_reducers[] = {"thread_min", "thread_max", "thread_sum",
                                              "thread_avg"};
static const char *const suffixes[] = {"_min", "_max", "_total", "_avg"};

struct parser {
    struct metrics *metrics;
    const char *text;
    const char *at;
    struct expression *out;
    int depth;
    const struct schema *schema;
    bool built_in; /* The user's definitions are out of sight. */
};

static _Noreturn void refuse(const struct parser *parser, const char *at, const char *cause) {
    struct arena *arena = parser->metrics->arena;
    size_t place = 1;
    for (const char *before = parser->text; before < at; before++)
        place += (*before & 0xc0) != 0x80;
    arena_fail(arena, EINVAL, "%s, at character %zu of \"%s\"", cause, place,
               arena_quote(arena, parser->text));
}

static void emit(struct parser *parser, struct step step) {
    if (++parser->metrics->step_count > MOST_STEPS)
        refuse(parser, parser->at, "the definitions grow too large when they are written out");
    struct metrics *metrics = parser->metrics;
    *ARRAY_PUSH(metrics->arena, parser->out->steps) = step;
    metrics->stack =
        arena_reserve(metrics->arena, metrics->stack, parser->out->steps.count + 1, sizeof(double));
}

static char peek(struct parser *parser) {
    parser->at += strspn(parser->at, " \t\r\n");
    return *parser->at;
}

static bool take(struct parser *parser, char c) {
    bool found = peek(parser) == c;
    parser->at += found;
    return found;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static size_t word_length(const char *text) {
    size_t length = 0;
    for (char c; (c = text[length]); length++)
        if (!(c == '_' || c & 0x80 || ((c | 32) >= 'a' && (c | 32) <= 'z') ||
              (length && (is_digit(c) || c == '.'))))
            break;
    return length;
}

static int index_in(const char *const list[4], const char *word, size_t length) {
    for (int i = 0; i < 4; i++)
        if (strlen(list[i]) == length && memcmp(list[i], word, length) == 0)
            return i;
    return -1;
}

/* The same, but "f/s" and its suffixed forms are one word. */
static size_t name_length(const char *text) {
    if (strncmp(text, "f/s", 3) == 0) {
        size_t rest = word_length(text + 2) - 1;
        if (!rest || index_in(suffixes, text + 3, rest) >= 0)
            return 3 + rest;
    }
    return word_length(text);
}

static struct definition *find_definition(const struct parser *parser, const char *name,
                                          enum operation operation) {
    FOR_EACH (definition, parser->metrics->definitions)
        if (!parser->built_in && !definition->replaced && definition->call.operation == operation &&
            strcmp(definition->name, name) == 0)
            return definition;
    return NULL;
}

static const struct step *find_function(const struct parser *parser, const char *name,
                                        enum operation operation) {
    const struct definition *definition = find_definition(parser, name, operation);
    if (definition)
        return &definition->call;
    for (const struct function_row *row = function_table; row->name; row++)
        if (row->call.operation == operation && strcmp(row->name, name) == 0)
            return &row->call;
    return NULL;
}

static enum unit emit_call(struct parser *parser, const char *name, struct step call) {
    call.index = (uint32_t)hash_text(name, strlen(name));
    emit(parser, call);
    return UNIT_NUMBER;
}

static enum unit emit_operator(struct parser *parser, const char *name, enum operation operation) {
    return emit_call(
        parser, name,
        *find_function(&(struct parser){parser->metrics, .built_in = true}, name, operation));
}

/* Moves the steps from `first` on into a reduction, and leaves its result in their place. */
static void emit_reduction(struct parser *parser, const char *at, size_t first, enum across across,
                           int reducer) {
    struct metrics *metrics = parser->metrics;
    struct reduction reduction = {.across = across};
    const struct column *spreads = schema_column_of(parser->schema, UNIT_SPREADS);
    if (!spreads)
        refuse(parser, at, "this table keeps no figures for each thread or rank");
    for (size_t i = first; i < parser->out->steps.count; i++) {
        if (parser->out->steps.items[i].operation == OP_REDUCED)
            refuse(parser, at, "a reduction cannot contain another");
        *ARRAY_PUSH(metrics->arena, reduction.operand.steps) = parser->out->steps.items[i];
    }
    parser->out->steps.count = first;
    emit(parser, (struct step){OP_REDUCED, metric_add_reduction(metrics, reduction),
                               .reducer = (enum reducer)reducer, .column = spreads});
}

static enum unit parse_sum(struct parser *parser);

static bool emit_counter(struct parser *parser, const char *name, enum unit *unit) {
    const struct column *counters = schema_column_of(parser->schema, UNIT_COUNTERS);
    uint32_t index = counters ? texts_find(parser->metrics->counters, name) : NONE;
    if (index != NONE)
        emit(parser, (struct step){OP_COUNTER, index, .column = counters});
    *unit = UNIT_COUNT;
    return index != NONE;
}

static bool is_time(const struct column *column) {
    return column->unit == UNIT_TIME || column->unit == UNIT_MOMENT;
}

/* How much of a column's name is that of its field, which is a time's without the _ns. */
static size_t field_length(const struct column *column) {
    if (!column->name || column->unit > UNIT_FLAG || column->flags & (NO_FIELD | METRIC | ONLY_TOP))
        return 0;
    return strlen(column->name) - (is_time(column) ? strlen("_ns") : 0);
}

/* Under its whole name, a time is in nanoseconds. */
static bool emit_column(struct parser *parser, const char *name, bool in_ns, enum unit *unit) {
    size_t length = strlen(name);
    FOR_EACH (item, parser->schema->columns) {
        const struct column *column = *item;
        size_t own = field_length(column);
        if (!own || (in_ns ? strcmp(column->name, name) != 0
                           : own != length || strncmp(column->name, name, length) != 0))
            continue;
        if (column->formula)
            parse_sum(&(struct parser){parser->metrics, column->formula, column->formula,
                                       parser->out, 0, parser->schema, true});
        else
            emit(parser,
                 (struct step){OP_FIELD, (uint32_t)hash_text(name, length),
                               .number = is_time(column) && !in_ns ? 1e9 : 1, .column = column});
        if (column->formula && in_ns) {
            emit(parser, (struct step){OP_NUMBER, .number = 1e9});
            emit_operator(parser, "*", OP_BINARY);
        }
        *unit = in_ns ? UNIT_COUNT : column->unit;
        return true;
    }
    return false;
}

static bool emit_field(struct parser *parser, const char *name, enum unit *unit) {
    const struct definition *definition = find_definition(parser, name, OP_NUMBER);
    if (definition) {
        FOR_EACH (step, definition->expression.steps)
            emit(parser, *step);
        *unit = definition->expression.unit;
        parser->out->format = definition->expression.format;
        return true;
    }
    if (emit_column(parser, name, false, unit))
        return true;
    char *end = NULL;
    double percent = name[0] == 'p' && is_digit(name[1]) ? strtod(name + 1, &end) : 0;
    const struct column *lengths = schema_column_of(parser->schema, UNIT_HISTOGRAM);
    if (end && !*end && percent <= 100 && lengths) {
        emit(parser, (struct step){OP_PERCENTILE, .number = percent, .column = lengths});
        *unit = UNIT_TIME;
        return true;
    }
    return emit_counter(parser, name, unit) || emit_column(parser, name, true, unit);
}

static _Noreturn void refuse_name(const struct parser *parser, const char *at, const char *name,
                                  bool is_function) {
    struct metrics *metrics = parser->metrics;
    struct nearest nearest = {.word = name};
    FOR_EACH (definition, metrics->definitions)
        if ((definition->call.operation != OP_NUMBER) == is_function)
            nearest_offer(&nearest, definition->name);
    if (is_function) {
        for (const struct function_row *row = function_table; row->name; row++)
            if (word_length(row->name))
                nearest_offer(&nearest, row->name);
        nearest_offer(&nearest, MAX_RANK);
        for (size_t i = 0; i < COUNT_OF(reducers); i++) {
            nearest_offer(&nearest, reducers[i]);
            nearest_offer(&nearest, thread_reducers[i]);
        }
    } else {
        FOR_EACH (counter, *metrics->counters)
            if (schema_column_of(parser->schema, UNIT_COUNTERS))
                nearest_offer(&nearest, *counter);
        size_t forms = schema_column_of(parser->schema, UNIT_SPREADS) ? COUNT_OF(suffixes) : 0;
        FOR_EACH (column, parser->schema->columns)
            for (size_t i = 0; field_length(*column) && i <= forms; i++)
                nearest_offer(&nearest,
                              arena_format(metrics->arena, "%.*s%s", (int)field_length(*column),
                                           (*column)->name, i ? suffixes[i - 1] : ""));
    }
    refuse(parser, at,
           arena_format(metrics->arena, "unknown %s '%s' (did you mean '%s'?)",
                        is_function ? "function" : "field", arena_quote(metrics->arena, name),
                        arena_quote(metrics->arena, nearest.best ? nearest.best : "name")));
}

static enum unit parse_name(struct parser *parser, const char *at, const char *name, bool quoted) {
    struct metrics *metrics = parser->metrics;
    enum unit unit;
    if ((quoted && emit_counter(parser, name, &unit)) || emit_field(parser, name, &unit))
        return unit;
    const char *suffix = strrchr(name, '_');
    int reducer = suffix ? index_in(suffixes, suffix, strlen(suffix)) : -1;
    size_t first = parser->out->steps.count;
    if (reducer >= 0 &&
        emit_field(parser, arena_copy(metrics->arena, name, (size_t)(suffix - name)), &unit)) {
        emit_reduction(parser, at, first, ACROSS_RANKS, reducer);
        return unit;
    }
    if (!metrics->any_counter || !schema_column_of(parser->schema, UNIT_COUNTERS))
        refuse_name(parser, at, name, false);
    texts_add(metrics->arena, metrics->counters, name);
    emit_counter(parser, name, &unit);
    return unit;
}

static void close_bracket(struct parser *parser) {
    if (!take(parser, ')'))
        refuse(parser, parser->at, "expected an operator or ')'");
}

static enum unit parse_call(struct parser *parser, const char *at, const char *name) {
    size_t first = parser->out->steps.count;
    enum unit unit = parse_sum(parser);
    bool binary = take(parser, ',');
    if (binary)
        parse_sum(parser);
    close_bracket(parser);
    const struct step *call = find_function(parser, name, binary ? OP_BINARY : OP_UNARY);
    if (call)
        return emit_call(parser, name, *call);
    int of_ranks =
        strcmp(name, MAX_RANK) == 0 ? REDUCE_MAX_RANK : index_in(reducers, name, strlen(name));
    int reducer = MAX(of_ranks, index_in(thread_reducers, name, strlen(name)));
    if (reducer >= 0 && !binary) {
        emit_reduction(parser, at, first, of_ranks >= 0 ? ACROSS_RANKS : ACROSS_THREADS, reducer);
        return reducer == REDUCE_MAX_RANK ? UNIT_ID : unit;
    }
    if (reducer < 0 && !find_function(parser, name, binary ? OP_UNARY : OP_BINARY))
        refuse_name(parser, at, name, true);
    refuse(parser, at,
           arena_format(parser->metrics->arena, "'%s' takes %s",
                        arena_quote(parser->metrics->arena, name),
                        binary ? "one argument" : "two arguments"));
}

static enum unit parse_operand(struct parser *parser) {
    struct arena *arena = parser->metrics->arena;
    char c = peek(parser);
    const char *at = parser->at;
    if (take(parser, '(')) {
        enum unit unit = parse_sum(parser);
        close_bracket(parser);
        return unit;
    }
    if (is_digit(c) || (c == '.' && is_digit(at[1]))) {
        char *end;
        emit(parser, (struct step){OP_NUMBER, .number = strtod(at, &end)});
        parser->at = end;
        return UNIT_NUMBER;
    }
    if (c == '"' || c == '\'') {
        const char *end = strchr(at + 1, c);
        if (!end)
            refuse(parser, at, "this quote is never closed");
        parser->at = end + 1;
        return parse_name(parser, at, arena_copy(arena, at + 1, (size_t)(end - at - 1)), true);
    }
    size_t length = name_length(at);
    if (!length)
        refuse(parser, at, "expected a number, a name or '('");
    const char *name = arena_copy(arena, at, length);
    parser->at += length;
    return take(parser, '(') ? parse_call(parser, at, name) : parse_name(parser, at, name, false);
}

/* A sign, or an operand with an optional power. Every kind of nesting passes through here. */
static enum unit parse_factor(struct parser *parser) {
    if (parser->depth++ > DEEPEST_NESTING)
        refuse(parser, parser->at, "the expression is nested over 256 deep");
    enum unit unit;
    if (take(parser, '-')) {
        parse_factor(parser);
        unit = emit_operator(parser, "neg", OP_UNARY);
    } else if (take(parser, '+')) {
        unit = parse_factor(parser);
    } else {
        unit = parse_operand(parser);
        if (take(parser, '^')) {
            parse_factor(parser);
            unit = emit_operator(parser, "pow", OP_BINARY);
        }
    }
    parser->depth--;
    return unit;
}

static enum unit parse_chain(struct parser *parser, const char *signs,
                             enum unit (*parse_part)(struct parser *parser)) {
    enum unit unit = parse_part(parser);
    while (peek(parser) && strchr(signs, *parser->at)) {
        char sign[] = {*parser->at++, 0};
        parse_part(parser);
        unit = emit_operator(parser, sign, OP_BINARY);
    }
    return unit;
}

static enum unit parse_product(struct parser *parser) {
    return parse_chain(parser, "*/", parse_factor);
}

static enum unit parse_sum(struct parser *parser) {
    return parse_chain(parser, "+-", parse_product);
}

static struct expression compile(const struct schema *schema, const char *text, bool built_in) {
    struct expression expression = {0};
    struct parser parser = {schema->metrics, text, text, &expression, 0, schema, built_in};
    if (strnlen(text, LONGEST_TEXT + 1) > LONGEST_TEXT)
        refuse(&parser, text + LONGEST_TEXT, "the expression is over 64 KiB long");
    peek(&parser);
    const char *after_name = parser.at + name_length(parser.at);
    expression.unit = parse_sum(&parser);
    if (peek(&parser))
        refuse(&parser, parser.at, "expected an operator");
    if (after_name[strspn(after_name, " ")]) /* A format goes with a definition's name alone. */
        expression.format = NULL;
    return expression;
}

struct expression metric_compile(struct metrics *metrics, const char *text) {
    return compile(metrics->schema, text, false);
}

struct expression metric_compile_built_in(const struct schema *schema, const char *text) {
    return compile(schema, text, true);
}

static void add_definition(struct metrics *metrics, struct definition definition) {
    const char *name = definition.name;
    if (!*name || name[name_length(name)])
        arena_fail(metrics->arena, EINVAL,
                   "'%s' is no name for a metric: use letters, digits and _",
                   arena_quote(metrics->arena, name));
    struct definition *old =
        find_definition(&(struct parser){.metrics = metrics}, name, definition.call.operation);
    if (old)
        old->replaced = true;
    *ARRAY_PUSH(metrics->arena, metrics->definitions) = definition;
}

void metric_define(struct metrics *metrics, const char *name, const char *text) {
    char *copy = arena_copy(metrics->arena, text, strlen(text));
    const char *format = metric_take_format(metrics->arena, copy);
    struct definition definition = {name, .expression = metric_compile(metrics, copy)};
    if (format)
        definition.expression.format = format;
    add_definition(metrics, definition);
}

void metric_define_function(struct metrics *metrics, const char *name, struct step call) {
    add_definition(metrics, (struct definition){name, .call = call});
}

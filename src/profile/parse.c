/* Compiles a metric's text, by recursive descent. */
#include "profile/fields.h"

#include "base/hash.h"
#include "base/text.h"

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
    bool built_in; /* The user's definitions are out of sight. */
};

static _Noreturn void refuse(const struct parser *parser, const char *at, const char *cause) {
    struct job *job = parser->metrics->job;
    size_t place = 1;
    for (const char *before = parser->text; before < at; before++)
        place += (*before & 0xc0) != 0x80;
    job_fail(job, EINVAL, "%s, at character %zu of \"%s\"", cause, place,
             job_quote(job, parser->text));
}

static void emit(struct parser *parser, struct step step) {
    if (++parser->metrics->step_count > MOST_STEPS)
        refuse(parser, parser->at, "the definitions grow too large when they are written out");
    *ARRAY_PUSH(parser->metrics->job, parser->out->steps) = step;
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
    for (size_t i = first; i < parser->out->steps.count; i++) {
        if (parser->out->steps.items[i].operation == OP_REDUCED)
            refuse(parser, at, "a reduction cannot contain another");
        *ARRAY_PUSH(metrics->job, reduction.operand.steps) = parser->out->steps.items[i];
    }
    parser->out->steps.count = first;
    emit(parser, (struct step){OP_REDUCED, metric_add_reduction(metrics, reduction),
                               .reducer = (enum reducer)reducer});
}

static enum unit parse_sum(struct parser *parser);

static bool emit_counter(struct parser *parser, const char *name, enum unit *unit) {
    uint32_t index = texts_find(parser->metrics->counters, name);
    if (index != NONE)
        emit(parser, (struct step){OP_COUNTER, .index = index});
    *unit = UNIT_COUNT;
    return index != NONE;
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
    for (const struct field_row *row = field_table; row->name; row++) {
        if (strcmp(row->name, name) != 0)
            continue;
        if (row->formula)
            parse_sum(&(struct parser){parser->metrics, row->formula, row->formula, parser->out, 0,
                                       true});
        else
            emit(parser, (struct step){OP_FIELD, .index = row->field});
        *unit = row->unit;
        return true;
    }
    char *end = NULL;
    double percent = name[0] == 'p' && is_digit(name[1]) ? strtod(name + 1, &end) : 0;
    if (end && !*end && percent <= 100) {
        emit(parser, (struct step){OP_PERCENTILE, .number = percent});
        *unit = UNIT_TIME;
        return true;
    }
    return emit_counter(parser, name, unit);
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
            nearest_offer(&nearest, *counter);
        nearest_offer(&nearest, "p50");
        nearest_offer(&nearest, "p99");
        for (const struct field_row *row = field_table; row->name; row++) {
            nearest_offer(&nearest, row->name);
            for (size_t i = 0; i < COUNT_OF(suffixes); i++)
                nearest_offer(&nearest, job_format(metrics->job, "%s%s", row->name, suffixes[i]));
        }
    }
    refuse(parser, at,
           job_format(metrics->job, "unknown %s '%s' (did you mean '%s'?)",
                      is_function ? "function" : "field", job_quote(metrics->job, name),
                      job_quote(metrics->job, nearest.best)));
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
        emit_field(parser, job_copy(metrics->job, name, (size_t)(suffix - name)), &unit)) {
        emit_reduction(parser, at, first, ACROSS_RANKS, reducer);
        return unit;
    }
    if (!metrics->any_counter)
        refuse_name(parser, at, name, false);
    texts_add(metrics->job, metrics->counters, name);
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
           job_format(parser->metrics->job, "'%s' takes %s", job_quote(parser->metrics->job, name),
                      binary ? "one argument" : "two arguments"));
}

static enum unit parse_operand(struct parser *parser) {
    struct job *job = parser->metrics->job;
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
        return parse_name(parser, at, job_copy(job, at + 1, (size_t)(end - at - 1)), true);
    }
    size_t length = name_length(at);
    if (!length)
        refuse(parser, at, "expected a number, a name or '('");
    const char *name = job_copy(job, at, length);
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

static struct expression compile(struct metrics *metrics, const char *text, bool built_in) {
    struct expression expression = {0};
    struct parser parser = {metrics, text, text, &expression, .built_in = built_in};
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
    return compile(metrics, text, false);
}

struct expression metric_compile_built_in(struct metrics *metrics, const char *text) {
    return compile(metrics, text, true);
}

static void add_definition(struct metrics *metrics, struct definition definition) {
    const char *name = definition.name;
    if (!*name || name[name_length(name)])
        job_fail(metrics->job, EINVAL, "'%s' is no name for a metric: use letters, digits and _",
                 job_quote(metrics->job, name));
    struct definition *old =
        find_definition(&(struct parser){.metrics = metrics}, name, definition.call.operation);
    if (old)
        old->replaced = true;
    *ARRAY_PUSH(metrics->job, metrics->definitions) = definition;
}

void metric_define(struct metrics *metrics, const char *name, const char *text) {
    char *copy = job_copy(metrics->job, text, strlen(text));
    const char *format = metric_take_format(metrics->job, copy);
    struct definition definition = {name, .expression = metric_compile(metrics, copy)};
    if (format)
        definition.expression.format = format;
    add_definition(metrics, definition);
}

void metric_define_function(struct metrics *metrics, const char *name, struct step call) {
    add_definition(metrics, (struct definition){name, .call = call});
}

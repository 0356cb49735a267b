#include "base/syntax/slow_rules.h"

#include "base/quantity.h"
#include "base/text.h"

#include <string.h>

struct rule {
    char pattern[512];
    int64_t threshold_ns;
};

/* Reads one rule, and moves `*rules` past it, to NULL after the last. */
static bool next_rule(const char **rules, struct rule *rule) {
    size_t length = strcspn(*rules, ",");
    if (length >= sizeof rule->pattern)
        return false;
    text_copy(rule->pattern, length + 1, *rules);
    *rules = (*rules)[length] ? *rules + length + 1 : NULL;
    /* A colon serves too, since a shell takes an unquoted > for itself. */
    char *sign = rule->pattern + length;
    while (sign > rule->pattern && *sign != '>' && *sign != ':')
        sign--;
    if (sign <= rule->pattern + strspn(rule->pattern, " "))
        return false;
    *sign = 0;
    return quantity_parse(sign + 1, QUANTITY_DURATION, &rule->threshold_ns) &&
           rule->threshold_ns > 0;
}

bool slow_rules_valid(const char *rules) {
    for (struct rule rule; rules;)
        if (!next_rule(&rules, &rule))
            return false;
    return true;
}

int64_t slow_rules_threshold(const char *rules, const char *name) {
    int64_t least = 0;
    for (struct rule rule; rules && next_rule(&rules, &rule);)
        if (patterns_match(rule.pattern, name) && (!least || rule.threshold_ns < least))
            least = rule.threshold_ns;
    return least;
}

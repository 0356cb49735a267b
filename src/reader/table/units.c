#include "reader/table/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static int decimals_for(double size) {
    if (size < 9.995)
        return 2;
    return size < 99.95 ? 1 : 0;
}

static struct readable readable_time(double value, bool aligned) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;
    for (; unit + 1 < COUNT_OF(units) && fabs(value) >= 999.5; unit++)
        value /= 1000;
    const char *name = units[unit];
    if (fabs(value) >= 36000) {
        value /= 3600;
        name = "h";
    }
    struct readable out;
    snprintf(out.text, sizeof out.text, "%.*f %-*s", unit ? decimals_for(fabs(value)) : 0, value,
             aligned ? 2 : 0, name);
    return out;
}

static struct readable readable_count(double value) {
    struct readable out;
    if (fabs(value) >= 1e7) {
        const char *prefix = "MGTPE";
        for (value /= 1e6; prefix[1] && fabs(value) >= 999.5; prefix++)
            value /= 1000;
        snprintf(out.text, sizeof out.text, "%.*f %c", decimals_for(fabs(value)), value, *prefix);
        return out;
    }
    char digits[16];
    snprintf(digits, sizeof digits, "%.*f", value == (double)(long)value ? 0 : 1, fabs(value));
    char *at = stpcpy(out.text, value < 0 ? "-" : "");
    size_t whole = strcspn(digits, ".");
    for (size_t i = 0; digits[i]; i++) {
        if (i && i < whole && (whole - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    *at = 0;
    return out;
}

/* `prefixes` has a letter for each step. */
static struct readable scaled(double value, double step, const char *prefixes, const char *unit,
                              bool aligned) {
    const char *prefix = prefixes;
    for (; prefix[1] && fabs(value) >= 999.5; prefix++)
        value /= step;
    bool plain = prefix == prefixes;
    bool binary = step == 1024;
    struct readable out;
    snprintf(out.text, sizeof out.text, "%.*f %.*s%s%s%*s", plain ? 0 : decimals_for(fabs(value)),
             value, !plain, prefix, binary && !plain ? "i" : "", unit,
             aligned && plain ? 1 + binary : 0, "");
    return out;
}

struct readable readable(double value, enum unit unit, bool aligned) {
    struct readable out = {"-"};
    if (isnan(value))
        return out;
    if (fabs(value) >= 1e20 || (unit == UNIT_NUMBER && fabs(value) >= 1e12))
        snprintf(out.text, sizeof out.text, "%.4e", value);
    else if (unit == UNIT_TIME)
        return readable_time(value, aligned);
    else if (unit == UNIT_MOMENT)
        snprintf(out.text, sizeof out.text, "%.6f s", value / 1e9);
    else if (unit == UNIT_ID || unit == UNIT_FLAG)
        snprintf(out.text, sizeof out.text, "%.0f", value);
    else if (unit == UNIT_BYTES || unit == UNIT_BYTE_RATE || unit == UNIT_GIB)
        return scaled(unit == UNIT_GIB ? value * 0x1p30 : value, 1024, " KMGTPE",
                      unit == UNIT_BYTE_RATE ? "B/s" : "B", aligned);
    else if (unit == UNIT_GFLOP || unit == UNIT_GFLOP_RATE)
        return scaled(value * 1e9, 1000, " kMGTPE", unit == UNIT_GFLOP ? "FLOP" : "FLOP/s",
                      aligned);
    else if (unit == UNIT_COUNT)
        return readable_count(value);
    else
        snprintf(out.text, sizeof out.text, unit == UNIT_PERCENT ? "%.1f%%" : "%.4f", value);
    return out;
}

struct readable marked(struct readable figure, bool is_estimate) {
    if (!is_estimate || strcmp(figure.text, "-") == 0)
        return figure;
    struct readable out;
    snprintf(out.text, sizeof out.text, ESTIMATE_MARK "%.*s", (int)sizeof out.text - 2,
             figure.text);
    return out;
}

double percent_of(double part, double whole) {
    return whole > 0 ? 100 * part / whole : NAN;
}

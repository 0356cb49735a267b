#include "base/format.h"

#include "base/digits.h"

#include <stdbool.h>
#include <string.h>

enum {
    NUMBER_SIZE = 32
};

/* Writes backwards from the end of `room`, and returns the start. */
static const char *put_number(char room[NUMBER_SIZE], char kind, uint64_t value, uint64_t width) {
    bool negative = kind == 'd' && (int64_t)value < 0;
    unsigned base = kind == 'x' ? 16 : 10;
    char *end = room + NUMBER_SIZE - 1;
    char *at = end;
    *end = 0;
    value = negative ? -value : value;
    do
        *--at = "0123456789abcdef"[value % base];
    while ((value /= base) || (uint64_t)(end - at) + negative < MIN(width, NUMBER_SIZE - 2));
    if (negative)
        *--at = '-';
    return at;
}

void format_list(char *out, size_t size, const char *format, va_list arguments) {
    const char *last = out + size - 1;
    for (; *format; format++) {
        char room[NUMBER_SIZE] = {*format};
        const char *piece = room;
        if (*format == '%' && *++format != '%') {
            uint64_t width = digits_read(format);
            format += strspn(format, "0123456789");
            bool is_long = *format == 'l' || *format == 'z';
            format += is_long;
            if (*format == 's')
                piece = va_arg(arguments, const char *);
            else if (is_long)
                piece = put_number(room, *format, va_arg(arguments, uint64_t), width);
            else if (*format == 'd')
                piece = put_number(room, 'd', (uint64_t)(int64_t)va_arg(arguments, int), width);
            else
                piece = put_number(room, *format, va_arg(arguments, unsigned), width);
        }
        while (*piece && out < last)
            *out++ = *piece++;
    }
    *out = 0;
}

void format_text(char *out, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    format_list(out, size, format, arguments);
    va_end(arguments);
}

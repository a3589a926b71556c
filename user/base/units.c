#include "base/units.h"

#include <math.h>
#include <stdio.h>

#include "base/log.h"

#define SMALLEST_SHOWN_FRACTION 0.0005
#define SECOND_NS 1e9
#define LONGEST_DURATION_DAYS 3650
#define DAY_NS (86400 * SECOND_NS)

struct unit {
    const char *name;
    double size;
    double limit; /* a value from here on is shown in the next unit */
};

static const struct unit time_units[] = {
    {"ns", 1, 999.5},
    {"µs", 1e3, 999.5},
    {"ms", 1e6, 999.5},
    {"s", SECOND_NS, 599.5},
    {"min", 60 * SECOND_NS, 179.5},
    {"h", 3600 * SECOND_NS, INFINITY},
};

static const struct unit byte_units[] = {
    {"B", 1, 1023.5},          {"KiB", 0x1p10, 1023.5}, {"MiB", 0x1p20, 1023.5},
    {"GiB", 0x1p30, 1023.5},   {"TiB", 0x1p40, 1023.5}, {"PiB", 0x1p50, 1023.5},
    {"EiB", 0x1p60, INFINITY},
};

static const struct {
    const char *spellings;
    double ns;
} typed_units[] = {
    {" ns nsec nanosecond nanoseconds ", 1},
    {" us µs μs usec microsecond microseconds ", 1e3},
    {" ms msec millisecond milliseconds ", 1e6},
    {" s sec secs second seconds ", SECOND_NS},
    {" m min mins minute minutes ", 60 * SECOND_NS},
    {" h hr hrs hour hours ", 3600 * SECOND_NS},
    {" d day days ", DAY_NS},
};

static const struct unit *unit_for(const struct unit *unit, u64 value)
{
    while ((double)value / unit->size >= unit->limit)
        unit++;
    return unit;
}

static int decimals_for(const struct unit *unit, u64 value)
{
    double scaled = (double)value / unit->size;

    if (unit->size == 1 || scaled >= 99.95)
        return 0;
    return scaled >= 9.995 ? 1 : 2;
}

static struct quantity G_GNUC_PRINTF(1, 2) quantity(const char *format, ...)
{
    struct quantity result;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(result.text, sizeof(result.text), format, arguments);
    va_end(arguments);
    return result;
}

static struct quantity in_best_unit(const struct unit *units, u64 value)
{
    const struct unit *unit = unit_for(units, value);

    return quantity("%.*f %s", decimals_for(unit, value), (double)value / unit->size, unit->name);
}

struct quantity units__time(u64 ns)
{
    return in_best_unit(time_units, ns);
}

struct quantity units__estimated_time(u64 ns, u64 error_ns)
{
    const struct unit *unit = unit_for(time_units, MAX(ns, error_ns));
    int decimals = decimals_for(unit, MAX(ns, error_ns));
    double last_digit_ns = unit->size / pow(10, decimals);
    double error = ceil((double)error_ns / last_digit_ns) / pow(10, decimals);

    if (error_ns == 0)
        return quantity("~%s", units__time(ns).text);
    return quantity("~%.*f %s ±%.*f", decimals, (double)ns / unit->size, unit->name, decimals,
                    error);
}

struct quantity units__bytes(u64 bytes)
{
    return in_best_unit(byte_units, bytes);
}

struct quantity units__count(u64 count)
{
    if (count < 1000)
        return quantity("%llu", count);

    struct quantity digits = quantity("%llu", count), result = {0};
    size_t length = strlen(digits.text);
    char *next = result.text;

    for (size_t i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits.text[i];
    }
    return result;
}

struct quantity units__least_percent(double fraction)
{
    return units__percent(fraction < SMALLEST_SHOWN_FRACTION ? 0 : fraction);
}

struct quantity units__percent(double fraction)
{
    if (!isfinite(fraction))
        return quantity("n/a");
    if (fraction > 0 && fraction < SMALLEST_SHOWN_FRACTION)
        return quantity("<0.1%%");
    return quantity("%.1f%%", 100 * fraction);
}

static const char *skip_spaces(const char *text)
{
    while (g_ascii_isspace(*text))
        text++;
    return text;
}

/* Reads an unsigned decimal number and the spaces around it. */
static bool take_number(const char **text, double *number)
{
    const char *start = skip_spaces(*text);
    char *end;

    *number = g_ascii_strtod(start, &end);
    *text = skip_spaces(end);
    return end > start && strspn(start, "0123456789.eE+-") >= (size_t)(end - start) &&
           !signbit(*number);
}

/* Returns the length of the unit in nanoseconds, or 0 if there is no such unit. */
static double take_time_unit(const char **text)
{
    size_t length = strcspn(*text, "0123456789. \t\r\n");
    g_autofree char *word = g_ascii_strdown(*text, (gssize)length);
    g_autofree char *spaced = g_strconcat(" ", word, " ", NULL);

    *text = skip_spaces(*text + length);
    for (size_t i = 0; i < G_N_ELEMENTS(typed_units); i++)
        if (strstr(typed_units[i].spellings, spaced))
            return typed_units[i].ns;
    return 0;
}

static bool sum_duration(const char *text, double *total_ns)
{
    bool first = true;

    do {
        double number;

        if (!take_number(&text, &number))
            return false;

        double unit_ns = first && !*text ? SECOND_NS : take_time_unit(&text);

        if (unit_ns == 0)
            return false;
        *total_ns += number * unit_ns;
        first = false;
    } while (*text);
    return true;
}

bool units__parse_duration(const char *text, u64 *ns, GError **error)
{
    double total_ns = 0;

    if (!sum_duration(text, &total_ns))
        return fail(error, "'%s' is not a duration; write it like 500ms, 10s, 1.5min or 2h", text);
    if (total_ns < 1 || total_ns > LONGEST_DURATION_DAYS * DAY_NS)
        return fail(error, "the duration '%s' is out of range; give one from 1 ns to %d days", text,
                    LONGEST_DURATION_DAYS);
    *ns = (u64)llround(total_ns);
    return true;
}

bool units__parse_percent(const char *text, double *percent, GError **error)
{
    const char *rest = text;
    double number;

    if (!take_number(&rest, &number) || *skip_spaces(rest + (*rest == '%')) || number <= 0 ||
        number > 100)
        return fail(error,
                    "'%s' is not a percentage above 0 and up to 100; write it like 3 or 0.5%%",
                    text);
    *percent = number;
    return true;
}

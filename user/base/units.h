/* Quantities as people read and type them. */
#pragma once

#include <glib.h>

#include "bpf/shared/types.h"

/* Returned by value, so that units__time(ns).text can stand in a printf call. */
struct quantity {
    char text[48];
};

/* Three significant digits: "850 ns", "1.20 ms", "73.4 s", "12.5 min", "3.10 h". */
struct quantity units__time(u64 ns);
/* "~1.20 s ±0.05", with the error in the same unit and rounded up; an error of 0 is left out. */
struct quantity units__estimated_time(u64 ns, u64 error_ns);
/* "512 B", "1.50 KiB", "20.0 GiB". */
struct quantity units__bytes(u64 bytes);
/* Every digit: "1,234,567". */
struct quantity units__count(u64 count);
/* 0.5 gives "50.0%"; a fraction that is not finite gives "n/a". */
struct quantity units__percent(double fraction);
/* For a lower bound, before which "<0.1%" would make no sense. */
struct quantity units__least_percent(double fraction);

/* A positive time such as "10s", "1.5 min", "500MS" or "1h 30m"; a bare number is seconds. */
bool units__parse_duration(const char *text, u64 *ns, GError **error);
/* A share above 0 and up to 100: "3" and "3%" both give 3.0. */
bool units__parse_percent(const char *text, double *percent, GError **error);

#include "base/spelling.h"

#include <glib.h>

#define LONGEST_NAME 64

/* Insertions, deletions, replacements and swaps of neighbours, in any letter case. */
static size_t count_edits(const char *typed, const char *name)
{
    g_autofree char *a = g_ascii_strdown(typed, -1), *b = g_ascii_strdown(name, -1);
    size_t rows = MIN(strlen(a), LONGEST_NAME), columns = MIN(strlen(b), LONGEST_NAME);
    unsigned edits[LONGEST_NAME + 1][LONGEST_NAME + 1] = {0};

    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            edits[i][j] = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
            edits[i][j] = MIN(edits[i][j], edits[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                edits[i][j] = MIN(edits[i][j], edits[i - 2][j - 2] + 1);
        }
    }
    return edits[rows][columns];
}

const char *spelling__nearest(const char *typed, const char *const *names)
{
    const char *nearest = NULL;
    size_t fewest = G_MAXSIZE;

    for (; *names; names++) {
        size_t edits = count_edits(typed, *names);

        if (edits < fewest && edits <= MAX(strlen(*names) / 3, 1)) {
            nearest = *names;
            fewest = edits;
        }
    }
    return nearest;
}

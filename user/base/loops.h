/* Loops over GLib's arrays. */
#pragma once

#include <glib.h>

/* Runs through a GArray of the given type with a pointer. */
#define FOR_EACH_ELEMENT(type, item, array)                                                        \
    for (__typeof__(type) *(item) = (void *)(array)->data;                                         \
         (item) && (item) < &g_array_index(array, type, (array)->len); (item)++)

/* Iterates over a GPtrArray that the body does not shorten. */
#define FOR_EACH(type, item, array)                                                                \
    for (guint item##_index = 0; item##_index < (array)->len; item##_index++)                      \
        for (__typeof__(type) *(item) = (array)->pdata[item##_index], *item##_once = (item);       \
             item##_once; item##_once = NULL)

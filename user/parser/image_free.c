/* Frees an image, with the tables that the other files of this folder have added to it. */
#include <unistd.h>

#include "parser/image.h"
#include "parser/scopes.h"

// NOLINTNEXTLINE(misc-no-recursion): a shared file has none of its own
void image__free(struct image *image)
{
    if (!image)
        return;
    scope_index__free(image->scopes);
    debug_info__free(image->debug);
    unwind_tables__free(image->unwind);
    image__free(image->shared);
    close(image->fd);
    g_clear_pointer(&image->slots, g_hash_table_unref);
    g_clear_pointer(&image->functions, g_array_unref);
    g_free(image->soname);
    g_free(image->sections);
    g_free(image);
}

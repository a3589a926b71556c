#include <zstd.h>

#include "base/log.h"
#include "base/output.h"
#include "record/encode.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_CCtx, ZSTD_freeCCtx)

/* Returns 0 or a zstd error. The stream keeps its own errors. */
static size_t compress_line(ZSTD_CCtx *context, const GString *line, bool is_last, FILE *stream)
{
    ZSTD_inBuffer input = {line->str, line->len, 0};
    char buffer[1 << 15];
    size_t pending;

    do {
        ZSTD_outBuffer output = {buffer, sizeof(buffer), 0};

        pending =
            ZSTD_compressStream2(context, &output, &input, is_last ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(pending))
            return pending;
        fwrite(buffer, 1, output.pos, stream);
    } while (is_last ? pending > 0 : input.pos < input.size);
    return 0;
}

static size_t write_lines(const struct record *record, ZSTD_CCtx *context, FILE *stream)
{
    const GPtrArray *ranks = record->ranks;
    struct encoder *encoder = encoder__new();
    g_autoptr(GString) line = g_string_new(NULL);

    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    /* A dry run, since the header lists the stacks of all ranks. */
    for (guint i = 0; i < ranks->len; i++)
        encoder__write_rank(encoder, ranks->pdata[i], g_string_truncate(line, 0));
    encoder__write_header(encoder, record, g_string_truncate(line, 0));

    size_t status = compress_line(context, line, ranks->len == 0, stream);

    for (guint i = 0; i < ranks->len && status == 0; i++) {
        encoder__write_rank(encoder, ranks->pdata[i], g_string_truncate(line, 0));
        status = compress_line(context, line, i + 1 == ranks->len, stream);
    }
    encoder__free(encoder);
    return status;
}

bool record__save(const struct record *record, const char *path, GError **error)
{
    g_autoptr(ZSTD_CCtx) context = ZSTD_createCCtx();

    if (!context)
        return fail(error, "cannot write %s: out of memory", path);

    g_autoptr(output_t) output = output__open(path, error);

    if (!output)
        return false;

    size_t status = write_lines(record, context, output__stream(output));

    if (status != 0)
        return fail(error, "cannot compress %s: %s", path, ZSTD_getErrorName(status));
    return output__commit(output, error);
}

GBytes *record__to_bytes(const struct record *record)
{
    g_autoptr(ZSTD_CCtx) context = ZSTD_createCCtx();
    char *bytes = NULL;
    size_t length = 0;
    FILE *stream = context ? open_memstream(&bytes, &length) : NULL;

    if (!stream)
        return NULL;

    bool failed = write_lines(record, context, stream) != 0 || ferror(stream);

    if (fclose(stream) == 0 && !failed)
        return g_bytes_new_take(bytes, length);
    g_free(bytes);
    return NULL;
}

bool record__check_writable(const char *path, GError **error)
{
    g_autoptr(output_t) output = output__open(path, error);

    if (!output)
        return false;
    /* Only a write shows that the disk is full. */
    fputc('\n', output__stream(output));
    return output__flush(output, error);
}

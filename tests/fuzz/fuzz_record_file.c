/* A record's file, packed or as its lines of text. */
#include "every_report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(record_t) record =
        size && *data == '{' ? load_text(data, size) : load_packed(data, size);

    report_on(record, record);
    return 0;
}

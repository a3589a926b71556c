/* The monitor's settings file. */
#include "fuzz_support.h"
#include "monitor/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    struct monitor_config config;

    config__init(&config);

    bool loaded = config__load(&config, scratch_file(data, size), &error);

    g_assert(loaded == !error);
    config__clear(&config);
    return 0;
}

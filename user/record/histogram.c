#include "record/record.h"

struct histogram *histogram__new(const u64 buckets[HISTOGRAM_BUCKETS])
{
    unsigned first = 0, end = HISTOGRAM_BUCKETS;

    while (first < end && !buckets[first])
        first++;
    while (end > first && !buckets[end - 1])
        end--;
    if (first == end)
        return NULL;

    size_t bytes = (end - first) * sizeof(u64);
    struct histogram *histogram = g_malloc(sizeof(*histogram) + bytes);

    histogram->first = first;
    histogram->length = end - first;
    memcpy(histogram->counts, &buckets[first], bytes);
    return histogram;
}

void histogram__add_to(const struct histogram *histogram, u64 buckets[HISTOGRAM_BUCKETS])
{
    for (unsigned i = 0; histogram && i < histogram->length; i++)
        buckets[histogram->first + i] += histogram->counts[i];
}

u64 histogram__bucket_start(unsigned bucket)
{
    return bucket ? 1ULL << (bucket - 1) : 0;
}

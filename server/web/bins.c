#include "web/bins.h"

#include "web/page.h"

enum { MAX_BINS = 96 };

json_t *bins_json(const Histogram *histogram) {
    if (!histogram->count)
        return NULL;
    size_t first = histogram_bucket(histogram, histogram->min),
           last = histogram_bucket(histogram, histogram->max);
    int64_t low = histogram_bucket_middle(histogram, first),
            high = histogram_bucket_middle(histogram, last);
    int shift = 0; // no bin is narrower than a bucket
    while ((high >> shift) - (low >> shift) >= MAX_BINS ||
           high >> shift >= 2 << histogram->precision)
        shift++;
    double counts[MAX_BINS] = {0};
    for (size_t bucket = first; bucket <= last; bucket++)
        counts[(histogram_bucket_middle(histogram, bucket) >> shift) - (low >> shift)] +=
            (double)histogram->buckets[bucket];
    return json_pack("{sI sI so}", "first", (json_int_t)(low >> shift), "width",
                     (json_int_t)1 << shift, "counts",
                     page_column(counts, (size_t)((high >> shift) - (low >> shift) + 1), 1));
}

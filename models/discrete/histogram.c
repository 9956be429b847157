#include "discrete/histogram.h"

#include <math.h>
#include <string.h>

enum {
    MOST_BINS = 8192 /* twice the number of signs and exponents, so rounding always makes room */
};

/* Ties go to the even neighbour, so that rounding again and again adds no bias. */
static double rounded(double value, unsigned lost_bits) {
    uint64_t bits = 0, unit = UINT64_C(1) << lost_bits;
    memcpy(&bits, &value, sizeof bits);
    bits = (bits + (unit - 1 + (bits >> lost_bits & 1)) / 2) & ~(unit - 1);
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void coarsen(qd_histogram *histogram) {
    qd_bin *bins = histogram->bins.items;
    size_t kept = 0;
    histogram->lost_bits++;
    for (size_t i = 0; i < histogram->bins.count; i++) {
        qd_bin bin = {rounded(bins[i].value, histogram->lost_bits), bins[i].weight};
        if (kept > 0 && bins[kept - 1].value == bin.value)
            bins[kept - 1].weight += bin.weight;
        else
            bins[kept++] = bin;
    }
    histogram->bins.count = kept;
}

static size_t first_not_below(const qd_histogram *histogram, double value) {
    size_t low = 0, high = histogram->bins.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (histogram->bins.items[middle].value < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool qd_histogram_add(qd_histogram *histogram, qd_bin sample) {
    sample.value = rounded(sample.value, histogram->lost_bits);
    size_t place = first_not_below(histogram, sample.value), count = histogram->bins.count;
    if (place < count && histogram->bins.items[place].value == sample.value) {
        histogram->bins.items[place].weight += sample.weight;
        return true;
    }
    if (!QD_RESERVE(&histogram->bins, count + 1))
        return false;
    qd_bin *bin = &histogram->bins.items[place];
    memmove(bin + 1, bin, (count - place) * sizeof *bin);
    *bin = sample;
    histogram->bins.count++;
    while (histogram->bins.count > MOST_BINS)
        coarsen(histogram);
    return true;
}

double qd_histogram_reach(const qd_histogram *histogram, qd_bin extra, double weight) {
    double so_far = 0;
    for (size_t i = 0; i < histogram->bins.count; i++) {
        qd_bin bin = histogram->bins.items[i];
        if (extra.value < bin.value && so_far + extra.weight >= weight)
            break;
        so_far += bin.weight;
        if (so_far + (extra.value <= bin.value ? extra.weight : 0) >= weight)
            return bin.value;
    }
    return extra.weight > 0 ? extra.value : INFINITY;
}

void qd_histogram_archive(qd_histogram *histogram, qd_archive *archive) {
    qd_archive_bytes(archive, &histogram->lost_bits, sizeof histogram->lost_bits);
    qd_archive_array(archive, &histogram->bins.items, &histogram->bins.count, sizeof(qd_bin));
    if (qd_is_restoring(archive))
        histogram->bins.capacity = histogram->bins.count;
}

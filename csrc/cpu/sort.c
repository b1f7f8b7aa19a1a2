// Sorting, selecting and searching, by the keys that the GPU uses too.
#include "core/basics/dtype.h"
#include "core/runtime/device.h"
#include "cpu/entries.h"
#include "ops/order.h"

enum { SHORT_ROW = 48, DIGITS = 256 };

typedef struct {
    uint64_t key;
    int64_t position;
} item;

typedef struct {
    tc_order order;
    int size;
} encoding;

static encoding encoding_of(const tc_rows *rows, bool merges_zeros) {
    return (encoding){{tc_dtypes[rows->dtype].kind, rows->descending, merges_zeros},
                      tc_itemsize(rows->dtype)};
}

static inline uint64_t key_at(encoding e, const char *values, int64_t i) {
    uint32_t narrow = 0;
    uint64_t wide = 0;
    if (e.size == 4) return memcpy(&narrow, values + 4 * i, 4), tc_order_key(e.order, 4, narrow);
    return memcpy(&wide, values + 8 * i, 8), tc_order_key(e.order, 8, wide);
}

// Into the sorted items[0 .. end), behind its equals.
static inline void insert(item *items, int64_t end, item added) {
    for (; end > 0 && items[end - 1].key > added.key; end--)
        items[end] = items[end - 1];
    items[end] = added;
}

// Least significant byte first. Returns whichever of the two buffers has the result.
static item *radix_sort(item *items, item *spare, int64_t length, int size) {
    int64_t starts[sizeof(uint64_t)][DIGITS];
    memset(starts, 0, (size_t)size * sizeof *starts);
    for (int64_t i = 0; i < length; i++)
        for (int byte = 0; byte < size; byte++)
            starts[byte][items[i].key >> 8 * byte & 0xff]++;
    for (int byte = 0; byte < size; byte++) {
        int64_t *start = starts[byte], sum = 0;
        if (start[items[0].key >> 8 * byte & 0xff] == length) continue;
        for (int digit = 0; digit < DIGITS; digit++) {
            sum += start[digit];
            start[digit] = sum - start[digit];
        }
        for (int64_t i = 0; i < length; i++)
            spare[start[items[i].key >> 8 * byte & 0xff]++] = items[i];
        item *sorted = spare;
        spare = items;
        items = sorted;
    }
    return items;
}

static const item *sort_row(encoding e, const char *values, int64_t length, item *room) {
    for (int64_t i = 0; i < length; i++) {
        room[i] = (item){key_at(e, values, i), i};
        if (length <= SHORT_ROW) insert(room, i, room[i]);
    }
    return length <= SHORT_ROW ? room : radix_sort(room, room + length, length, e.size);
}

tc_status tc_cpu_sort(tc_device *device, const tc_rows *rows, char *sorted, int64_t *positions) {
    encoding e = encoding_of(rows, !sorted);
    int64_t length = rows->length;
    tc_block *room = NULL;
    tc_status status = tc_pool_allocate(device->pool, 2 * length * (int64_t)sizeof(item), &room);
    if (status != TC_OK) return status;
    void *host = tc_cpu_begin(rows->rows * length);
    for (int64_t first = 0; first < rows->rows * length; first += length) {
        const item *items =
            sort_row(e, rows->values + first * e.size, length, (item *)tc_block_data(room));
        for (int64_t i = 0; i < length; i++) {
            if (!sorted)
                positions[first + i] = items[i].position;
            else if (e.size == 4)
                ((uint32_t *)sorted)[first + i] =
                    (uint32_t)tc_order_element(e.order, 4, items[i].key);
            else
                ((uint64_t *)sorted)[first + i] = tc_order_element(e.order, 8, items[i].key);
        }
    }
    tc_cpu_end(host);
    tc_pool_free(room);
    return TC_OK;
}

tc_status tc_cpu_select(tc_device *device, const tc_rows *rows, int count, int64_t *positions) {
    (void)device;
    encoding e = encoding_of(rows, true);
    item best[TC_MAX_SELECTED] = {0};
    void *host = tc_cpu_begin(rows->rows * rows->length);
    for (int64_t row = 0; row < rows->rows; row++) {
        for (int64_t i = 0; i < rows->length; i++) {
            item next = {key_at(e, rows->values, row * rows->length + i), i};
            if (i < count || next.key < best[count - 1].key)
                insert(best, i < count ? i : count - 1, next);
        }
        for (int i = 0; i < count; i++)
            positions[row * count + i] = best[i].position;
    }
    tc_cpu_end(host);
    return TC_OK;
}

tc_status tc_cpu_search(tc_device *device, const tc_rows *row, const char *queries, int64_t count,
                        bool right, int64_t *positions) {
    (void)device;
    encoding e = encoding_of(row, true);
    void *host = tc_cpu_begin(count);
    for (int64_t i = 0; i < count; i++) {
        uint64_t query = key_at(e, queries, i);
        int64_t low = 0, high = row->length;
        while (low < high) {
            int64_t middle = low + (high - low) / 2;
            uint64_t key = key_at(e, row->values, middle);
            bool is_before = right ? key <= query : key < query;
            low = is_before ? middle + 1 : low;
            high = is_before ? high : middle;
        }
        positions[i] = low;
    }
    tc_cpu_end(host);
    return TC_OK;
}

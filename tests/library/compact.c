#include "check.h"

#include <string.h>

static void check_compaction(const Table *rows, const Table *mask, Layout layout) {
    const int64_t count = table_places(rows);
    const size_t bytes = table_row_bytes(rows);
    const Table blank = poisoned(table_like(rows));
    const Table expected = table_copy(&blank);
    int64_t kept = 0;
    for (int64_t row = 0; row < count; row++) {
        if (table_get(mask, row, 0) != 0) {
            memcpy((char *)expected.data + kept++ * bytes, (char *)rows->data + row * bytes, bytes);
        }
    }
    FOR_ALL_BACKENDS(backend) {
        name_call("compact %lld %s rows of %d x %s on the %s", (long long)count,
                  layout_name(layout), rows->components, type_name(rows->type), backend->name);
        const Staged selection = stage(mask, layout == PACKED ? PACKED : SHIFTED, backend);
        const Staged from = stage(rows, layout, backend);
        const Staged to = stage(&blank, 2 * layout % LAYOUTS, backend);
        const silt_options options = options_for(backend);
        silt_report report = SILT_REPORT();
        require_ok(
            silt_compact(count, selection.array.data, &from.array, &to.array, &options, &report),
            &report);
        require_counts(
            &report, &(silt_report){.used = kept, .unselected = count - kept, .first_invalid = -1});
        const Table result = fetch(&to);
        require_same_bits(&result, &expected, "the kept rows, then nothing");
        require_untouched(&from, "the rows");
        require_untouched(&selection, "the mask");
    }
    arena_clear();
}

static Table random_mask(int64_t count, double share) {
    const Table mask = table_rows(SILT_UINT8, 1, count);
    for (int64_t row = 0; row < count; row++) {
        table_set(&mask, row, 0, random_chance(share) ? 1 << random_below(8) : 0);
    }
    return mask;
}

static void keeps_the_selected_rows_in_order_at_every_size(void) {
    static const int64_t counts[] = {0,    1,    33,   4097,  31,    32,     64,     255,
                                     1024, 1025, 2048, 16383, 65537, 262144, 1100001};
    static const double shares[] = {0.5, 1, 0, 0.01};
    for (int k = 0; k < full_or_quick(COUNT_OF(counts), 4); k++) {
        for (int share = 0; share < (counts[k] < 100000 ? COUNT_OF(shares) : 1); share++) {
            name_case("a share of %g", shares[share]);
            const Table rows = random_values(SILT_INT32, 1, counts[k]);
            const Table mask = random_mask(counts[k], shares[share]);
            check_compaction(&rows, &mask, PACKED);
        }
    }
}

static void takes_every_type_and_layout(void) {
    for (silt_type type = SILT_FLOAT32; type <= SILT_INT64; type++) {
        for (int k = 0; k < full_or_quick(LAYOUTS, 1); k++) {
            const Table rows = random_values(type, k == 1 ? 64 : 1 + (int)random_below(5), 700);
            const Table mask = random_mask(700, 0.5);
            check_compaction(&rows, &mask, (k + type) % LAYOUTS);
        }
    }
}

Test(compact, is_stable) {
    keeps_the_selected_rows_in_order_at_every_size();
    takes_every_type_and_layout();
}

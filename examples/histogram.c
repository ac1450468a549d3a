/* Counts indices: with no values, an int64 table receives exact counts. */
#include "example.h"

int main(void) {
    int32_t indices[] = {0, 1, 2, 0, 2, 2, 2, 0, 0, 0, 0};
    int64_t counts[4];

    const silt_particles rows =
        SILT_PARTICLES(.count = 11, .indices = {.data = indices, .type = SILT_INT32});
    const silt_array table = {.data = counts, .type = SILT_INT64};
    silt_report report = SILT_REPORT();
    succeed(silt_accumulate(&rows, 4, &table, NULL, &report), &report);

    const double expected[] = {6, 1, 4, 0};
    for (int bin = 0; bin < 4; bin++) {
        expect("count", (double)counts[bin], expected[bin], 0);
    }
    return 0;
}

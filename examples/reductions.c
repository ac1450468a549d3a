/* Mean, min, max and count in each cell, and a maximum over a whole array. */
#include "example.h"

enum { CELLS = 2 };

int main(void) {
    float positions[] = {0.1F, 0.7F, 0.9F, 1.5F};
    float speeds[] = {-3, 1, 8, 20};
    float found[CELLS];
    int64_t counts[CELLS];

    const silt_grid grid = SILT_GRID(.dimensions = 1, .shape = SILT_NEAREST,
                                     .axes = {{CELLS, 0, 2, SILT_OPEN, SILT_CELL}});
    const silt_particles particles =
        SILT_PARTICLES(.count = 4, .positions = {.data = positions}, .values = {.data = speeds});
    const silt_array reals = {.data = found};
    const silt_array integers = {.data = counts, .type = SILT_INT64};
    silt_report report = SILT_REPORT();

    silt_options options = SILT_OPTIONS(.reduce = SILT_MEAN);
    succeed(silt_deposit(&grid, &particles, &reals, &options, &report), &report);
    expect("mean in cell 0", found[0], 2, 0);

    options.reduce = SILT_MIN;
    succeed(silt_deposit(&grid, &particles, &reals, &options, &report), &report);
    expect("min in cell 0", found[0], -3, 0);

    options.reduce = SILT_COUNT;
    succeed(silt_deposit(&grid, &particles, &integers, &options, &report), &report);
    expect("count in cell 0", (double)counts[0], 3, 0);

    /* With no indices, everything falls into one bin. */
    const silt_particles rows = SILT_PARTICLES(.count = 4, .values = {.data = speeds});
    options.reduce = SILT_MAX;
    succeed(silt_accumulate(&rows, 1, &reals, &options, &report), &report);
    expect("max of all", found[0], 20, 0);
    return 0;
}

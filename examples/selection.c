/* A mask selects the rows of a sum, and packs those rows in their order. */
#include "example.h"

enum { COUNT = 6 };

int main(void) {
    float energies[COUNT] = {0.5F, 7, 2, 9, 0.1F, 4};
    uint8_t is_fast[COUNT];
    for (int row = 0; row < COUNT; row++) {
        is_fast[row] = energies[row] > 3;
    }
    const silt_array all = {.data = energies};
    silt_report report = SILT_REPORT();

    float total = 0;
    const silt_particles rows = SILT_PARTICLES(.count = COUNT, .values = all, .mask = is_fast);
    succeed(silt_accumulate(&rows, 1, &(silt_array){.data = &total}, NULL, &report), &report);
    expect("energy of the fast", total, 7 + 9 + 4, 0);

    float fast[COUNT];
    succeed(silt_compact(COUNT, is_fast, &all, &(silt_array){.data = fast}, NULL, &report),
            &report);
    expect("rows kept", (double)report.used, 3, 0);
    expect("the second of them", fast[1], 9, 0);
    return 0;
}

/* One histogram for each feature, over the rows of one node of a gradient-boosted tree. */
#include "example.h"

enum { ROWS = 512, FEATURES = 100, BINS = 256 };
enum { GRADIENT, HESSIAN, COUNT, SUMS };

int main(void) {
    static uint8_t binned[ROWS][FEATURES];
    static float terms[ROWS][SUMS];
    static uint8_t in_node[ROWS];
    static float histograms[FEATURES][BINS][SUMS];
    for (int row = 0; row < ROWS; row++) {
        for (int feature = 0; feature < FEATURES; feature++) {
            binned[row][feature] = (uint8_t)((row + feature) % BINS);
        }
        terms[row][GRADIENT] = (float)row;
        terms[row][HESSIAN] = 0.25F;
        terms[row][COUNT] = 1;
        in_node[row] = row % 2 == 0;
    }

    const silt_particles rows =
        SILT_PARTICLES(.count = ROWS,
                       .indices = {.data = binned, .type = SILT_UINT8, .components = FEATURES},
                       .values = {.data = terms, .components = SUMS}, .mask = in_node);
    const silt_array table = {.data = histograms, .components = SUMS};
    silt_report report = SILT_REPORT();
    succeed(silt_accumulate(&rows, BINS, &table, NULL, &report), &report);

    /* Feature 7 puts rows 10 and 266 in bin 17, and only odd rows in bin 18. */
    expect("gradient in bin 17", histograms[7][17][GRADIENT], 10 + 266, 0);
    expect("rows in bin 17", histograms[7][17][COUNT], 2, 0);
    expect("rows in bin 18", histograms[7][18][COUNT], 0, 0);
    return 0;
}

/* Every sample is right, whatever lies in the others: in memory, streamed, and in means. */
#include <stdlib.h>

#include "h5_files.h"
#include "support/expect.h"

SUITE(accuracy);

#define NEAREST(cells)                                                                             \
    "'shape': 'nearest', 'grid': {'cells': [" cells "], 'lower': [0], 'upper': [" cells "], "      \
    "'boundary': 'open', 'centering': 'cell'}"

static void require_each(Array actual, double tolerance, hsize_t count, const double *expected) {
    cr_assert(actual.count == (int64_t)count);
    for (hsize_t i = 0; i < count; i++)
        require_near(actual.at[i], expected[i], tolerance * fabs(expected[i]));
}

Test(accuracy, small_values_beside_a_large_one) {
    const char *file = config("{" NEAREST("3") ", " TABLE ", 'deposits': [{'name': 'n'}]}");
    write_file("p.csv", "x,weight\n.5,1e9\n1.5,100\n2.5,1\n");
    require_each(result(deposit(file, NULL), "n"), 0, NUMBERS(1e9, 100, 1));
    write_file("p.csv", "x,weight\n.5,1\n1.5,1e-20\n2.5,1e-25\n");
    require_each(result(deposit(file, WORDS("precision='float64'")), "n"), 1e-14,
                 NUMBERS(1, 1e-20, 1e-25));
}

Test(accuracy, weights_over_twelve_decades) {
    const char *file = config("{" NEAREST("12") ", " TABLE ", 'deposits': [{'name': 'n'}]}");
    const char *rows = "x,weight\n";
    double weights[12];
    for (int i = 0; i < COUNT_OF(weights); i++) {
        rows = text("%s%d.5,1e-%d\n", rows, i, i);
        weights[i] = pow(10, -i);
    }
    write_file("p.csv", rows);
    require_each(result(deposit(file, NULL), "n"), 1e-5, COUNT_OF(weights), weights);
    require_each(result(deposit(file, WORDS("shape='linear'")), "n"), 1e-5, COUNT_OF(weights),
                 weights);
}

Test(accuracy, many_ones_beside_a_large_value) {
    needs_full_size();
    const Run *run =
        deposit(config("{" LINE
                       ", 'deposits': [{'name': 'n', 'value': 'if(id == 0, 2^28, 1)'}], 'species': "
                       "[{'name': 'p', 'source': {'generate': 'gaussian', 'count': '1e7 + 1'}}]}"),
                NULL);
    REQUIRE_NUMBERS(result(run, "n"), 0, 278435456, 0, 0, 0);
}

Test(accuracy, a_mean_beside_a_fill_value) {
    const char *file = config("{" NEAREST("2") ", " TABLE ", 'deposits': [{'name': 'n', 'value': "
                                               "'kelvin', 'reduce': 'mean'}]}");
    write_file("p.csv", "x,kelvin\n.5,280\n1.5,9.97e36\n.5,300\n");
    require_each(result(deposit(file, NULL), "n"), 1e-7, NUMBERS(290, 9.97e36));
    require_each(result(deposit(file, WORDS("precision='float64'")), "n"), 1e-14,
                 NUMBERS(290, 9.97e36));
}

Test(accuracy, only_the_product_has_to_fit_float32) {
    create_h5("p.h5");
    add_dataset("x", H5T_IEEE_F32LE, NUMBERS(0, 1, 2, 3));
    add_dataset("v", H5T_IEEE_F32LE, NUMBERS(1e30, 1e-30, 1, -2));
    add_dataset("weight", H5T_IEEE_F64LE, NUMBERS(1e-50, 1e50, 1e-37, 1e38));
    require_each(result(deposit(end_file(), WORDS("deposits.0.value='v'")), "n"), 2e-7,
                 NUMBERS(1e-20, 1e20, 1e-37, -2e38));
}

enum { CELLS = 40, SAMPLES = CELLS * CELLS * CELLS, ROWS = 2 * SAMPLES };

/* The deposit, and the sum of the magnitudes of the terms that touch each sample. */
typedef struct Reference {
    long double sums[SAMPLES], scales[SAMPLES];
} Reference;

static void add_cloud(Reference *to, const double position[3], long double term) {
    for (int corner = 0; corner < 8; corner++) {
        long double share = 1;
        int sample = 0;
        for (int axis = 0; axis < 3; axis++) {
            const int below = (int)position[axis], side = corner >> axis & 1;
            share *= side ? position[axis] - below : 1 - (position[axis] - below);
            sample = sample * CELLS + (below + side) % CELLS;
        }
        to->sums[sample] += share * term;
        to->scales[sample] += fabsl(term);
    }
}

static double uniform(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return ((double)(state >> 11) + 0.5) * 0x1p-53;
}

static double normal(void) { return sqrt(-2 * log(uniform())) * cos(2 * M_PI * uniform()); }

static void write_snapshot(Reference *mass, Reference *heat) {
    double(*positions)[3] = allocate(ROWS * sizeof *positions);
    double *masses = allocate(ROWS * sizeof *masses), *energies = allocate(ROWS * sizeof *energies);
    for (int row = 0; row < ROWS; row++) {
        for (int axis = 0; axis < 3; axis++)
            positions[row][axis] = (float)(CELLS * uniform());
        masses[row] = (float)exp(5 * normal());
        energies[row] = (float)(exp(5 * normal()) * (row % 4 ? 1 : -1));
        add_cloud(mass, positions[row], masses[row]);
        add_cloud(heat, positions[row], masses[row] * energies[row]);
    }
    create_h5("p.h5");
    add_group("Header");
    set_numbers("Header", "MassTable", NUMBERS(0, 0));
    add_matrix("PartType0/Coordinates", H5T_IEEE_F32LE, 3, 3L * ROWS, positions[0]);
    add_dataset("PartType0/Masses", H5T_IEEE_F32LE, ROWS, masses);
    add_dataset("PartType0/InternalEnergy", H5T_IEEE_F32LE, ROWS, energies);
    end_file();
}

/* A mean has `weights`. */
static void require_bound(Array actual, const Reference *terms, const Reference *weights,
                          double factor, double bound) {
    for (int sample = 0; sample < SAMPLES; sample++) {
        const long double over = weights ? weights->sums[sample] : 1;
        const long double error = fabsl(actual.at[sample] / factor - terms->sums[sample] / over);
        if (over == 0 ? !isnan(actual.at[sample])
                      : !(error <= bound * terms->scales[sample] / over))
            cr_assert_fail("%s[%d] is %.17g, not %.17Lg", actual.path, sample, actual.at[sample],
                           factor * terms->sums[sample] / over);
    }
}

Test(accuracy, a_snapshot_whose_masses_span_many_decades) {
    Reference *mass = allocate(sizeof *mass), *heat = allocate(sizeof *heat);
    write_snapshot(mass, heat);
    const char *file =
        config("{'grid': {'cells': [40, 40, 40], 'lower': [0, 0, 0], 'upper': [40, 40, 40], "
               "'boundary': 'periodic'}, 'species': [{'name': 'p', 'source': {'file': 'p.h5'}}],"
               "'deposits': [{'name': 'mass', 'value': '1e10*mass', 'species': ['p']},"
               "{'name': 'heat', 'value': 'mass*InternalEnergy', 'species': ['p']},"
               "{'name': 'mean', 'value': 'InternalEnergy/3', 'weight': 'mass', 'reduce': 'mean', "
               "'species': ['p']}]}");
    /* So few rows a sample would never be streamed, but for a larger species beside them. */
    const char *ballast = "species.1={'name': 'q', 'source': {'generate': 'gaussian', 'count': "
                          "1e6, 'sigma': [1, 1, 1]}}";
    const char *weighed = "deposits.3={'name': 'q', 'species': ['q']}";
    setenv("OMP_NUM_THREADS", "2", 1);
    for (int kind = 0; kind < 4; kind++) {
        const bool wide = kind & 1, streamed = kind & 2;
        const double bound = wide ? 1e-12 : 1e-5;
        const char *precision = wide ? "precision='float64'" : "precision='float32'";
        const Run *run =
            streamed ? deposit_on_cpu(file, WORDS(precision, ballast, weighed, "memory_limit=16e6"))
                     : deposit(file, WORDS(precision));
        require_words(run->out, streamed ? "streaming in pieces of 32768" : "");
        cr_assert_str_empty(run->err);
        require_bound(result(run, "mass"), mass, NULL, 1e10, bound);
        require_bound(result(run, "heat"), heat, NULL, 1, bound);
        require_bound(result(run, "mean"), heat, mass, 1.0 / 3, bound);
    }
}

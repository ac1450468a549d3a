#include <stdlib.h>

#include "results.h"

SUITE(generated_sources);

static const char *config_of(const char *source) {
    return config(
        text("{'precision': 'float64', 'units': 'normalized', 'output': {'particles': true},"
             "'grid': {'axes': ['z', 'x'], 'cells': [4, 2], 'lower': [0, 10], 'upper': [2, 16], "
             "'boundary': 'periodic', 'centering': 'cell'}, 'deposits': [{'name': 'n', "
             "'per_volume': true}],"
             "'species': [{'name': 'a', 'source': {%s}}, {'name': 'b', 'source': {%s}}]}",
             source, source));
}

static Array record(const Run *run, const char *path) {
    return result(run, text("/data/0/particles/%s", path));
}

static double moment(Array numbers, double about, int power) {
    double sum = 0;
    for (int64_t i = 0; i < numbers.count; i++)
        sum += pow(numbers.at[i] - about, power);
    return sum / (double)numbers.count;
}

static double correlation(Array a, Array b) {
    const double mean_a = moment(a, 0, 1), mean_b = moment(b, 0, 1);
    double sum = 0;
    for (int64_t i = 0; i < a.count; i++)
        sum += (a.at[i] - mean_a) * (b.at[i] - mean_b);
    return sum / (double)a.count / sqrt(moment(a, mean_a, 2) * moment(b, mean_b, 2));
}

/* `error` is the share of five standard errors that is allowed. */
static void require_normal(Array numbers, double mean, double sigma, double error) {
    const double bound = 5 * error / sqrt((double)numbers.count);
    require_near(moment(numbers, mean, 1) / sigma, 0, bound);
    require_near(moment(numbers, mean, 2) / pow(sigma, 2), 1, bound * sqrt(2));
    require_near(moment(numbers, mean, 4) / pow(sigma, 4), 3, bound * sqrt(96));
}

Test(generated_sources, gaussian) {
    const char *file =
        config_of("'generate': 'gaussian', 'count': 40000, 'total': 10, 'center': [1, 2, 3], "
                  "'sigma': [0.1, 0.2, 0.3], 'drift': [5, 0, '2*z'], 'thermal': [0.5, 1, 0]");
    setenv("OMP_NUM_THREADS", "3", 1);
    const Run *run = deposit(file, NULL);
    require_normal(record(run, "a/position/x"), 1, 0.1, 1);
    require_normal(record(run, "a/position/y"), 2, 0.2, 1);
    require_normal(record(run, "a/ux"), 5, 0.5, 1);
    require_normal(record(run, "a/uz"), 6, 0.6, 1);
    require_near(correlation(record(run, "a/position/z"), record(run, "a/uz")), 1, 1e-12);
    for (const char *const *other = WORDS("a/position/y", "a/ux", "b/position/x"); *other; other++)
        require_near(correlation(record(run, "a/position/x"), record(run, *other)), 0, 5 / 200.0);
    require_near(sum_of(result(run, "n")) * 1.5, 20, 1e-12);
    setenv("OMP_NUM_THREADS", "1", 1);
    require_same_datasets(run, deposit_on_cpu(file, NULL), true);
    run = deposit_on_cpu(file, WORDS("species.0.source.seed=4", "species.1.source.seed=4"));
    require_numbers(record(run, "a/ux"), record(run, "b/ux").at, 40000, 0);
}

Test(generated_sources, random_box) {
    const Run *run = deposit_on_cpu(
        config_of("'generate': 'box', 'density': 3, 'per_cell': 5000, 'thermal': [2, 0, 0]"),
        WORDS("shape='nearest'"));
    REQUIRE_NUMBERS(result(run, "n"), 1e-13, 6, 6, 6, 6, 6, 6, 6, 6);
    require_near(moment(record(run, "a/position/x"), 13, 2), 3, 0.05);
    require_near(correlation(record(run, "a/position/x"), record(run, "a/position/z")), 0,
                 5 / 200.0);
    require_normal(record(run, "a/ux"), 0, 2, 1);
    require_near(moment(record(run, "a/position/y"), 0, 2), 0, 0);
}

Test(generated_sources, quiet_box) {
    const char *file =
        config_of("'generate': 'box', 'density': 3, 'per_cell': 4096, 'placement': 'quiet', "
                  "'drift': [1, 0, 0], 'thermal': [2, 1, 3]");
    const Run *run = deposit_on_cpu(file, WORDS("shape='cubic'"));
    REQUIRE_NUMBERS(result(run, "n"), 1e-13, 6, 6, 6, 6, 6, 6, 6, 6);
    require_normal(record(run, "a/ux"), 1, 2, 0.1);
    require_normal(record(run, "a/uy"), 0, 1, 0.1);
    require_normal(record(run, "a/uz"), 0, 3, 0.1);
    require_near(correlation(record(run, "a/ux"), record(run, "a/uy")), 0, 2e-3);
    run = deposit_on_cpu(file, WORDS("grid.cells=[1, 1]", "species.0.source.per_cell=4"));
    REQUIRE_NUMBERS(record(run, "a/position/z"), 0, .5, .5, 1.5, 1.5);
    REQUIRE_NUMBERS(record(run, "a/position/x"), 0, 11.5, 14.5, 11.5, 14.5);
    const double outer = 2 * 1.1503493803760079,
                 inner = 2 * 0.31863936396437514; /* quantiles 7/8 and 5/8 */
    REQUIRE_NUMBERS(record(run, "a/ux"), 1e-14, 1 - outer, 1 + inner, 1 - inner, 1 + outer);
}

Test(generated_sources, box_with_bounds_profile_and_displacement) {
    const char *file = config_of(
        "'generate': 'box', 'density': 'if(z < 1.5, z, 0)', 'per_cell': 1, 'placement': 'quiet',"
        "'lower': [0.6, 0], 'upper': [9, 13.2], 'displace': ['z', 7, '-x']");
    const Run *run = deposit_on_cpu(file, NULL);
    REQUIRE_NUMBERS(record(run, "a/weighting"), 0, .75 * 1.5, 1.25 * 1.5);
    REQUIRE_NUMBERS(record(run, "a/position/x"), 0, 12.25, 12.75);
    REQUIRE_NUMBERS(record(run, "a/position/y"), 0, 7, 7);
    REQUIRE_NUMBERS(record(run, "a/position/z"), 0, -10.75, -10.25);
    refused(file, WORDS("grid.axes.1='ux'"), "species.0.source|x, y and z");
    refused(file, WORDS("grid.lower.1='auto'"), "species.0.source|auto");
}

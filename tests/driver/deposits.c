/* Reductions, selection, bounds, warnings and reproducibility. */
#include <stdlib.h>
#include <string.h>

#include "results.h"

SUITE(deposits);

Test(deposits, every_reduction) {
    write_file("p.csv", "x,weight,v\n0,1,-2\n0.25,4,-6\n1.5,2,5\n2,0,7\n");
    const char *file =
        config("{" LINE ", " TABLE ", 'deposits': [{'name': 'sum', 'value': 'v'},"
               "{'name': 'mean', 'value': 'v', 'reduce': 'mean'},"
               "{'name': 'min', 'value': ['v', '-v'], 'reduce': 'min'},"
               "{'name': 'max', 'value': {'re': 'v', 'im': '1/(x - 2)'}, 'reduce': 'max'},"
               "{'name': 'count', 'reduce': 'count', 'where': 'v > -6'},"
               "{'name': 'unweighted', 'weight': 1, 'where': 'v < 0 || x == 2'}]}");
    for (size_t size = 4; size <= 8; size += 4) {
        const Run *run = deposit(file, WORDS(text("precision='float%zu'", 8 * size)));
        REQUIRE_NUMBERS(result(run, "sum"), 0, -20, -1, 5, 0);
        REQUIRE_NUMBERS(result(run, "mean"), 0, -5, -.5, 5, NAN);
        REQUIRE_NUMBERS(result(run, "min_0"), 0, -6, NAN, 5, NAN);
        REQUIRE_NUMBERS(result(run, "min_1"), 0, 2, NAN, -7, NAN);
        REQUIRE_NUMBERS(result(run, "max"), 0, -2, -.5, NAN, NAN, 7, INFINITY, NAN, NAN);
        REQUIRE_NUMBERS(result(run, "count"), 0, 1, 0, 2, 0);
        REQUIRE_NUMBERS(result(run, "unweighted"), 0, 1.75, .25, 1, 0);
        cr_assert(result(run, "count").is_integer && result(run, "count").number_size == 8);
        for (const char *const *name = WORDS("sum", "mean", "min_0", "max"); *name; name++)
            cr_assert(result(run, *name).number_size == size);
    }
}

Test(deposits, species_are_selected_and_overridden) {
    write_file("p.csv", "x,weight,charge\n1,2,100\n");
    const Run *run = deposit(
        config("{" LINE ", 'species': [{'name': 'a', 'charge': -1, 'source': {'file': 'p.csv'}},"
               "{'name': 'b', 'weight': '3*weight', 'source': {'file': 'p.csv'}}], 'deposits': ["
               "{'name': 'all', 'value': 'charge'}, {'name': 'a', 'value': 'charge', 'species': "
               "['a']}]}"),
        NULL);
    REQUIRE_NUMBERS(result(run, "all"), 0, 0, 598, 0, 0);
    REQUIRE_NUMBERS(result(run, "a"), 0, 0, -2, 0, 0);
}

Test(deposits, auto_bounds) {
    write_file("p.csv", "x,t\n1,5.118e-6\n2,5.11800002e-6\n5,5.11800004e-6\n");
    const Run *run =
        deposit(config("{'grid': {'cells': [4], 'lower': ['auto'], 'upper': ['auto'], 'boundary': "
                       "'open'}, " TABLE
                       ", 'deposits': [{'name': 'all'}, {'name': 'some', 'where': 'x < 3'},"
                       "{'name': 'own', 'where': 'x < 3', 'grid': {'cells': [2], 'lower': [0], "
                       "'upper': ['auto']}},"
                       "{'name': 'point', 'where': 'x == 2', 'grid': {'cells': [2], 'lower': "
                       "'auto', 'upper': 'auto'}},"
                       "{'name': 'bunch', 'grid': {'axes': ['t'], 'cells': [4], 'lower': 'auto', "
                       "'upper': 'auto'}}]}"),
                NULL);
    REQUIRE_NUMBERS(result(run, "all"), 0, 1, 1, 0, 0, 1);
    REQUIRE_NUMBERS(result(run, "some"), 0, 1, 1, 0, 0, 0);
    REQUIRE_NUMBERS(attribute(run, "some", "gridGlobalOffset"), 0, 1);
    REQUIRE_NUMBERS(result(run, "own"), 0, 0, 1, 1);
    REQUIRE_NUMBERS(result(run, "point"), 0, 0, 1, 0);
    REQUIRE_NUMBERS(result(run, "bunch"), 1e-6, 1, 0, 1, 0, 1);
}

Test(deposits, warnings) {
    const char *rows = "x,z,m\n0,7,1e9\n";
    for (int i = 0; i < 20; i++)
        rows = text("%s%g,7,1\n", rows, i * 0.2);
    write_file("p.csv", rows);
    const char *file = config(PLAIN);
    cr_assert_str_empty(deposit_on_cpu(file, NULL)->err);
    cr_assert_str_empty(deposit(file, WORDS("deposits.0.value=[1, 'm']"))->err);
    require_words(deposit_to_rounding(
                      file, WORDS("grid.axes=['z']", "deposits.0.value={'abs': 'x', 'arg': 'z'}"))
                      ->err,
                  "grid.axes.0 (\"z\") is the same for every particle|deposits.0.value.arg (\"z\") "
                  "is the same");
    require_words(
        deposit_on_cpu(file, WORDS("deposits.0.reduce='count'", "deposits.0.value='m'"))->err,
        "deposits.0.value has no effect");
}

static const char *random_row(int index) {
    const double a = fmod(index * 0.6180339887, 1), b = fmod(index * 0.7548776662, 1);
    return text("%.17g,%.17g,%.17g,%.17g\n", 40 * a * a, 40 * b, 1 + index % 7 * b, 3e8 * (a - b));
}

static void write_rows(const char *name, int first, int step, int count) {
    char *rows = allocate((size_t)count * 100 + 100), *end = stpcpy(rows, "x,y,weight,ux\n");
    for (int i = 0; i < count; i++)
        end = stpcpy(end, random_row(first + i * step));
    write_file(name, rows);
}

Test(deposits, bits_do_not_depend_on_order_species_or_threads) {
    const char *file =
        config("{'grid': {'cells': [40, 40], 'lower': [0, 0], 'upper': [40, 40], 'boundary': "
               "['open', 'periodic']},"
               "'shape': 'cubic', 'species': [{'name': 'a', 'source': {'file': 'a.csv'}}, {'name': "
               "'b', 'source': {'file': 'b.csv'}}],"
               "'deposits': [{'name': 'j', 'value': ['q_e*vx', 'x^3/7', 'sqrt(y)^-2*y'], "
               "'per_volume': true, 'where': 'y > 0'},"
               "{'name': 'mean', 'value': {'re': 'gamma', 'im': 'x'}, 'reduce': 'mean'}]}");
    write_rows("a.csv", 0, 1, 1000);
    write_rows("b.csv", 1000, 1, 9000);
    setenv("OMP_NUM_THREADS", "1", 1);
    const Run *forwards = deposit(file, NULL);
    write_rows("a.csv", 9999, -2, 5000);
    write_rows("b.csv", 0, 2, 5000);
    setenv("OMP_NUM_THREADS", "3", 1);
    require_same_datasets(forwards, deposit(file, NULL), true);
    cr_assert(sum_of(result(forwards, "j/y")) > 0);
}

/* Small inputs on which deposition codes go wrong. Cases share a run to save GPU start-ups. */
#include "results.h"
#include "support/expect.h"

SUITE(edge_cases);

#define OWN_GRID(cells, upper, more)                                                               \
    "'grid': {'cells': [" cells "], 'lower': [0], 'upper': [" upper "], " more "}"

Test(edge_cases, particles_at_edges_and_far_outside) {
    write_file("p.csv", "x\n4\n-1e-20\n-0.25\n1e30\n0\n999.99993896484375\n");
    const Run *run = deposit(
        config(
            "{" LINE ", " TABLE ", 'deposits': ["
            "{'name': 'upper', 'where': 'id == 0'}, {'name': 'below', 'where': 'id == 1'},"
            "{'name': 'upper2', 'where': 'id == 0', 'shape': 'quadratic'},"
            "{'name': 'below2', 'where': 'id == 1', 'shape': 'tsc'},"
            "{'name': 'floor', 'where': 'id == 2', 'shape': 'cic'}, {'name': 'far', 'where': "
            "'id == 3'},"
            "{'name': 'two', 'where': 'id == 4', 'shape': 'cubic', " OWN_GRID(
                "2", "4",
                "'boundary': 'periodic'") "},"
                                          "{'name': 'one', 'where': 'id == 4', 'shape': "
                                          "'cubic', " OWN_GRID(
                                              "1", "4",
                                              "'boundary': 'periodic'") "},"
                                                                        "{'name': 'inside', "
                                                                        "'where': 'id == "
                                                                        "0', " OWN_GRID(
                                                                            "4", "4",
                                                                            "'centering': "
                                                                            "'node'") "},"
                                                                                      "{'name': "
                                                                                      "'last', "
                                                                                      "'where': "
                                                                                      "'id == "
                                                                                      "5', "
                                                                                      "'shape': "
                                                                                      "'ngp',"
                                                                                      " " OWN_GRID(
                                                                                          "300",
                                                                                          "1000",
                                                                                          "'cent"
                                                                                          "ering"
                                                                                          "': "
                                                                                          "'cell"
                                                                                          "'") "}]"
                                                                                               "}"),
        NULL);
    REQUIRE_NUMBERS(result(run, "upper"), 0, 1, 0, 0, 0);
    REQUIRE_NUMBERS(result(run, "below"), 0, 1, 0, 0, 0);
    REQUIRE_NUMBERS(result(run, "upper2"), 0, .75, .125, 0, .125);
    REQUIRE_NUMBERS(result(run, "below2"), 0, .75, .125, 0, .125);
    REQUIRE_NUMBERS(result(run, "floor"), 0, .75, 0, 0, .25);
    require_near(sum_of(result(run, "far")), 1, 1e-7);
    REQUIRE_NUMBERS(result(run, "two"), 2e-7, 2. / 3, 1. / 3);
    REQUIRE_NUMBERS(result(run, "one"), 2e-7, 1);
    REQUIRE_NUMBERS(result(run, "inside"), 0, 0, 0, 0, 0, 1);
    require_near(result(run, "last").at[299], 1, 0);
}

Test(edge_cases, bin_edges_and_lane_counts) {
    const int counts[] = {31, 32, 33, 63, 64, 65};
    const char *deposits = "{'name': 'bins', 'where': 'id < 13', 'shape': 'nearest', " OWN_GRID(
        "151", "151", "'axes': ['116 + id'], 'centering': 'cell'") "}";
    for (int i = 0; i < COUNT_OF(counts); i++)
        deposits = text("%s, {'name': 'n%d', 'value': 'id + 1', 'where': 'id < %d'}", deposits, i,
                        counts[i]);
    const Run *run = deposit(config(text("{" LINE ", 'deposits': [%s], 'species': [{'name': 'p', "
                                         "'source': {'generate': 'gaussian', 'count': 65}}]}",
                                         deposits)),
                             NULL);
    const Array bins = result(run, "bins");
    for (int i = 0; i < 151; i++)
        require_near(bins.at[i], i >= 116 && i <= 128, 0);
    for (int i = 0; i < COUNT_OF(counts); i++)
        REQUIRE_NUMBERS(result(run, text("n%d", i)), 0, counts[i] * (counts[i] + 1) / 2.0, 0, 0, 0);
}

Test(edge_cases, walls) {
    write_file("p.csv", "x\n.5\n1.5\n2.5\n3.5\n4.5\n");
    const Run *run = deposit(
        config("{'shape': 'quadratic', " TABLE ", 'deposits': ["
               "{'name': 'reflect', " OWN_GRID(
                   "4", "4",
                   "'centering': 'cell', 'boundary': 'reflect'") "},"
                                                                 "{'name': "
                                                                 "'open', " OWN_GRID(
                                                                     "4", "4",
                                                                     "'centering': "
                                                                     "'cell'") "},"
                                                                               "{'name':"
                                                                               " 'nodes'"
                                                                               ", "
                                                                               "'shape':"
                                                                               " '"
                                                                               "linear',"
                                                                               " 'per_"
                                                                               "volume':"
                                                                               " true,"
                                                                               " " OWN_GRID(
                                                                                   "4", "4",
                                                                                   "'bou"
                                                                                   "ndar"
                                                                                   "y': "
                                                                                   "'ref"
                                                                                   "lect"
                                                                                   "'") "}]}"),
        NULL);
    REQUIRE_NUMBERS(result(run, "reflect"), 0, 1, 1, 1, 1);
    REQUIRE_NUMBERS(result(run, "open"), 0, .875, 1, 1, .875);
    REQUIRE_NUMBERS(result(run, "nodes"), 0, 1, 1, 1, 1, 1);
    for (; run; run = run->other)
        require_words(run->out, "4 used, 1 skipped outside|total: 4\n  lost at open edges: 0.25\n");
}

Test(edge_cases, es_kernel_at_its_rim) {
    write_file("p.csv", "x\n0\n1\n2\n3\n");
    const char *deposits = "{'name': 'beta', 'shape': {'kernel': 'es', 'width': 3, 'beta': 1}}";
    for (int width = 2; width <= 8; width++)
        deposits = text("%s, {'name': 'w%d', 'shape': {'kernel': 'es', 'width': %d}}", deposits,
                        width, width);
    const Run *run =
        deposit(config(text("{" LINE ", " TABLE ", 'deposits': [%s]}", deposits)), NULL);
    for (int width = 2; width <= 8; width++) {
        double sum = 1;
        for (int d = 1; 2 * d < width; d++)
            sum += 2 * exp(2.3 * width * (sqrt(1 - pow(2.0 * d / width, 2)) - 1));
        REQUIRE_NUMBERS(result(run, text("w%d", width)), 1e-6, sum, sum, sum, sum);
    }
    require_near(result(run, "beta").at[0], 1 + 2 * exp(sqrt(5) / 3 - 1), 2e-6);
}

Test(edge_cases, invalid_particles_are_named_or_counted) {
    write_file("p.csv", "x,v\n1,1\n# a comment\nNaN,1\n+Inf,1\n");
    stopped_everywhere(config(PLAIN), NULL, 2,
                       "p.csv, line 4|index 1|grid.axes.0|species.0.on_invalid");
    const Run *run = deposit(config(PLAIN), WORDS("species.0.on_invalid='skip'"));
    REQUIRE_NUMBERS(result(run, "n"), 0, 0, 1, 0, 0);
    require_words(run->out, "1 used, 2 skipped as invalid");
    require_words(run->err, "skipped 2 invalid");

    write_file("p.csv", "x,v\n1,1\n2,nan\n");
    refused(config(PLAIN), WORDS("deposits.0.value='v'"),
            "p.csv, line 3|deposits.0.value|not a number");
    refused(config(PLAIN), WORDS("deposits.0.weight='v'"), "line 3|deposits.0.weight");
    refused(config(PLAIN), WORDS("deposits.0.where='v > 0'"), "line 3|deposits.0.where");
    REQUIRE_NUMBERS(result(deposit_on_cpu(config(PLAIN), NULL), "n"), 0, 0, 1, 1, 0);
}

Test(edge_cases, each_species_has_its_own_rule_for_invalid_particles) {
    write_file("p.csv", "x\nnan\n1\n1\n");
    stopped_everywhere(
        config("{" LINE ", 'deposits': [{'name': 'n', 'value': '1/(id - 2)^2 + x'}], 'species': ["
               "{'name': 'lax', 'on_invalid': 'skip', 'source': {'file': 'p.csv'}},"
               "{'name': 'strict', 'source': {'generate': 'gaussian', 'count': 5}}]}"),
        NULL, 2, "particle index 2 of species 'strict'|infinite|species.1.on_invalid");
}

Test(edge_cases, sums_do_not_stall) {
    needs_full_size();
    const Run *run =
        deposit(config("{" LINE ", 'deposits': [{'name': 'n'}], 'species': [{'name': 'p', "
                       "'source': {'generate': 'gaussian', 'count': '2^24 + 1000'}}]}"),
                NULL);
    REQUIRE_NUMBERS(result(run, "n"), 0, 16778216, 0, 0, 0);
}

Test(edge_cases, magnitudes_beyond_float32) {
    write_file("p.csv", "x,y,z\n0,0,0\n");
    const Run *run = deposit(
        config("{'grid': {'cells': [1, 1, 1], 'lower': [0, 0, 0], 'upper': [1e-16, 1e-16, 1e-16], "
               "'boundary': 'periodic'}, " TABLE ", 'deposits': ["
               "{'name': 'charge', 'value': 1.6e-19, 'per_volume': true},"
               "{'name': 'tiny', 'value': [1e-70, 1e-15], 'per_volume': true},"
               "{'name': 'product', 'value': 1e-200, 'weight': 1e210},"
               "{'name': 'mean', 'value': 1e30, 'weight': 1e60, 'reduce': 'mean'},"
               "{'name': 'huge', 'value': 1e60, 'per_volume': true, " OWN_GRID(
                   "1", "1e50",
                   "'boundary': 'periodic'") "},"
                                             "{'name': 'offset', 'grid': {'axes': ['x + "
                                             "1000001.26'], 'cells': [4], 'lower': [1e6], "
                                             "'upper': ['1e6 + 4'], 'boundary': 'periodic'}}]}"),
        NULL);
    REQUIRE_NUMBERS(result(run, "charge"), 2e-7, 1.6e29);
    REQUIRE_NUMBERS(result(run, "tiny_0"), 2e-7, 1e-22);
    REQUIRE_NUMBERS(result(run, "tiny_1"), 2e-7, 1e33);
    REQUIRE_NUMBERS(result(run, "product"), 2e-7, 1e10);
    REQUIRE_NUMBERS(result(run, "mean"), 2e-7, 1e30);
    REQUIRE_NUMBERS(result(run, "huge"), 2e-7, 1e10);
    REQUIRE_NUMBERS(result(run, "offset"), 1e-7 / .74, 0, .74, .26, 0);
    cr_assert_str_empty(run->err);
}

Test(edge_cases, overflow_is_an_error_and_underflow_a_warning) {
    write_file("p.csv", "x\n1\n1\n");
    stopped_everywhere(config(PLAIN), WORDS("deposits.0.value=3e38"), 1,
                       "deposits.0|overflows float32|float64");
    stopped_everywhere(config(PLAIN), WORDS("deposits.0.value=1e39", "deposits.0.reduce='max'"), 1,
                       "overflows float32");
    stopped_everywhere(config(PLAIN), WORDS("deposits.0.value=1e200", "deposits.0.weight=1e200"), 1,
                       "overflows float64");
    const Run *run =
        deposit_on_cpu(config(PLAIN), WORDS("deposits.0.value=3e38", "precision='float64'"));
    REQUIRE_NUMBERS(result(run, "n"), 1e-15, 0, 6e38, 0, 0);
    require_words(deposit_on_cpu(config(PLAIN), WORDS("deposits.0.value=1e-50"))->err,
                  "underflow|float64");
}

Test(edge_cases, a_particle_outside_does_not_set_the_scale) {
    write_file("p.csv", "x,weight\n1,1e-30\n9,1e300\n");
    const Run *run = deposit_on_cpu(config(PLAIN), WORDS("grid.boundary='open'"));
    REQUIRE_NUMBERS(result(run, "n"), 1e-7, 0, 1e-30, 0, 0, 0);
}

Test(edge_cases, grids_that_are_too_large) {
    write_file("p.csv", "x,y,z\n0,0,0\n");
    const char *file =
        config("{'grid': {'cells': [65536, 65536, 65536], 'lower': [0, 0, 0], 'upper': [1, 1, 1], "
               "'boundary': 'open'}, " TABLE ", 'deposits': [{'name': 'n'}]}");
    refused(file, NULL, "grid.cells|too large");
    refused(
        file,
        WORDS("grid.cells=[4000, 4000, 4000]", "precision='float64'",
              "deposits.0.value=[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1]"),
        "too large|TiB of memory|this machine has");
    refused(file, WORDS("grid.cells=[100, 100, 100]", "memory_limit=1e6"),
            "memory_limit|needs|MiB|976.6 KiB|grid.cells");
    deposit_on_cpu(file, WORDS("grid.cells=[100, 100, 100]", "memory_limit=1e9"));
}

Test(edge_cases, nothing_to_deposit) {
    const char *file =
        config("{" LINE ", " TABLE ", 'output': {'particles': true}, 'deposits': [{'name': 'n'},"
               "{'name': 'mean', 'reduce': 'mean'}, {'name': 'count', 'reduce': 'count'},"
               "{'name': 'auto', 'grid': {'cells': [1], 'lower': 'auto', 'upper': 'auto'}}]}");
    write_file("p.csv", "x\n");
    const Run *run = deposit(file, NULL);
    REQUIRE_NUMBERS(result(run, "n"), 0, 0, 0, 0, 0);
    REQUIRE_NUMBERS(result(run, "mean"), 0, NAN, NAN, NAN, NAN);
    REQUIRE_NUMBERS(result(run, "count"), 0, 0, 0, 0, 0);
    REQUIRE_NUMBERS(result(run, "auto"), 0, 0, 0);
    cr_assert(result(run, "/data/0/particles/p/position/x").count == 0);
    REQUIRE_NUMBERS(result(deposit_on_cpu(file, WORDS("species=[]")), "n"), 0, 0, 0, 0, 0);
    write_file("p.csv", "x\n-1\n5\n");
    run = deposit(file, WORDS("grid.boundary='open'"));
    REQUIRE_NUMBERS(result(run, "n"), 0, 0, 0, 0, 0, 0);
    require_words(run->err, "every particle is outside");
}

Test(edge_cases, axis_order) {
    write_file("p.csv", "x,y,z\n11,24,33\n");
    const Run *run = deposit(
        config("{'grid': {'cells': [2, 3, 4], 'lower': [10, 20, 30], 'upper': [12, 26, 42], "
               "'boundary': 'periodic'}, " TABLE ", 'deposits': [{'name': 'n'}]}"),
        NULL);
    const Array n = result(run, "n");
    cr_assert(n.rank == 3 && n.shape[0] == 2 && n.shape[1] == 3 && n.shape[2] == 4);
    for (int i = 0; i < n.count; i++)
        require_near(n.at[i], i == (1 * 3 + 2) * 4 + 1, 0);
    REQUIRE_NUMBERS(attribute(run, "n", "gridSpacing"), 0, 1, 2, 3);
    REQUIRE_NUMBERS(attribute(run, "n", "gridGlobalOffset"), 0, 10, 20, 30);
}

Test(edge_cases, unphysical_set_ups) {
    write_file("p.csv", "x,vx,vy,vz\n1,0,0,0\n1,299792458,0,0\n");
    const char *file = config(PLAIN);
    refused(file, WORDS("species.0.mass=0", "species.0.charge=1"), "species.0.mass|charge");
    refused(file, WORDS("species.0.mass=-1"), "species.0.mass|negative");
    refused(file, WORDS("deposits.0.value='ux'"), "line 3|deposits.0.value|speed of c");
    refused(file, WORDS("deposits.0.value='1/gamma'"), "line 3|speed of c");
    refused(file, WORDS("species.0.source={'generate': 'box', 'density': '1 - x', 'per_cell': 1}"),
            "species.0.source.density|not negative");
}

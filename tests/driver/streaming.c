/* Above memory_limit, every deposit must come out as it does from memory. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "h5_files.h"

SUITE(streaming);

enum { ROWS = 200000 };
#define LIMIT "memory_limit=3e6"

#define EVERY_KIND                                                                                 \
    "'grid': {'cells': [20], 'lower': [-1], 'upper': 'auto', 'boundary': 'open'}, 'shape': "       \
    "'cubic', 'deposits': ["                                                                       \
    "{'name': 'sum', 'value': ['ux', 'id'], 'per_volume': true},"                                  \
    "{'name': 'mean', 'value': {'re': 'ux', 'im': 'x'}, 'reduce': 'mean', 'where': 'ux > 0'},"     \
    "{'name': 'min', 'value': 'ux', 'reduce': 'min'}, {'name': 'max', 'value': ['ux', 'id'], "     \
    "'reduce': 'max'},"                                                                            \
    "{'name': 'count', 'reduce': 'count', 'where': 'id > 150000', 'grid': {'axes': ['x', 'ux'], "  \
    "'cells': [3, 3], 'lower': 'auto', 'upper': 'auto'}}]"

/* Without the lines that depend on timing, on the back end or on the folder. */
static const char *findings(const Run *run) {
    const char *start = strstr(run->out, "species ");
    return text("%.*s", (int)(strstr(start, "time: ") - start), start);
}

static const Run *require_same_when_streamed(const char *file, const char *const *sets) {
    const char *limited[8] = {LIMIT};
    for (int i = 0; sets && sets[i]; i++)
        limited[i + 1] = sets[i];
    const Run *whole = deposit_on_cpu(file, sets), *streamed = deposit_to_rounding(file, limited);
    cr_assert(!strstr(whole->out, "streaming"));
    for (const Run *run = streamed; run; run = run->other) {
        require_words(run->out, "streaming in pieces of|memory_limit is 2.9 MiB|depositing: ");
        require_same_datasets(whole, run, false);
        cr_assert_str_eq(run->err, whole->err);
    }
    return streamed;
}

static double sample(int row, int column) { return sin(row * (1.7 + column)) + row * 1e-5; }

/* `bad_row` has no x. */
static const char *write_table(int bad_row) {
    FILE *file = fopen("p.csv", "w");
    fputs("x,ux,weight\n", file);
    for (int row = 0; row < ROWS; row++)
        fprintf(file, "%.4f,%.4f,%d\n", row == bad_row ? NAN : sample(row, 0), sample(row, 1),
                row % 5);
    cr_assert(fclose(file) == 0);
    return config("{" EVERY_KIND ", " TABLE "}");
}

Test(streaming, a_table) {
    const char *file = write_table(170000);
    const char *skip = "species.0.on_invalid='skip'";
    const Run *run = require_same_when_streamed(file, WORDS(skip));
    require_words(run->out, "finding the bounds: |200000 of 200000 particles|1 skipped as invalid");
    cr_assert_str_eq(findings(run), findings(deposit_on_cpu(file, WORDS(skip))));
    stopped_everywhere(file, WORDS(LIMIT), 2, "p.csv, line 170002|index 170000");
    require_words(SILT("check", file, "--set", LIMIT, "--set", skip)->out,
                  "streaming|checking: |is valid");
    cr_assert_str_empty(SILT("run", file, "--set", LIMIT, "--set", skip, "--quiet")->out);
    refused(file, WORDS(LIMIT, "output.particles=true"), "memory_limit|needs|output.particles");
}

Test(streaming, a_split_snapshot_beside_other_species) {
    double(*numbers)[3] = allocate(ROWS * sizeof *numbers);
    for (int row = 0; row < 3 * ROWS; row++)
        numbers[row / 3][row % 3] = sample(row / 3, row % 3);
    for (int64_t piece = 0; piece < 3; piece++) {
        create_h5(text("s.%d.hdf5", (int)piece));
        add_group("Header");
        set_numbers("Header", "MassTable", NUMBERS(0, 1));
        set_number("Header", "NumFilesPerSnapshot", H5T_STD_I32LE, 3);
        add_matrix("PartType1/Coordinates", H5T_IEEE_F32LE, 3, 3L * 66666, numbers[piece * 66666]);
        end_file();
    }
    const char *file =
        config("{" EVERY_KIND ", 'precision': 'float64', 'species': ["
               "{'name': 'none', 'source': {'generate': 'gaussian', 'count': 0}},"
               "{'name': 'dark', 'source': {'file': 's.0.hdf5', 'columns': {'ux': 'y'}}},"
               "{'name': 'few', 'source': {'generate': 'gaussian', 'count': 9, 'sigma': [2]}}]}");
    require_same_when_streamed(
        file, WORDS("deposits.5={'name': 'empty', 'reduce': 'mean', 'species': ['none']}"));
    require_same_when_streamed(file, WORDS("accumulate='float'", "precision='float32'"));
}

Test(streaming, generated_particles_are_the_same) {
    const char *file =
        config("{" EVERY_KIND ", 'precision': 'float64', 'species': [{'name': 'p', 'source': "
               "{'generate': 'gaussian', 'count': 200000, 'sigma': [1], 'drift': ['x', 0, 0], "
               "'thermal': [1, 0, 0]}}]}");
    require_same_when_streamed(file, NULL);
    for (const char *const *rest =
             WORDS("'density': 2",
                   "'density': 'max(0, abs(x - 1) - 0.7)', 'upper': [2.9], 'placement': 'quiet'");
         *rest; rest++)
        require_same_when_streamed(
            file, WORDS("grid.upper=[3]",
                        text("species.0.source={'generate': 'box', 'per_cell': 20000, 'thermal': "
                             "['2 + x', 0, 0], 'displace': ['x/9', 0, 0], %s}",
                             *rest)));
}

/* Node 3 gets 1e-27 of one particle in the first piece, and 8e-27 of one in the last. */
Test(streaming, a_mean_keeps_its_fringe_and_its_range) {
    const char *file =
        config("{'grid': {'axes': ['if(id == 0, 1 + 2^-30, if(id == 299999, 1 + 2^-29, 1))'], "
               "'cells': [8], 'lower': [0], 'upper': [8], 'boundary': 'periodic'},"
               "'shape': 'cubic', 'precision': 'float64', 'species': [{'name': 'p', 'source': "
               "{'generate': 'gaussian', 'count': 300000}}],"
               "'deposits': [{'name': 'fringe', 'value': 'if(id > 0, 10, 1)', 'reduce': 'mean'},"
               "{'name': 'flat', 'value': 0.1, 'weight': '1 + id/7', 'reduce': 'mean'},"
               "{'name': 'signed', 'value': 'id < 150000', 'weight': 'if(id < 150000, 2, -1)', "
               "'reduce': 'mean'}]}");
    for (const Run *run = require_same_when_streamed(file, NULL); run; run = run->other) {
        require_near(result(run, "fringe").at[3], 9, 1e-12);
        REQUIRE_NUMBERS(result(run, "flat"), 0, 0.1, 0.1, 0.1, 0.1, NAN, NAN, NAN, NAN);
        require_near(result(run, "signed").at[1], 2, 1e-12);
    }
}

/* In float32, each piece's share would vanish beside the first particle's 2^42. */
Test(streaming, sums_neither_stall_nor_depend_on_threads) {
    const char *file = config("{" LINE ", 'memory_limit': 3e6, 'deposits': [{'name': 'n', "
                              "'value': 'if(id == 0, 2^42, 1)', 'where': 'x == 0'},"
                              "{'name': 'mean', 'value': 'ux', 'reduce': 'mean', 'grid': {'axes': "
                              "['uy'], 'cells': [99], 'lower': [-5], 'upper': [5]}}],"
                              "'species': [{'name': 'p', 'source': {'generate': 'gaussian', "
                              "'count': '2^19 + 1', 'thermal': [1, 1, 0]}}]}");
    setenv("OMP_NUM_THREADS", "1", 1);
    const Run *run = deposit_to_rounding(file, WORDS("precision='float64'"));
    setenv("OMP_NUM_THREADS", "3", 1);
    require_same_datasets(run, deposit_on_cpu(file, WORDS("precision='float64'")), true);
    REQUIRE_NUMBERS(result(deposit_on_cpu(file, NULL), "n"), 0, 0x1p42 + 0x1p19, 0, 0, 0);
}

Test(streaming, pieces_that_are_tiny_beside_the_grid_draw_a_warning) {
    const char *file = config("{'grid': {'cells': [1000, 1000], 'lower': [0, 0], 'upper': [1, 1], "
                              "'boundary': 'open'}, 'deposits': [{'name': 'n'}],"
                              "'species': [{'name': 'p', 'source': {'generate': 'gaussian', "
                              "'count': 3e5, 'sigma': [1, 1]}}]}");
    const Run *refused = SILT("check", file, "--backend=cpu", "--set=memory_limit=1e6");
    require_status(refused, 2, "the run needs|bytes)");
    /* The least that will do depends on the threads. */
    const double least = strtod(strchr(refused->err, '(') + 1, NULL);
    require_status(SILT("check", file, "--backend=cpu", text("--set=memory_limit=%.0f", least)), 0,
                   "at a time, which is slow");
}

#ifndef __SANITIZE_ADDRESS__ /* which holds freed memory back, and reserves terabytes */
static const char *counted(const char *count) {
    return config(text("{" LINE ", 'deposits': [{'name': 'n', 'value': 'ux + 1'}], 'species': "
                       "[{'name': 'p', 'source': {'generate': 'gaussian', 'count': %s}}]}",
                       count));
}

static double peak_bytes_so_far(void) {
    struct rusage usage;
    cr_assert(getrusage(RUSAGE_CHILDREN, &usage) == 0);
    return 1024 * (double)usage.ru_maxrss;
}

Test(streaming, peak_memory_is_flat) {
    deposit_on_cpu(counted("3e5"), WORDS(LIMIT));
    const double before = peak_bytes_so_far();
    REQUIRE_NUMBERS(result(deposit_on_cpu(counted("3e6"), WORDS(LIMIT)), "n"), 0, 3e6, 0, 0, 0);
    cr_assert(peak_bytes_so_far() - before < 2e6, "%g after %g", peak_bytes_so_far(), before);
}

Test(streaming, without_a_limit_it_streams_what_does_not_fit) {
    setenv("OMP_NUM_THREADS", "2", 1);
    /* cuFFT alone takes over half of this. */
    cr_assert(setrlimit(RLIMIT_DATA, &(struct rlimit){500 << 20, 500 << 20}) == 0);
    const Run *run = deposit_on_cpu(counted("2e7"), NULL);
    require_words(run->out, "streaming|there is room for");
    require_words(run->err, text("warning: for want of free memory|pieces of %.0f ",
                                 attribute(run, "/", "siltStreamedRows").at[0]));
    REQUIRE_NUMBERS(result(run, "n"), 0, 2e7, 0, 0, 0);
}
#endif

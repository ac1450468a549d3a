/* The library gets a file's columns as they are stored, which must change nothing but the cost. */
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "h5_files.h"

SUITE(columns);

enum { ROWS = 3000, WIDTH = 6 };
static const char *const NAMES[WIDTH] = {"x", "y", "z", "m", "a", "b"};

#define CUBE                                                                                       \
    "'grid': {'cells': [20, 9, 5], 'lower': [0, 0, 0], 'upper': [99, 99, 90], 'boundary': "        \
    "['periodic', 'reflect', 'open']}, 'shape': 'quadratic'"

#define EVERY_ARRAY                                                                                \
    "'deposits': [{'name': 'plain', 'value': 'm'}, {'name': 'ones'},"                              \
    "{'name': 'pair', 'value': ['a', 'b'], 'weight': 'm', 'where': 'b > 20'},"                     \
    "{'name': 'swapped', 'value': ['b*m', 'm*a']},"                                                \
    "{'name': 'many', 'value': ['x', 'y', 'z', 'm', 'a', 'b'], 'where': 'a != 3'},"                \
    "{'name': 'mean', 'value': '-a/3', 'weight': 'm', 'reduce': 'mean'},"                          \
    "{'name': 'max', 'value': ['a', 'b + 1'], 'reduce': 'max'},"                                   \
    "{'name': 'phase', 'value': 'm', 'grid': {'axes': ['z', 'a/7'], 'cells': [4, 4], "             \
    "'lower': 'auto', 'upper': 'auto'}}]"

/* Whole numbers below 100, which every type holds. */
static double number(int row, int column) { return (row * (row % 89 + 7 * column) + column) % 100; }

static const double *numbers(int first_row, int rows, int first_column, int columns) {
    double *all = allocate(sizeof *all * (size_t)(rows * columns));
    for (int at = 0; at < rows * columns; at++)
        all[at] = number(first_row + at / columns, first_column + at % columns);
    return all;
}

static void add_columns(const char *group, int first_row, int rows, const hid_t types[WIDTH]) {
    for (int c = 0; c < WIDTH; c++)
        add_dataset(text("%s/%s", group, NAMES[c]), types[c], (hsize_t)rows,
                    numbers(first_row, rows, c, 1));
}

/* The members lie in the opposite order to the columns, after `gap` bytes. */
static void add_table(const char *path, hid_t type, size_t gap) {
    const hid_t given = H5Tcreate(H5T_COMPOUND, WIDTH * sizeof(double));
    const hid_t stored = H5Tcreate(H5T_COMPOUND, gap + WIDTH * H5Tget_size(type));
    for (size_t c = 0; c < WIDTH; c++) {
        H5Tinsert(given, NAMES[c], c * sizeof(double), H5T_NATIVE_DOUBLE);
        H5Tinsert(stored, NAMES[c], gap + (WIDTH - 1 - c) * H5Tget_size(type), type);
    }
    add_typed(path, stored, given, H5Screate_simple(1, (hsize_t[]){ROWS}, NULL),
              numbers(0, ROWS, 0, WIDTH));
}

static void write_every_layout(void) {
    const hid_t f32 = H5T_IEEE_F32LE, f64 = H5T_IEEE_F64LE, i16 = H5T_STD_I16LE;
    create_h5("p.h5");
    add_columns("wide", 0, ROWS, (hid_t[]){f64, f64, f64, f64, f64, f64});
    add_columns("narrow", 0, ROWS, (hid_t[]){f32, f32, f32, f32, f32, f32});
    add_columns("integers", 0, ROWS, (hid_t[]){i16, f32, f64, H5T_STD_U8LE, i16, i16});
    add_columns("first", 0, 700, (hid_t[]){f32, f32, f32, H5T_STD_U64LE, f32, i16});
    add_columns("rest", 700, ROWS - 700, (hid_t[]){f32, f32, f32, f32, f32, i16});
    add_matrix("vectors/r", f32, 3, 3L * ROWS, numbers(0, ROWS, 0, 3));
    add_matrix("vectors/s", f64, 3, 3L * ROWS, numbers(0, ROWS, 3, 3));
    add_matrix("unused", f32, WIDTH + 1, (WIDTH + 1L) * ROWS, numbers(0, ROWS, 0, WIDTH + 1));
    add_table("table", f32, 0);
    add_table("unaligned", f64, 3);
    end_file();
}

static const char *species(const char *group, const char *columns) {
    return text("{'name': '%s', 'source': {'file': 'p.h5', 'group': '%s', 'columns': {%s}}}", group,
                group, columns);
}

static const char *findings(const Run *run) {
    const char *start = strstr(run->out, "deposit plain");
    return text("%.*s", (int)(strstr(start, "time: ") - start), start);
}

Test(columns, bits_and_summary_do_not_depend_on_types_or_layout) {
    write_every_layout();
    const char *file = config("{" CUBE ", " EVERY_ARRAY "}");
    const Run *wide = deposit(file, WORDS(text("species=[%s]", species("wide", ""))));
    require_words(wide->out, "not selected|skipped outside|lost at open edges");
    const char *vectors = species(
        "vectors", "'x': 'r_x', 'y': 'r_y', 'z': 'r_z', 'm': 's_x', 'a': 's_y', 'b': 's_z'");
    for (const char *const *list =
             WORDS(species("narrow", ""), species("integers", ""), vectors, species("table", ""),
                   species("unaligned", ""),
                   species("unused", "'x': 0, 'y': 1, 'z': 2, 'm': 3, 'a': 4, 'b': 5"),
                   text("%s, %s", species("rest", ""), species("first", "")));
         *list; list++) {
        for (const Run *run = deposit(file, WORDS(text("species=[%s]", *list))); run;
             run = run->other) {
            require_same_datasets(wide, run, true);
            cr_assert_str_eq(findings(run), findings(wide));
        }
    }
    /* Then the host holds the columns too. */
    require_same_datasets(
        wide, deposit(file, WORDS(text("species=[%s]", vectors), "output.particles='0'")), true);
}

Test(columns, constant_factors_reach_the_mesh_the_total_and_the_loss) {
    write_file("p.csv", "x,m,v\n0.25,2,3\n2.5,4,-5\n");
    const Run *run =
        deposit(config("{'grid': {'cells': [4], 'lower': [0], 'upper': [4], 'boundary': 'open', "
                       "'centering': 'cell'}, " TABLE ", 'deposits': ["
                       "{'name': 'constant', 'value': -3, 'weight': 4},"
                       "{'name': 'scaled', 'value': '-v/2*8', 'weight': '10*m'},"
                       "{'name': 'unlike', 'value': ['2*v', '4*v']},"
                       "{'name': 'zero', 'value': '0*v'},"
                       "{'name': 'mean', 'value': '-2*v', 'weight': '-7*m', 'reduce': 'mean'},"
                       "{'name': 'flat', 'value': 9, 'weight': 'm', 'reduce': 'mean'},"
                       "{'name': 'min', 'value': '-2*v', 'reduce': 'min'}]}"),
                NULL);
    REQUIRE_NUMBERS(result(run, "constant"), 0, -9, 0, -12, 0);
    REQUIRE_NUMBERS(result(run, "scaled"), 0, -180, 0, 800, 0);
    REQUIRE_NUMBERS(result(run, "unlike_1"), 0, 9, 0, -20, 0);
    REQUIRE_NUMBERS(result(run, "zero"), 0, 0, 0, 0, 0);
    REQUIRE_NUMBERS(result(run, "mean"), 0, -6, NAN, 10, NAN);
    REQUIRE_NUMBERS(result(run, "flat"), 0, 9, NAN, 9, NAN);
    REQUIRE_NUMBERS(result(run, "min"), 0, -6, NAN, 10, NAN);
    for (; run; run = run->other)
        require_words(run->out, "total: -24\n  lost at open edges: -3\n|total: 0\n|"
                                "total: 560\n  lost at open edges: -60\n|total: -4, -8\n");
}

Test(columns, a_fault_in_a_factor_names_its_expression) {
    create_h5("p.h5");
    add_dataset("x", H5T_IEEE_F32LE, NUMBERS(1, 1, 2));
    add_dataset("m", H5T_IEEE_F32LE, NUMBERS(1, INFINITY, 3));
    add_dataset("n", H5T_STD_I8LE, NUMBERS(2, 2, 2));
    const char *file = end_file();
    stopped_everywhere(file, WORDS("deposits.0.value='m*n'"), 2,
                       "index 1|deposits.0.value (\"m*n\") is infinite");
    stopped_everywhere(file, WORDS("deposits.0.value='n'", "deposits.0.weight='2*m'"), 2,
                       "index 1|deposits.0.weight (\"2*m\") is infinite");
    const Run *run = deposit(file, WORDS("deposits.0.value='m*n'", "species.0.on_invalid='skip'"));
    REQUIRE_NUMBERS(result(run, "n"), 0, 0, 2, 6, 0);
    /* A row outside the grid is not used, so its product may overflow. */
    write_file("p.csv", "x,weight,v\n1,2,3\n9,1e300,1e300\n");
    run = deposit(config(PLAIN), WORDS("grid.boundary='open'", "deposits.0.value='v'"));
    REQUIRE_NUMBERS(result(run, "n"), 0, 0, 6, 0, 0, 0);
}

Test(columns, charges_that_cancel_have_a_total_of_0) {
    const Run *run =
        deposit(config("{" LINE ", 'deposits': [{'name': 'n', 'value': 'charge'}], 'species': ["
                       "{'name': 'e', 'charge': -1, 'weight': '1 + id/7', 'source': "
                       "{'generate': 'gaussian', 'count': 30000}},"
                       "{'name': 'i', 'charge': 1, 'weight': '1 + (29999 - id)/7', 'source': "
                       "{'generate': 'gaussian', 'count': 30000}}]}"),
                NULL);
    for (; run; run = run->other)
        require_words(run->out, "total: 0\n");
}

static double planned_bytes_a_row(const char *set, int rows) {
    const Run *run = SILT("check", "config.json", "--backend=cpu", "--set", set);
    require_status(run, 0, "");
    require_words(run->out, " MiB\n");
    return strtod(strstr(run->out, "memory needed: ") + strlen("memory needed: "), NULL) *
           (1 << 20) / rows;
}

Test(columns, only_expressions_take_memory_beside_the_columns) {
    enum { MANY = 1 << 19 };
    setenv("OMP_NUM_THREADS", "1", 1);
    create_h5("p.h5");
    add_matrix("r", H5T_IEEE_F32LE, 3, 3L * MANY, numbers(0, MANY, 0, 3));
    add_dataset("m", H5T_IEEE_F32LE, MANY, numbers(0, MANY, 3, 1));
    end_file();
    config(
        "{'grid': {'axes': ['r_x', 'r_y', 'r_z'], 'cells': [2, 2, 2], 'lower': [0, 0, 0], "
        "'upper': [99, 99, 99], 'boundary': 'periodic'}, 'deposits': [{'name': 'n', 'value': 'm'}],"
        "'species': [{'name': 'p', 'source': {'file': 'p.h5'}}]}");
    /* 12 bytes of positions, and a little of the library's. */
    const double least = planned_bytes_a_row("deposits.0.value=7", MANY);
    cr_assert(least >= 12 && least < 16, "%g bytes a row", least);
    require_near(planned_bytes_a_row("deposits.0.value='1e10*m'", MANY), least + 4, 0.5);
    require_near(planned_bytes_a_row("deposits.0.value='m*r_x'", MANY), least + 4, 0.5);
    require_near(planned_bytes_a_row("deposits.0.where='m > 3'", MANY), least + 4 + 1, 0.5);
    require_near(planned_bytes_a_row("deposits.0.value='sqrt(m)'", MANY), least + 4 + 8, 0.5);
}

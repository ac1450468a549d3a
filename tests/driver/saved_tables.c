/* One table as people save it. Its weights are 2, 3, 5 and 7, at x = 0, 1, 2 and 3. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "simulations.h"

SUITE(saved_tables);

#define ROWS "0,9,2\n1,9,3\n2,9,5\n3,9,7\n"
#define BLANK_ROWS "0 9 2\n1 9 3\n2 9 5\n3 9 7\n"
#define CLEAN "x,y,weight\n" ROWS
#define LABELLED "name,x,weight\na,0,2\nb,1,3\nc,2,5\nd,3,7\n"

/* An empty `warning` requires silence. */
static const Run *require_clean(const char *table, const char *const *sets, const char *warning) {
    if (table)
        write_file("p.csv", table);
    const Run *run = deposit_on_cpu(config(PLAIN), sets);
    Array n = result(run, "n");
    n.path = table ? table : "p.csv";
    REQUIRE_NUMBERS(n, 0, 2, 3, 5, 7);
    require_words(run->err, warning);
    cr_assert(*warning || !*run->err, "%s%s", n.path, run->err);
    return run;
}

static void require_refused(const char *table, const char *patterns) {
    write_file("p.csv", table);
    refused(config(PLAIN), NULL, patterns);
}

Test(saved_tables, units_are_no_part_of_a_name) {
    for (const char *const *table =
             WORDS("x [mm],y [mm],weight (kg)\n" ROWS, "X(mm),Y(mm),Weight[kg]\n" ROWS,
                   "# x [mm]  p [kg m/s]  weight [kg]\n" BLANK_ROWS, "x/mm,y,weighting (kg)\n" ROWS,
                   "position/x (0.001 m),y,weight [kg]\n" ROWS, "x_mm,y,weight in kg\n" ROWS,
                   "x,y,weight\nmm,1,kg\n" ROWS, "# x y weight\n# [mm] [-] [kg]\n" BLANK_ROWS,
                   "mm,mm,kg\nx,y,weight\n" ROWS, "x,y,weight\n-,-,-\n(mm),,(kg)\n" ROWS);
         *table; table++) {
        const Run *run = require_clean(*table, NULL, "");
        REQUIRE_NUMBERS(attribute(run, "n", "gridUnitSI"), 0, 1e-3);
        REQUIRE_NUMBERS(attribute(run, "n", "unitDimension"), 0, 0, 1, 0, 0, 0, 0, 0);
    }
}

Test(saved_tables, lines_that_are_no_rows) {
    for (const char *const *table =
             WORDS("x y weight\n--- --- ------\n" BLANK_ROWS, "x,y,weight\n==========\n" ROWS,
                   "x y weight\n# measured by hand\n" BLANK_ROWS,
                   "# x y weight\n# measured in 2024\n" BLANK_ROWS,
                   "#a = 0.5\n#x(0) y(1) weight(2)\n#b = 1\n" BLANK_ROWS,
                   "x,y,weight # names\n0,9,2 # a, \"b\n1,9,3#c\n2,9,5\t#\n3,9,7\n#END\n",
                   "x,2024,weight\n" ROWS, "n,x,weight\n\"a # b\",0,2\nrun #2,1,3\nc,2,5\nd,3,7\n");
         *table; table++)
        require_clean(*table, NULL, "");
    require_clean("x y weight\nmeasured by hand\n" BLANK_ROWS, NULL, "line 2: skipped");
    require_clean("x y weight\nmeasured since 2024\n" BLANK_ROWS, NULL, "line 2: skipped");
    require_clean("2024,12,31\n" CLEAN, NULL, "line 1: skipped");
    require_clean("x,y,weight\n#1,9,100\n" ROWS, NULL, "line 2: skipped");
    require_clean(CLEAN "#1,9,100\n", NULL, "line 6: left out|put a blank");
    require_clean(CLEAN "# 1,9,100\n", NULL, "");
}

Test(saved_tables, a_label_may_start_with_a_hash) {
    require_clean("name,x,weight\n#1,0,2\nb,1,3\n#3,2,5\nd,3,7\n", NULL,
                  "line 2: read as a particle");
    require_clean("name x weight\n#1 0 2\n#2 1 3\n#3 2 5\n#4 3 7\n", NULL, "line 2: read as");
    require_clean("no,x,weight\n1,0,2\n#WERT!,1,3\n3,2,5\n4,3,7\n", NULL, "");
    require_refused("#1,0,2\n#2,1,3\n", "no table");
}

Test(saved_tables, a_spreadsheets_error_names_its_line) {
    for (const char *const *row = WORDS("#WERT!,9,1", "#NV,9,1", "#\xC2\xA1VALOR!,9,1", "#NOM?",
                                        "####,9,1", "#NV,#NV,#NV", "1,9,NA");
         *row; row++) {
        require_refused(text(CLEAN "%s\n", *row), "line 6|\"# \"");
        require_clean(text(CLEAN "# %s\n", *row), NULL, "");
    }
    require_clean(CLEAN "#WERT!,9,1\n1,9,NA\nnull,,-\n", WORDS("species.0.on_invalid='skip'"),
                  "skipped 3 invalid");
    write_file("p.csv", CLEAN "1,9,1 000\n");
    refused(config(PLAIN), WORDS("species.0.on_invalid='skip'"), "line 6");
}

Test(saved_tables, a_point_that_may_mark_thousands) {
    require_refused("x;y;weight\n0;0,5;2.000\n", "line 2|\"2.000\"|ambiguous|decimal comma");
    require_refused("x;weight\n0;2.000\n", "line 2|ambiguous");
    require_refused("x\ty\tweight\n0\t0,5\t2.000\n", "line 2|ambiguous");
    require_refused("x;y;weight\n0;0.5;2,000\n", "line 2|ambiguous");
    require_clean("x;y;weight\n0;0,5;2,000\n1;1;3\n2;1;5\n3;1;7\n", NULL, "");
    require_clean("x;y;weight\n0;0.5;2.000\n1;1;3\n2;1;5\n3;1;7\n", NULL, "");
}

Test(saved_tables, headers_and_totals_are_no_particles) {
    const char *const *indexed = WORDS("species.0.source.columns={'x': 1, 'weight': 2}");
    require_clean(",0,1\n0,0,2\n1,1,3\n2,2,5\n3,3,7\n", indexed, "");
    write_file("p.csv", "0,1,2\n0.5,0,2\n1,1,3\n2,2,5\n3,3,7\n");
    refused(config(PLAIN), indexed, "line 1|pandas|\"# \"");
    require_clean(text("# %s", read_file("p.csv")), indexed, "");
    for (const char *const *row = WORDS("Total,6,17", "mean:,1.5,4.25", "Gesamt,0,17", ",6,17");
         *row; row++) {
        require_refused(text(LABELLED "%s\n", *row), "line 6|no particle|\"# \"");
        require_clean(text(LABELLED "# %s\n", *row), NULL, "");
    }
    require_clean(LABELLED, NULL, ""); /* though 3 is 0 + 1 + 2 */
    require_refused("name,x,weight\na,0,2\nSubtotal,0,2\nb,1,3\n", "line 3|summary");
}

Test(saved_tables, no_default_replaces_a_weight) {
    for (const char *const *name = WORDS("weights", "w", "WGT", "macro_weight", "w_i"); *name;
         name++) {
        require_refused(text("x,y,%s\n" ROWS, *name), text("'%s'|\"columns\"|weight to 1", *name));
        require_clean(NULL, WORDS(text("species.0.source.columns={'weight': '%s'}", *name)), "");
        require_clean(NULL, WORDS(text("deposits.0.value='%s'", *name)), "");
        REQUIRE_NUMBERS(result(deposit_on_cpu("config.json", WORDS("species.0.weight=1")), "n"), 0,
                        1, 1, 1, 1);
    }
    for (const char *const *name = WORDS("Gewicht [kg]", "poids", "\u6743\u91cd"); *name; name++) {
        require_refused(text("x,y,%s\n" ROWS, *name), text("'%s'|\"columns\"", *name));
        require_clean(NULL, WORDS(text("species.0.source.columns={'weight': '%s'}", *name)), "");
    }
    write_file("p.csv", "# columns: x y weight\n" BLANK_ROWS);
    refused("config.json", WORDS("species.0.source.columns={'x': 0}"),
            "'weight'|line 1 has 4|INDEX");
    require_clean(NULL, WORDS("species.0.source.columns={'x': 0, 'weight': 2}"), "");
    write_file("p.csv", "x,u,v,w\n1,1,1,5\n");
    REQUIRE_NUMBERS(result(deposit_on_cpu("config.json", NULL), "n"), 0, 0, 1, 0, 0);
}

/* One particle of 2 kg flies for a second. */
#define FLIGHT                                                                                     \
    "{" LINE ", 'time': {'steps': 1, 'dt': 1}, 'fields': {'relativistic': false}, 'output':"       \
    "{'particles': true}, 'species': [{'name': 'p', 'mass': 2, 'source': {'file': 'p.csv'}}]}"

static void require_flight(const char *set, double end) {
    ON_EACH_BACK_END(on) {
        simulate(on, on, set ? WORDS(set) : NULL, "--overwrite");
        REQUIRE_NUMBERS(at_step(on, 1, "particles/p/position/x"), 1e-14, end);
    }
}

Test(saved_tables, no_simulation_starts_at_rest_unasked) {
    config(FLIGHT);
    for (const char *const *name = WORDS("px", "v_x", "Velocity X", "xp", "gamma", "momentum_0");
         *name; name++) {
        write_file("p.csv", text("x,%s\n1,1.5\n", *name));
        refused("config.json", NULL, text("'%s'|at rest|\"vx\"|\"units\"", *name));
    }
    write_file("p.csv", "x,vx,v_y\n1,1,1\n");
    refused("config.json", NULL, "'v_y'|along y");
    write_file("p.csv", "x,p_x\n1,1.5\n");
    require_flight("species.0.source.columns={'vx': 'p_x'}", 2.5);
    require_flight("species.0.source.columns={'unused': 'p_x'}", 1);
    require_flight(
        "species.0.source={'file': 'p.csv', 'columns': {'px': 'p_x'}, 'units': {'px': 'kg m/s'}}",
        1.75);
    refused("config.json", WORDS("species.0.source.columns={'px': 'p_x'}"), "'p_x'|needs its unit");
    write_file("p.csv", "x [cm],px [g m/s]\n100,1500\n");
    require_flight(NULL, 1.75);
}

Test(saved_tables, a_simulation_converts_units_or_refuses) {
    config(FLIGHT);
    write_file("p.csv", "x vx\nmm km/s\n1000 0.002\n");
    require_flight(NULL, 3);
    write_file("p.csv", "x vx id\nmm km/s\n1000 0.002 4\n");
    refused("config.json", NULL, "cannot convert|one of mm, km/s");
    write_file("p.csv", "x [s]\n1\n");
    refused("config.json", NULL, "'x'|from \"s\"");
    write_file("p.csv", "x [ft]\n10\n");
    refused("config.json", NULL, "'x'|from \"ft\"|\"units\"");
    require_flight("species.0.source.units={'x': '0.3048 m'}", 3.048);
    refused("config.json", WORDS("species.0.source.units={'q': 'm'}"), "units.q|no column 'q'");
}

Test(saved_tables, a_deposit_mixes_no_units) {
    write_file("p.csv", "x [mm],y [m],vx [km/s]\n1,0.002,179875.4748\n");
    config(PLAIN);
    const char *const *sets =
        WORDS("deposits.0.value='gamma'", "grid.axes=['x + y']", "deposits.0.where='vx > c/2'");
    REQUIRE_NUMBERS(result(deposit("config.json", sets), "n"), 1e-6, 0, 0, 0, 1.25);
    write_file("q.csv", "x [m]\n1\n");
    refused("config.json", WORDS("species.1={'name': 'q', 'source': {'file': 'q.csv'}}"),
            "0.001 m for species 'p'|in m for 'q'");
}

Test(saved_tables, gzip) {
    for (const char *const *part = WORDS("x,y,weight\n", ROWS); *part; part++) {
        gzFile file = gzopen("p.csv", "ab");
        cr_assert(file && gzputs(file, *part) > 0 && gzclose(file) == Z_OK);
    }
    require_clean(NULL, NULL, "");
    setenv("TMPDIR", "absent", 1);
    stopped_everywhere("config.json", NULL, 1, "cannot unpack|TMPDIR");
    setenv("TMPDIR", ".", 1);
    cr_assert(truncate("p.csv", 45) == 0);
    refused("config.json", NULL, "gzip|cut short");
}

#define FRAME(step, columns)                                                                       \
    "ITEM: TIMESTEP\n" step "\nITEM: NUMBER OF ATOMS\n2\nITEM: BOX BOUNDS pp pp pp\n-4 4\n0 1\n"   \
    "0 1\nITEM: ATOMS id type " columns "\n"

Test(saved_tables, a_lammps_dump) {
    write_file("p.csv", FRAME("0", "xs ys zs") "1 1 0.5 0 0\n2 1 0.75 0 0\n" FRAME(
                            "100", "x y z") "1 1 1 0 0\n2 1 3 0 0\n");
    REQUIRE_NUMBERS(result(deposit(config(PLAIN), NULL), "n"), 0, 0, 1, 0, 1);
    REQUIRE_NUMBERS(result(deposit("config.json", WORDS("species.0.source.iteration=0")), "n"), 0,
                    1, 0, 1, 0);
    require_words(SILT("inspect", "p.csv")->out, "2 particles|LAMMPS|0 to 100|\"axes\": [\"x\"]");
    refused("config.json", WORDS("species.0.source.iteration=50"), "no frame at 50|0 to 100");
    require_refused(text("%s" FRAME("200", "x y z") "1 1 1 0 0\n", read_file("p.csv")),
                    "at 200|counts 2|has 1|iteration");
    require_refused(FRAME("0", "x y z") "1 1 1 0 0\n2 1 a 0 0\n", "line 11");
}

Test(saved_tables, other_formats_are_named) {
    static const struct {
        const char *start;
        size_t length;
        const char *patterns;
    } formats[] = {
        {"\0\1\0\0\0\0", 6, "binary Gadget|h5py"}, {"\10\0\0\0HEAD", 8, "binary Gadget"},
        {"SDDS1\n1 2\n", 10, "SDDS|sdds2hdf"},     {"\x93NUMPY\1\0", 8, ".npy|savetxt"},
        {"PAR1\0", 5, "Parquet|pandas"},           {"ADIOS-BP v2", 11, "ADIOS|openpmd-pipe"}};
    for (int i = 0; i < COUNT_OF(formats); i++) {
        FILE *file = fopen("p.csv", "wb");
        cr_assert(file && fwrite(formats[i].start, formats[i].length, 1, file) == 1 &&
                  fclose(file) == 0);
        refused(config(PLAIN), NULL, formats[i].patterns);
        const Run *run = SILT("inspect", "p.csv");
        require_one_error(run, 2, formats[i].patterns);
        cr_assert_str_empty(run->out);
    }
    cr_assert(mkdir("run.bp5", 0700) == 0);
    refused("config.json", WORDS("species.0.source.file='run.bp5/'"), "ADIOS|openpmd-pipe");
}

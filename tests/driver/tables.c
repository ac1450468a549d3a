#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "results.h"

SUITE(tables);

Test(tables, every_form_gives_the_same_grid) {
    static const char *const tables[] = {
        "x,weight\n0.5,2\n3,10\n",
        "x,weight\n0.5,2\n3,10",
        "\xEF\xBB\xBFx,weight\r\n0.5,2\r\n3,10\r\n",
        "x,weight\r0.5,2\r3,10\r",
        "X, Weight\n 0.5 , 2\n+3, 1.0D+01\n",
        "x;weight\n0,5;2\n3;1,0e1\n",
        "x;weight\n0.5;2\n3;10\n",
        "x\tweight\n0,5\t2\n3,000\t10\n",
        "x weight\n0,5 2\n3 10\n",
        "x,weight\n\"0,5\",2\n3,10\n",
        "x weight\n.5 2.\n0.3+001 1000d-2\n",
        "x\tnote\tweight\n0.5\t\t2\n3\ta b\t10\n",
        "x\t\tweight\n0.5\t2\n3\t\t10\n",
        "  x   weight\n  0.5 \t 2\n  3  10  \n",
        "\"x\",\"weight\"\n\"0.5\",\"2\"\n3,\"10\"\n",
        "x,note,weight\n0.5,\"a, \"\"b\"\"\n4,c\",2\n3,5\" pipe,10\n",
        "x \"a note\" weight\n0.5  \"1 2\"\t2\n3 \"\" 10\n",
        "# x weight\n# a remark of more words\n0.5 2\n\n# 1 1\n3 10\n\n",
        "Run 12, of 3 March, by night\n\nx,weight\n0.5,2\n3,10\n",
        "A title,\n,\nx,weight\n0.5,2\n,\n3,10\n",
        "2\nx weight\n0.5 2\n3 10\n",
        "#x weight\n2\n0.5 2\n3 10\n",
        "x,weight\n0.5,2,\n3,10,\n",
        "x,weight,\n0.5,2\n3,10\n",
        ",x,weight\n0,0.5,2\n1,3,10\n",
        "sep=;\nx;weight\n0,5;2\n3;10\n",
        "x,X,weight,unused\n0.5,1,2,nan\n3,1,10,text\n",
    };
    for (int i = 0; i < COUNT_OF(tables); i++) {
        write_file("p.csv", tables[i]);
        const Run *run = deposit_on_cpu(config(PLAIN), NULL);
        Array n = result(run, "n");
        n.path = tables[i];
        REQUIRE_NUMBERS(n, 0, 1, 1, 0, 10);
        cr_assert(!*run->err, "%s%s", tables[i], run->err);
    }
}

Test(tables, columns_by_index_and_by_name) {
    const char *const *by_index = WORDS("species.0.source.columns={'x': 2, 'weight': 1}");
    for (const char *const *table =
             WORDS("a,2,0.5\nb,10,3\n", "a;2;0,5\nb;10;3\n", "Two rows\n7 2 0.5\n7 10 3\n",
                   "x,y,z\n7,2,0.5\n7,10,3\n");
         *table; table++) {
        write_file("p.csv", *table);
        REQUIRE_NUMBERS(result(deposit_on_cpu(config(PLAIN), by_index), "n"), 0, 1, 1, 0, 10);
    }
    write_file("p.csv", "x,Pos (m)\n2,0.5\n10,3\n");
    const Run *run = deposit_on_cpu(
        config(PLAIN), WORDS("species.0.source.columns={'x': 'Pos (m)', 'weight': 'x'}"));
    REQUIRE_NUMBERS(result(run, "n"), 0, 1, 1, 0, 10);
}

Test(tables, bad_rows_are_named) {
    static const char *const cases[][2] = {
        {"x,weight\n1,1\n\n1,heavy\n", "line 4|\"heavy\"|'weight'"},
        {"x,weight\n1,heavy\n1,1\n1,1\n", "line 2|\"heavy\""},
        {"x,weight\n#N/A,1\n1,1\n", "line 2|\"#N/A\""},
        {"x,weight\n1,1\n1,\n", "line 3|empty"},
        {"x,weight\n1,1\n1\n1,1\n", "line 3|expected 2 fields, not 1"},
        {"x,weight\n1,1\n1", "line 3|expected 2 fields"},
        {"x,y,weight\n1,1\n1,1,1\n", "line 2|expected 3 fields"},
        {"x,weight\n1,1\n1,1,1\n", "line 3|not 3"},
        {"x,weight\n1,1\nx,weight\n1,1\n", "line 3|not a number"},
        {"x,weight\n1,1\n0x1,1\n", "line 3"},
        {"x,weight\n1,1\n1e999,1\n", "line 3|infinite"},
        {"x,weight\none,two\n", "line 2|\"one\""},
        {"x,n\n1,\"a\nb\"\nnan,c\n", "line 4"},
        {"x,n\n1,a\n2,\"b\n3,c\n", "line 3|quote"},
        {"x,weight\n1,\"1,234\"\n", "line 2|comma"},
        {"x\tweight\n0.5\t1,234\n", "line 2|ambiguous|thousands|semicolons"},
        {"x\tweight\n0,5\t1,234\n", "line 2|ambiguous"},
        {"x;weight\n0,5;1\n1;1.234\n", "line 3|ambiguous|thousands"},
        {"x,x\n1,2\n", "both named 'x'"},
        {"1,2\n3,4\n", "no header|source.columns"},
        {"# x value, y value\n1 2\n", "no header|line 1 has 4"},
        {"x,weight\n1,1\n\xE2\x88\x92"
         "1,1\n",
         "line 3|ASCII"},
        {"x;weight\n1;1\n1;1.234,5\n", "line 3|thousands"},
        {"", "empty"},
        {"\n\n", "no table"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_file("p.csv", cases[i][0]);
        refused(config(PLAIN), NULL, text("p.csv|%s", cases[i][1]));
    }
    write_file("p.csv", text("x\n1\n%s\n", (char *)memset(allocate(1100001), '1', 1100000)));
    refused(config(PLAIN), NULL, "line 3|limit");
    refused(config(PLAIN), WORDS("species.0.source.file='/bin/sh'"), "neither HDF5 nor text");
    refused(config(PLAIN), WORDS("species.0.source.group='g'"), "source.group|text table|remove");
}

Test(tables, nothing_is_dropped_in_silence) {
    write_file("p.csv", "x,weight\n3.5\n1,1\n2,1\n");
    require_words(deposit_on_cpu(config(PLAIN), NULL)->err, "p.csv, line 2: skipped");
    write_file("p.csv", "x,weight\n1,1\n2,\n");
    require_words(deposit_on_cpu(config(PLAIN), WORDS("species.0.on_invalid='skip'"))->out,
                  "1 used, 1 skipped");
}

Test(tables, paths_are_relative_to_the_config) {
    cr_assert(mkdir("sub", 0700) == 0);
    write_file("sub/config.json", read_file(config(PLAIN)));
    write_file("sub/p.csv", "x\n2\n");
    write_file("p.csv", "x\n1\n");
    REQUIRE_NUMBERS(result(deposit_on_cpu("sub/config.json", NULL), "n"), 0, 0, 0, 1, 0);
}

/* Rows of many blocks, among lines that are no rows; `odd` replaces the weight of two of them. */
static void write_long_table(const char *odd) {
    FILE *file = fopen("p.csv", "w");
    fputs("x;note;weight\n", file);
    for (int row = 0; row < 9000; row++)
        fprintf(file,
                row % 3 == 0   ? "%d;\"a\n1;b;1\";%s\n;;\n"
                : row % 3 == 1 ? "%d;\"c\";%s\r\n\n# \"d\n"
                               : "%d;5\" pipe;%s\n\n\n",
                row % 4,
                odd && (row == 5000 || row == 8000) ? odd
                : row < 100                         ? "1,0"
                                                    : "1");
    cr_assert(fclose(file) == 0);
}

Test(tables, blocks_keep_rows_in_order_and_name_the_first_fault) {
    setenv("OMP_NUM_THREADS", "3", 1);
    write_long_table(NULL);
    const Run *run =
        deposit_on_cpu(config(PLAIN), WORDS("deposits.0.where='id - 4*floor(id/4) == x'"));
    REQUIRE_NUMBERS(result(run, "n"), 0, 2250, 2250, 2250, 2250);
    run = deposit_on_cpu(config(PLAIN),
                         WORDS("deposits.0.where='id - 4*floor(id/4) == x'", "memory_limit=1e5"));
    require_words(run->out, "pieces of 512 "); /* shorter than a block */
    REQUIRE_NUMBERS(result(run, "n"), 0, 2250, 2250, 2250, 2250);
    write_long_table("heavy");
    refused(config(PLAIN), WORDS("memory_limit=1e5"), "line 15002:|heavy");
    refused(config(PLAIN), NULL, "line 15002:|heavy");
    write_long_table("1.5");
    refused(config(PLAIN), NULL, "line 15002:|ambiguous|line 2 ");
    write_long_table("nan");
    refused(config(PLAIN), NULL, "line 15002 |index 5000");
}

Test(tables, numbers_round_as_strtod_does) {
    enum { COUNT = 20000 };
    const char *const *hard =
        WORDS("9007199254740993", "9007199254740993.001", "1e23", "8.5e-324", "-0", "0e999",
              "1.7976931348623157e308", "2.2250738585072011e-308", "18446744073709551617",
              "0.000000000000000000000012345678901234567", "1e-00000000000000000000001",
              "4503599627370497.5");
    double *expected = allocate(COUNT * sizeof *expected);
    FILE *file = fopen("p.csv", "w");
    fputs("x\n", file);
    uint64_t bits = 1;
    for (int i = 0; i < COUNT; i++) {
        char number[64];
        bits = bits * 6364136223846793005U + 1442695040888963407U;
        /* 54 bits put every other number half-way between two doubles, but for its last digits. */
        const int exponent =
            (int)(bits >> 20 & 1023) % (i % 2 ? 1000 : 60) * (bits >> 40 & 1 ? 1 : -1);
        snprintf(number, sizeof number, "%.*Le", i % 21,
                 ldexpl((long double)(bits >> 10), exponent - 54));
        const char *written = *hard ? *hard++ : number;
        expected[i] = strtod(written, NULL);
        fprintf(file, "%s\n", written);
    }
    cr_assert(fclose(file) == 0);
    const Run *run =
        deposit_on_cpu(config(PLAIN), WORDS("output.particles=true", "grid.boundary='open'"));
    require_numbers(result(run, "/data/0/particles/p/position/x"), expected, COUNT, 0);
}

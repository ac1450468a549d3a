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
        {"x\tweight\n0,5\t2\n", "line 2|semicolons"},
        {"x;weight\n0,5;1\n1;1.234\n", "line 3|ambiguous|line 2"},
        {"x,x\n1,2\n", "both named 'x'"},
        {"1,2\n3,4\n", "no header|source.columns"},
        {"", "empty"},
        {"\n\n", "no table"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_file("p.csv", cases[i][0]);
        refused(config(PLAIN), NULL, text("p.csv|%s", cases[i][1]));
    }
    write_file("p.csv", text("x\n1\n%s\n", (char *)memset(allocate(1100001), '1', 1100000)));
    refused(config(PLAIN), NULL, "line 3|limit");
    refused(config(PLAIN), WORDS("species.0.source.file='/bin/sh'"), "neither HDF5 nor text");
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

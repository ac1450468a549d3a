#include <string.h>
#include <sys/stat.h>

#include "results.h"

SUITE(inspect);

/* The config is taken from the end of the listing, and saved elsewhere than the file. */
static const Run *run_suggestion(const char *file) {
    const Run *listing = SILT("inspect", file);
    require_status(listing, 0, "");
    const char *start = strstr(listing->out, "\n{\n");
    cr_assert(start, "%s", listing->out);
    cr_assert_str_eq(start + 1, SILT("inspect", file, "--config")->out);
    mkdir("elsewhere", 0700);
    write_file("elsewhere/start.json", start);
    return deposit_on_cpu("elsewhere/start.json", NULL);
}

Test(inspect, lists_a_table) {
    write_file("p.csv", "A title\nname;X (m);mass;fixed\na;0,5;;7\nb;-2;3;7\n");
    const Run *run = SILT("inspect", "p.csv");
    require_status(run, 0, "");
    require_words(run->out,
                  "a text table|2 particles (line 2 names|0  name   text|1  X      -2 to 0.5 m|"
                  "always 3; 1 empty|always 7|\"axes\": [\"x\"]");
}

Test(inspect, its_config_runs_for_awkward_tables) {
    static const char *const cases[][2] = {
        {"1 2 3 4\n5 6 7 8\n", "2 used|bounds of z: 3 to 7"},
        {"x,y\n1,2\n", "1 used"},
        {"x,y\n", "0 used"},
        {"x,x,weight,weight\n1,2,3,4\n5,6,7,8\n", "2 used|total: 2"},
        {"c,pi,id\n1,2,a\n3,4,b\n", "2 used|1 to 3"},
        {"x,y,weight,mass\n1,1,heavy,2\n2,n/a,1,3\n3,2,1,4\n", "3 used|total: 9"},
        {"X,Weight,charge\n1,2,1\nnan,2,1\n3,,1\n4,5,-1\n", "2 used, 2 skipped|total: -3"},
        {"\"a \"\"b\"\"\",\xB5\n1,2\n3,4\n", "2 used"},
        {"x,y\n-1e308,1e-300\n1e308,2e-300\n", "2 used"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_file("a \\ b.csv", cases[i][0]);
        require_words(run_suggestion("a \\ b.csv")->out, cases[i][1]);
    }
}

Test(inspect, its_config_runs_for_the_examples_inputs) {
    static const char *const cases[][2] = {
        {"bunch.h5", "200 used|total: -1e-10"},
        {"beamphysics.h5", "1000 used|bounds of time|total: -2.5e-10"},
        {"snapshot.1.hdf5", "512 used|total: 1024"},
        {"visibilities.txt", "48 used|bounds of u|bounds of v"},
        {"vortex.csv", "48 used"}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        require_words(run_suggestion(in_source_tree(text("inputs/%s", cases[i][0])))->out,
                      cases[i][1]);
}

Test(inspect, options_and_bad_usage) {
    const char *snapshot = in_source_tree("inputs/snapshot.0.hdf5"),
               *bunch = in_source_tree("inputs/bunch.h5");
    const char *listing = SILT("inspect", snapshot, "--group=PartType1")->out;
    require_words(listing, "PartType1: 512 particles|always 8|\"group\": \"PartType1\"");
    cr_assert(!strstr(listing, "PartType0"));
    require_words(SILT("inspect", bunch, "--iteration", "0", "--species", "beam")->out,
                  "species beam: 200|\"iteration\": 0");
    require_words(SILT("inspect", "--help")->out, "--species|--iteration|--group|--config");
    require_status(SILT("inspect", bunch, "--species", "bean"), 2, "did you mean 'beam'");
    require_status(SILT("inspect", bunch, "--iteration", "7"), 2, "no iteration 7");
    require_status(SILT("inspect", bunch, "--iteration", "last"), 2, "whole number");
    require_status(SILT("inspect", bunch, "--group"), 2, "needs a value");
    require_status(SILT("inspect", bunch, "--confg"), 2, "did you mean '--config'");
    require_status(SILT("inspect"), 2, "a file is needed");
    require_status(SILT("inspect", "a", "b"), 2, "one file");
    require_status(SILT("inspect", "absent"), 2, "absent: No such file");
    require_status(SILT("inspect", "."), 2, "not a regular file");
    write_file("p.csv", "x,y\n1,2\n1,2\n3\n");
    require_status(SILT("inspect", "p.csv"), 2, "p.csv, line 4");
}

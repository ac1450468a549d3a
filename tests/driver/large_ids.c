/* Ids above 2^53, which float64 cannot tell apart. */
#include <string.h>

#include "h5_files.h"
#include "simulations.h"

SUITE(large_ids);

enum { COUNT = 4 };
#define FIRST ((1ULL << 60) + 1)

static void require_ids(const char *file, int step) {
    uint64_t ids[COUNT] = {0};
    const hid_t opened = H5Fopen(file, H5F_ACC_RDONLY, H5P_DEFAULT);
    const hid_t dataset = H5Dopen2(opened, text("/data/%d/particles/p/id", step), H5P_DEFAULT);
    const hid_t space = H5Screate_simple(1, &(hsize_t){COUNT}, NULL);
    cr_assert(H5Dread(dataset, H5T_NATIVE_UINT64, space, H5S_ALL, H5P_DEFAULT, ids) >= 0);
    for (int i = 0; i < COUNT; i++)
        cr_assert_eq(ids[i], FIRST + i);
    H5Sclose(space);
    H5Dclose(dataset);
    H5Fclose(opened);
}

/* The file of config.json has the four ids, falling as x rises. */
static void check_ids(void) {
    const Run *run = deposit("config.json", WORDS("output.particles=true"));
    require_ids(run->file, 0);
    REQUIRE_NUMBERS(result(run, "/data/0/particles/p/position/x"), 0, 3, 2, 1, 0);
    ON_EACH_BACK_END(on) {
        simulate(on, on, WORDS("output.particles=true", "time={'steps': 1, 'dt': 1}"),
                 "--overwrite");
        require_ids(step_file(on, 1), 1);
    }
    for (const char *const *where =
             WORDS("id == 1152921504606846978", "id > 2^60", "id - 2*floor(id/2)", "id - 2^60 < 2");
         *where; where++)
        stopped_everywhere("config.json", WORDS(text("deposits.0.where='%s'", *where)), 2,
                           "exactly|2^53");
    REQUIRE_NUMBERS(result(deposit("config.json", WORDS("deposits.0.where='id > 1e18'")), "n"), 0,
                    1, 1, 1, 1);
}

Test(large_ids, in_text) {
    write_file("p.csv", text("x,ID\n0,%llu\n1,%llu\n2,%llu\n3,%llu\n", FIRST + 3, FIRST + 2,
                             FIRST + 1, FIRST));
    config(PLAIN);
    check_ids();
}

Test(large_ids, in_hdf5) {
    const uint64_t ids[] = {FIRST + 3, FIRST + 2, FIRST + 1, FIRST};
    const hid_t types[] = {H5T_STD_I64LE, H5T_STD_U64BE};
    for (int i = 0; i < COUNT_OF(types); i++) {
        create_h5("p.h5");
        add_dataset("x", H5T_IEEE_F32LE, NUMBERS(0, 1, 2, 3));
        add_typed("id", types[i], H5T_NATIVE_UINT64, H5Screate_simple(1, &(hsize_t){COUNT}, NULL),
                  ids);
        end_file();
        check_ids();
    }
}

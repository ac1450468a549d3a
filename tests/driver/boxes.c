/* A simulation makes a box's particles on its device, unless they are displaced. */
#include "simulations.h"

SUITE(boxes);

#define WARM "species.0.source.thermal=[0.1, '0.05*(1 + x)', 0]"
#define FOIL "species.0.source.density='if(abs(x - 1.4) < 0.3, 1 + z, 0)'"
#define CUBE                                                                                       \
    ("grid={'axes': ['z', 'y', 'x'], 'cells': [5, 7, 9], 'lower': [0, -1, 0], 'upper': [2, 1, 3]," \
     "'boundary': ['open', 'periodic', 'reflect']}")

/* A displacement of 0 has the host make the same particles. A GPU's normals differ by rounding. */
static void require_as_from_rows(bool is_warm, const char *const *sets) {
    const char *displaced[8] = {"species.0.source.displace=[0, 0, 0]"};
    for (int i = 0; sets[i]; i++)
        displaced[i + 1] = sets[i];
    ON_EACH_BACK_END(on) {
        if (is_warm && on != back_ends()[0])
            continue;
        simulate(on, "filled", sets, "--overwrite");
        simulate(on, "rows", displaced, "--overwrite");
        cr_assert_gt(at_step("filled", 0, "particles/e/id").count, 0);
        require_same_step("filled", "rows", 0);
        require_same_step("filled", "rows", 3);
    }
}

Test(boxes, a_filled_box_has_the_particles_of_its_rows) {
    config("{'units': 'normalized', 'grid': {'axes': ['x', 'z'], 'cells': [12, 8], 'lower': [0, 0],"
           "'upper': [3, 2], 'boundary': 'periodic'}, 'time': {'steps': 3, 'dt': 0.1}, 'fields':"
           "{'solver': 'electromagnetic', 'self_field': false}, 'species': [{'name': 'e', 'charge':"
           "-1, 'mass': 1, 'source': {'generate': 'box', 'density': 1, 'per_cell': 6, 'drift':"
           "['0.1*z', 0, 0.2]}}], 'deposits': [{'name': 'n', 'value': 'id*weight'}], 'output':"
           "{'particles': true}}");
    require_as_from_rows(false, WORDS(FOIL));
    require_as_from_rows(false,
                         WORDS(CUBE, "precision='float32'", "species.0.source.placement='quiet'"));
    require_as_from_rows(
        false, WORDS("species.0.source.lower=[0.6, 0.1]", "species.0.source.upper=[2.2, 9]"));
    require_as_from_rows(true, WORDS(CUBE, FOIL, WARM, "species.0.source.seed=7"));
    require_as_from_rows(true, WORDS(FOIL, WARM, "species.0.source.placement='quiet'"));
}

/* The sites are taken 2^20 at a time. */
Test(boxes, ids_run_on_from_round_to_round) {
    config("{'units': 'normalized', 'grid': {'cells': [1100], 'lower': [0], 'upper': [1100],"
           "'boundary': 'periodic'}, 'time': {'steps': 3, 'dt': 0.1}, 'species': [{'name': 'e',"
           "'mass': 1, 'source': {'generate': 'box', 'per_cell': 1000, 'density': 'if(x - floor(x)"
           "< 0.003, 1, 0)', 'drift': ['x/2000', 0, 0]}}], 'output': {'particles': true}}");
    require_as_from_rows(false, WORDS("description=''"));
}

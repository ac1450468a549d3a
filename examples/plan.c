/* Bins the positions once, for several deposits. */
#include "example.h"

int main(void) {
    float positions[] = {0.5F, 2};
    float charges[] = {2, -1};
    float masses[] = {10, 30};
    float field[4];

    const silt_grid grid = SILT_GRID(.dimensions = 1, .axes = {{3, 0, 3, SILT_OPEN, SILT_NODE}});
    silt_particles particles = SILT_PARTICLES(.count = 2, .positions = {.data = positions});
    const silt_array result = {.data = field};
    silt_report report = SILT_REPORT();
    silt_plan *plan = NULL;
    succeed(silt_plan_create(&grid, &particles, NULL, &plan, &report), &report);

    particles.values.data = charges;
    succeed(silt_plan_deposit(plan, &particles, &result, NULL, &report), &report);
    expect("charge at node 1", field[1], 1, 0);

    particles.values.data = masses;
    succeed(silt_plan_deposit(plan, &particles, &result, NULL, &report), &report);
    expect("mass at node 2", field[2], 30, 0);

    /* The plan sees a move only when it is updated. */
    positions[1] = 3;
    succeed(silt_plan_update(plan, &particles, &report), &report);
    succeed(silt_plan_deposit(plan, &particles, &result, NULL, &report), &report);
    expect("mass at node 3 after the move", field[3], 30, 0);

    silt_plan_destroy(plan);
    return 0;
}

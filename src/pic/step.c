/* The particle-in-cell cycle. A step starts with x, E and B at time t, and u at t - dt/2. */
#include "pic/simulation.h"

static const pic_solver NO_SOLVER = {.name = "none"};

const pic_solver *const PIC_SOLVERS[] = {[PIC_NO_SOLVER] = &NO_SOLVER,
                                         [PIC_ELECTROSTATIC] = &PIC_POISSON_SOLVER,
                                         [PIC_ELECTROMAGNETIC] = &PIC_YEE_SOLVER};

/* The stage with that number among those that apply; NULL past the last. */
static const pic_stage *stage_of(const pic_setup *setup, int number) {
    const pic_stage *const stages[] = {
        &PIC_PUSH_AND_DEPOSIT,              /* u to t + dt/2, x to t + dt, and J or rho */
        &PIC_SEND_PARTICLES,                /* those that have left the rank's slab */
        &PIC_FILTER,                        /* smooths J */
        &PIC_MATCHED_LAYERS,                /* their E and B, outside the grid */
        &PIC_SOLVERS[setup->solver]->stage, /* E and B to t + dt, */
        &PIC_LASERS,                        /* with these sources */
        &PIC_RECEIVE_PARTICLES,
        &PIC_WINDOW, /* shifts it all by a cell, and makes new plasma */
        NULL,
    };
    for (const pic_stage *const *next = stages; *next; next++)
        if ((!(*next)->applies || (*next)->applies(setup)) && number-- == 0)
            return *next;
    return NULL;
}

#define FOR_EACH_STAGE(setup)                                                                      \
    const pic_stage *stage;                                                                        \
    for (int number = 0; (stage = stage_of(setup, number)); number++)

static bool finish(pic_simulation *simulation) {
    const pic_faults *faults = &simulation->host_counters->faults;
    TRY(pic_finish_migration(simulation));
    if (faults->source)
        return STOP(simulation->ctx, SILT_ERROR_OVERFLOW,
                    "at step %lld, the window met a place where an expression of species.%u is "
                    "not finite, or where its density, thermal spread or mass is negative",
                    (long long)simulation->step, faults->source - 1);
    const char *fault = faults->potential ? "fields.potential is not finite on a conductor"
                        : faults->laser ? "the E of one of fields.lasers is not finite on its plane"
                        : faults->field ? "a field is not finite"
                        : faults->particle
                            ? "a particle's momentum or amplitude, or a field at it, is not finite"
                        : faults->speed ? "a particle is faster than light; the electromagnetic "
                                          "solver needs `relativistic` for such momenta"
                                        : NULL;
    return fault ? STOP(simulation->ctx, SILT_ERROR_OVERFLOW, "at step %lld, %s",
                        (long long)simulation->step, fault)
                 : pic_count_particles(simulation);
}

bool pic_step(pic_simulation *simulation) {
    FOR_EACH_STAGE (&simulation->setup)
        TRY(!stage->advance || stage->advance(simulation));
    simulation->step++;
    return finish(simulation);
}

bool pic_add_sources(pic_simulation *simulation, bool magnetic, double steps) {
    FOR_EACH_STAGE (&simulation->setup)
        TRY(!stage->add_sources || stage->add_sources(simulation, magnetic, steps));
    return true;
}

/* Messages between neighbours hold no vote, so the ranks first agree that all are well. */
bool pic_start(pic_simulation *simulation) {
    TRY(ranks_agree(simulation->ctx, true));
    FOR_EACH_STAGE (&simulation->setup)
        TRY(!stage->start || stage->start(simulation));
    for (int species = 0; species < simulation->setup.species_count; species++) {
        const pic_sweep back = pic_sweep_for(simulation, species, PIC_KICK, -0.5);
        TRY(pic_run_sweep(simulation, species, &back));
    }
    return finish(simulation);
}

bool pic_resume(pic_simulation *simulation, int64_t step, const pic_flows *flows) {
    simulation->step = step;
    TRY((!ranks_leading() || pic_copy(simulation, simulation->flows, flows, sizeof *flows)) &&
        ranks_agree(simulation->ctx, true));
    FOR_EACH_STAGE (&simulation->setup)
        TRY(!stage->resume || stage->resume(simulation));
    return finish(simulation);
}

pic_field_set pic_fields_of(const pic_setup *setup) {
    pic_field_set set = {0};
    int count = 0;
    FOR_EACH_STAGE (setup)
        for (const pic_field *next = stage->fields; next && next->name; next++) {
            set.fields[count] = *next;
            set.fields[count].saved |= next->saved_under_window && pic_has_window(setup);
            set.fields[count++].unit =
                next->is_hidden && next->is_hidden(setup) ? NULL : next->unit;
        }
    return set;
}

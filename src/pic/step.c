/* The particle-in-cell cycle. A step starts with x, E and B at time t, and u at t - dt/2. */
#include <omp.h>

#include "pic/simulation.h"

static const pic_solver NO_SOLVER = {.name = "none"};

const pic_solver *const PIC_SOLVERS[] = {[PIC_NO_SOLVER] = &NO_SOLVER,
                                         [PIC_ELECTROSTATIC] = &PIC_POISSON_SOLVER,
                                         [PIC_ELECTROMAGNETIC] = &PIC_YEE_SOLVER};

/* The stage with that number among those that apply; NULL past the last. */
static const pic_stage *stage_of(const pic_setup *setup, int number) {
    const pic_stage *const stages[] = {
        &PIC_PUSH_AND_DEPOSIT,              /* u to t + dt/2, x to t + dt, and J or rho */
        &PIC_FIRST_HALF_OF_B,               /* while J travels between slabs */
        &PIC_SEND_PARTICLES,                /* those that have left the rank's slab */
        &PIC_FILTER,                        /* smooths J */
        &PIC_MATCHED_LAYERS,                /* their E and B, outside the grid */
        &PIC_SOLVERS[setup->solver]->stage, /* E to t + dt, */
        &PIC_LASERS,                        /* with these sources */
        &PIC_RECEIVE_PARTICLES,             /* while E travels */
        &PIC_SECOND_HALF_OF_B,
        &PIC_WINDOW,  /* shifts it all by a cell, and makes new plasma */
        &PIC_BALANCE, /* moves the cuts between the ranks' slabs */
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

/* A stamp is a step's lower bits, under this one. */
#define STAMP_BIT 0x80000000U

static void stamp_faults(pic_simulation *simulation, int64_t step) {
    simulation->mesh.stamp = (uint32_t)step | STAMP_BIT;
}

/* One fault brings on others, so only the first of the earliest step on any rank is told. */
static bool check_faults(pic_simulation *simulation) {
    const pic_faults *faults = &simulation->host_counters->faults;
    const struct {
        uint32_t stamp;
        const char *text;
    } kinds[] = {
        {faults->potential, "fields.potential is not finite on a conductor"},
        {faults->laser, "the E of one of fields.lasers is not finite on its plane"},
        {faults->field, "a field is not finite"},
        {faults->particle, "a particle's momentum or amplitude, or a field at it, is not finite"},
        {faults->speed, "a particle is faster than light; the electromagnetic solver needs "
                        "`relativistic` for such momenta"}};
    int64_t first = 0; /* by age, and then by its place from the list's end */
    if (faults->source)
        return STOP(simulation->ctx, SILT_ERROR_OVERFLOW,
                    "at step %lld, the window met a place where an expression of species.%u is "
                    "not finite, or where its density, thermal spread or mass is negative",
                    (long long)simulation->step, faults->source - 1);
    for (int k = 0; k < LENGTH_OF(kinds); k++) {
        const int64_t age = ((uint32_t)simulation->step - kinds[k].stamp) & ~STAMP_BIT;
        first = silt_max(first, kinds[k].stamp ? (age + 2) * LENGTH_OF(kinds) - 1 - k : 0);
    }
    TRY(ranks_reduce(simulation->ctx, &first, 1, RANKS_MAX_UNSIGNED));
    const int64_t step = simulation->step + 1 - first / LENGTH_OF(kinds);
    pic_drop_measures_from(simulation, step);
    return first == 0 ||
           STOP(simulation->ctx, SILT_ERROR_OVERFLOW, "at step %lld, %s", (long long)step,
                kinds[LENGTH_OF(kinds) - 1 - first % LENGTH_OF(kinds)].text);
}

/* By the counters as the host last read them. */
static bool take_stock(pic_simulation *simulation) {
    return check_faults(simulation) && pic_count_particles(simulation);
}

static bool finish(pic_simulation *simulation) {
    simulation->queued_steps = 0;
    return pic_finish_migration(simulation) && take_stock(simulation);
}

bool pic_wait(pic_simulation *simulation) {
    return simulation->queued_steps == 0 || finish(simulation);
}

/* A GPU waits after each stage of a step that is timed, so few are. The period is a prime, so that
 * it does not keep time with a window's moves. */
enum { TIMED_EVERY = 127 };

bool pic_queue_step(pic_simulation *simulation) {
    const bool is_gpu = simulation->device.gpu;
    const bool is_timed = !is_gpu || simulation->step % TIMED_EVERY == 1;
    TRY(!is_timed || !is_gpu || pic_wait(simulation));
    simulation->runs_ahead = !ranks_several() && !pic_has_window(&simulation->setup) &&
                             pic_may_migrate_unattended(simulation);
    stamp_faults(simulation, simulation->step + 1);
    FOR_EACH_STAGE (&simulation->setup) {
        const double started = is_timed ? omp_get_wtime() : 0;
        TRY((!stage->advance || stage->advance(simulation)) &&
            (!is_timed || device_wait(simulation->ctx, &simulation->device)));
        if (is_timed && stage->advance)
            pic_add_time(&simulation->times, stage->name, omp_get_wtime() - started);
    }
    simulation->times.steps += is_timed;
    simulation->step++;
    simulation->queued_steps++;
    /* A slab has waited to send its particles. Any later fault is found in the next step. */
    const bool has_waited = simulation->is_cut && !pic_has_window(&simulation->setup);
    return simulation->runs_ahead || (has_waited ? take_stock : finish)(simulation);
}

void pic_add_time(pic_times *times, const char *name, double seconds) {
    int k = 0;
    while (times->parts[k].name && strcmp(times->parts[k].name, name) != 0)
        k++;
    times->parts[k].name = name;
    times->parts[k].seconds += seconds;
}

const pic_times *pic_stage_times(const pic_simulation *simulation) { return &simulation->times; }

bool pic_add_sources(pic_simulation *simulation, bool magnetic, double steps) {
    FOR_EACH_STAGE (&simulation->setup)
        TRY(!stage->add_sources || stage->add_sources(simulation, magnetic, steps));
    return true;
}

/* Messages between neighbours hold no vote, so the ranks first agree that all are well. */
bool pic_start(pic_simulation *simulation) {
    TRY(ranks_agree(simulation->ctx, true));
    stamp_faults(simulation, 0);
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
    stamp_faults(simulation, step);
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
            if (pic_field_in(&set, next->name)->name) /* stages may share one */
                continue;
            set.fields[count] = *next;
            set.fields[count].saved |= next->saved_under_window && pic_has_window(setup);
            set.fields[count++].unit =
                next->is_hidden && next->is_hidden(setup) ? NULL : next->unit;
        }
    return set;
}

#include "app/run/simulation.h"

#include "app/output/checkpoint.h"
#include "app/output/fingerprint.h"
#include "app/sources/generate.h"

bool simulation_plan(context *ctx, const config *settings, simulation *planned) {
    const size_t count = (size_t)settings->species_count;
    pic_species *described = context_allocate(ctx, count, sizeof *described);
    *planned = (simulation){.setup = settings->setup,
                            .species = context_allocate(ctx, count, sizeof(moving_species)),
                            .clock.uniform = true};
    planned->setup.species = described;
    TRY(job_open(ctx, settings, &planned->work));
    for (int s = 0; s < settings->species_count; s++)
        TRY(moving_species_plan(ctx, &planned->work.species[s], s, &planned->clock,
                                &planned->species[s]));
    TRY(fields_plan(ctx, planned) && job_bind(ctx, &planned->work));
    for (int s = 0; s < settings->species_count; s++)
        described[s] = moving_species_describe(ctx, &planned->species[s]);
    fingerprints_take_of_setup(ctx, planned);
    return job_prepare(ctx, &planned->work) && window_plan(ctx, planned, described);
}

/* ---- Warnings ---- */

/* Leapfrog's frequency is 1% off here, and it is unstable at 2. */
#define MAX_PLASMA_PHASE 0.5
/* Wider cells heat a plasma until its Debye length catches up. */
#define MAX_DEBYE_LENGTHS_A_CELL M_PI
/* With fewer, a laser's group velocity is wrong by several percent. */
#define LEAST_CELLS_A_WAVELENGTH 10
/* A particle this much lighter than the heaviest keeps only about 15 bits of its current. */
#define MAX_FLOAT32_CHARGE_SPAN 4096.0

static double widest_cell(const silt_grid *grid) {
    double widest = 0;
    for (const silt_axis *along = grid->axes; along < grid->axes + grid->dimensions; along++)
        if (along->cells > 1)
            widest = fmax(widest, (along->upper - along->lower) / (double)along->cells);
    return widest;
}

/* A generated drift that varies is a wave, not heat. */
static bool is_warm(const moving_species *of) {
    const source_config *wanted = &of->species->config->source;
    return of->scales.spread > 0 && (wanted->kind == SOURCE_FILE || wanted->thermal[0].tree);
}

static void warn_of_debye_length(context *ctx, const moving_species *of, double frequency,
                                 double cell) {
    const double length = of->scales.spread / frequency;
    if (is_warm(of) && cell > MAX_DEBYE_LENGTHS_A_CELL * length)
        context_warn(ctx,
                     "the Debye length of species '%s', %.3g, is not resolved by cells of %.3g, so "
                     "the plasma may heat up; raise grid.cells until a cell is under %.3g",
                     of->species->config->name, length, cell, MAX_DEBYE_LENGTHS_A_CELL * length);
}

static void warn_of_charge_span(context *ctx, const moving_species *of) {
    const double span = of->scales.heaviest / of->scales.lightest;
    if (span > MAX_FLOAT32_CHARGE_SPAN)
        context_warn(
            ctx,
            "charge*weight of species '%s' spans a factor of %.3g, which in float32 costs "
            "the light particles' charge and current accuracy; set \"precision\": \"float64\"",
            of->species->config->name, span);
}

/* A Cartesian box's weights tell its density, where a deposit would add noise to it. */
double simulation_plasma_frequency(const simulation *run, const moving_species *of) {
    const pic_setup *setup = &run->setup;
    const pic_species *own = &setup->species[of->index];
    const source_config *wanted = &of->species->config->source;
    double density = pic_peak_density(run->core, of->index);
    if (wanted->kind == SOURCE_BOX && density > 0 && setup->modes == 0) {
        int64_t divisions[3];
        density = of->scales.heaviest / box_site_volume(&of->species->source, divisions);
    }
    const bool is_ahead = !own->charges && !own->frozen && own->charge != 0 && !of->species->weight;
    return sqrt(fmax(density * of->scales.charge_to_mass,
                     is_ahead ? of->density_ahead * own->charge * own->charge / own->mass : 0) /
                setup->eps0);
}

double simulation_cells_a_wavelength(const pic_setup *setup, const pic_laser *laser) {
    double cells = INFINITY;
    for (int axis = 0; axis < setup->grid.dimensions; axis++) {
        const silt_axis *along = &setup->grid.axes[axis];
        cells =
            fmin(cells, laser->wavelength * (double)along->cells / (along->upper - along->lower) /
                            fabs(laser->direction[setup->directions[axis]]));
    }
    return cells;
}

static void warn_of_lasers(context *ctx, const pic_setup *setup) {
    for (int i = 0; i < setup->laser_count; i++) {
        const pic_laser *laser = &setup->lasers[i];
        const double cells = simulation_cells_a_wavelength(setup, laser);
        if (laser->wavelength > 0 && cells < LEAST_CELLS_A_WAVELENGTH * (1 - 1e-9))
            context_warn(ctx,
                         "fields.lasers.%d has %.3g cells a wavelength, so it will travel too "
                         "slowly; raise grid.cells to give it %d or more",
                         i, cells, LEAST_CELLS_A_WAVELENGTH);
    }
}

/* Where the cells, the step or float32 are too coarse for the plasma at step 0. */
static void warn_of_resolution(context *ctx, const simulation *run) {
    const pic_setup *setup = &run->setup;
    if (setup->solver == PIC_NO_SOLVER)
        return;
    double frequency = 0;
    int charged = 0;
    for (int s = 0; s < setup->species_count; s++)
        charged += (pic_peak_density(run->core, s) > 0) + setup->species[s].neutralised;
    for (const moving_species *next = run->species; next < run->species + setup->species_count;
         next++) {
        /* A beam is heavier by gamma. On its own, its B also cancels all but 1/gamma^2 of its E. */
        const double gamma = setup->relativistic ? hypot(1, next->scales.drift / setup->c) : 1;
        const double own =
            simulation_plasma_frequency(run, next) / pow(gamma, charged == 1 ? 1.5 : 0.5);
        frequency = hypot(frequency, own);
        if (own > 0 && (charged > 1 || gamma < 2))
            warn_of_debye_length(ctx, next, own * gamma, widest_cell(&setup->grid));
        if (!setup->float64)
            warn_of_charge_span(ctx, next);
    }
    if (frequency * setup->dt > MAX_PLASMA_PHASE)
        context_warn(
            ctx,
            "the plasma frequency, %.3g, is not resolved: omega_p*dt is %.3g, and the step "
            "is unstable from 2; lower time.dt to %.3g or less",
            frequency, frequency * setup->dt, MAX_PLASMA_PHASE / frequency);
}

/* At step 0, and then ever more seldom, since fields and speeds take time to grow. */
static bool is_float32_due(const simulation *run) {
    enum { FIRST_LOOK = 16 };
    const int64_t step = pic_step_number(run->core);
    return !run->setup.float64 && (step == 0 || step >= FIRST_LOOK) && (step & (step - 1)) == 0;
}

static bool warn_of_float32(context *ctx, const simulation *run) {
    enum { FEW = 10 };
    for (int s = 0; s < run->setup.species_count; s++) {
        pic_unresolved of;
        TRY(pic_count_unresolved(run->core, s, &of));
        const int64_t few = pic_count(run->core, s) / FEW;
        const char *lost =
            of.own_forces > few ? "the force of its own field is too small a part of E and B"
            : of.kicks > few    ? "the kicks that it gets in a step are too small"
            : of.moves > few    ? "its moves in a step are too short"
            : of.currents > few ? "the current of its thin or slow parts is too small"
                                : NULL;
        if (lost)
            context_warn(ctx,
                         "float32 cannot resolve species '%s': %s; set \"precision\": \"float64\"",
                         run->species[s].species->config->name, lost);
    }
    return true;
}

/* A beam wants its own field, and electrons that stand for a plasma want their ions. */
static bool check_net_charge(context *ctx, const simulation *run) {
    const pic_setup *setup = &run->setup;
    double net = 0, gross = 0;
    for (int s = 0; s < setup->species_count; s++) {
        net += run->species[s].scales.charge;
        gross += run->species[s].scales.unsigned_charge;
    }
    if (run->work.settings->has_self_field || !PIC_SOLVERS[setup->solver]->staggered ||
        !(pic_has_field_wall(setup, PIC_OPEN) || pic_has_field_wall(setup, PIC_CONDUCTOR)) ||
        fabs(net) <= 0.01 * gross)
        return true;
    return REFUSE(ctx,
                  "fields.self_field: the particles have a net charge between walls, %.3g%% of all "
                  "their charge. Set it to true to start with that charge's field, as for a beam, "
                  "or to false to cancel it by a fixed background, as heavy ions would. Each "
                  "species may also have its own self_field",
                  100 * fabs(net) / gross);
}

/* ---- Starting and looking ---- */

/* A rank's particles, once a box has filled the window. */
static int64_t full_rows(const simulation *run, int index) {
    const silt_grid *grid = &run->setup.grid;
    const pic_box *box = run->setup.species[index].box;
    double rows = (double)box->per_cell / ranks_count();
    for (int a = 0; a < grid->dimensions; a++) {
        const silt_axis *along = &grid->axes[a];
        const double length = a == run->setup.window.axis ? box->upper[a] - box->lower[a]
                                                          : fmin(box->upper[a], along->upper) -
                                                                fmax(box->lower[a], along->lower);
        rows *= (double)along->cells * fmin(length / (along->upper - along->lower), 1);
    }
    return (int64_t)rows;
}

/* Loading, observing and checkpointing each borrow memory, but never at the same time. */
static bool estimate_memory(context *ctx, simulation *run) {
    job *work = &run->work;
    int64_t *rows = context_allocate(ctx, (size_t)run->setup.species_count, sizeof *rows);
    double observed = 0, largest_state = 0;
    for (int s = 0; s < run->setup.species_count; s++) {
        const double row_bytes = sizeof(pic_row) + 8.0 * (run->species[s].last_attribute + 1);
        rows[s] = source_largest_share(&work->species[s].source);
        rows[s] =
            run->species[s].density_ahead > 0 ? silt_max(rows[s], full_rows(run, s)) : rows[s];
        observed += moving_species_observed_bytes(&run->species[s]) * (double)rows[s];
        largest_state = fmax(largest_state, (double)rows[s] * row_bytes);
    }
    TRY(pic_memory(ctx, &work->device, &run->setup, rows, &work->extra_backend_bytes));
    work->extra_backend_bytes += observed;
    work->extra_host_bytes =
        fmax(largest_state, fields_output_bytes(run) + (work->device.gpu ? observed : 0));
    return true;
}

/* In slabs, the electrostatic solver's bits depend on the number of ranks. So unless the config
 * decides, that is only for a grid which a rank cannot hold. */
static bool plan_memory(context *ctx, simulation *run) {
    const fields_config *fields = &run->work.settings->fields;
    bool fits = true;
    TRY(estimate_memory(ctx, run) &&
        (fields->has_in_slabs || pic_is_cut(&run->setup) || !pic_can_be_cut(&run->setup) ||
         job_fits(ctx, &run->work, &fits)));
    if (run->setup.in_slabs && ranks_several() && !pic_can_be_cut(&run->setup))
        context_warn(ctx,
                     "fields.in_slabs: each rank holds the whole grid. Slabs need two or three "
                     "axes, %d cells a rank on one, and a build with FFTW's MPI library",
                     pic_least_slab(run->setup.grid.shape));
    if (!fits)
        context_warn(ctx,
                     "a rank cannot hold the whole grid, so it is cut into slabs, and the last "
                     "bits depend on the number of ranks; set fields.in_slabs to choose");
    run->setup.in_slabs |= !fits;
    return fits || estimate_memory(ctx, run);
}

bool simulation_start(context *ctx, simulation *run, silt_backend wanted, bool resuming) {
    for (int s = 0; s < run->setup.species_count; s++)
        run->work.species[s].source.is_deferred =
            !resuming && moving_species_is_filled(&run->species[s]);
    TRY(device_open(ctx, wanted, &run->work.device) && plan_memory(ctx, run) &&
        job_load(ctx, &run->work) && (run->core = pic_create(ctx, &run->work.device, &run->setup)));
    for (int s = 0; s < run->setup.species_count; s++)
        TRY(moving_species_load(ctx, &run->species[s], run->core) &&
            (run->work.species[s].source.is_deferred ||
             fingerprints_take_of_species(ctx, run, &run->species[s])));
    TRY((resuming || check_net_charge(ctx, run)) && fields_write_initial(ctx, run) &&
        pic_start(run->core) && (!is_float32_due(run) || warn_of_float32(ctx, run)));
    warn_of_lasers(ctx, &run->setup);
    warn_of_resolution(ctx, run);
    TRY(!resuming || checkpoint_restore(ctx, run));
    for (int s = 0; s < run->setup.species_count; s++)
        moving_species_drop_source(ctx, &run->species[s]);
    return true;
}

/* A GPU's random normals differ from the host's by rounding, so a box's fingerprints are of the
 * rows that the host makes. That takes a while, and only a checkpoint needs them. */
bool simulation_save(context *ctx, simulation *run, struct output_folder *folder) {
    for (moving_species *next = run->species; next < run->species + run->setup.species_count;
         next++) {
        if (next->has_fingerprints)
            continue;
        TRY(moving_species_read_source(ctx, next) && fingerprints_take_of_species(ctx, run, next));
        moving_species_drop_source(ctx, next);
    }
    return checkpoint_write(ctx, run, folder);
}

bool simulation_emit(context *ctx, simulation *run) {
    for (moving_species *next = run->species; next < run->species + run->setup.species_count;
         next++)
        TRY(!source_emits(&next->species->source) ||
            moving_species_emit(ctx, next, run->core, &run->is_midway));
    return true;
}

bool simulation_step(context *ctx, simulation *run) {
    if (!simulation_emit(ctx, run)) {
        context_fail_at_step(ctx, pic_step_number(run->core) + 1);
        return false;
    }
    run->is_midway = true;
    TRY(pic_queue_step(run->core));
    run->is_midway = false;
    return !is_float32_due(run) || (simulation_wait(run) && warn_of_float32(ctx, run));
}

bool simulation_wait(simulation *run) {
    run->is_midway = run->is_midway || !pic_wait(run->core);
    return !run->is_midway;
}

bool simulation_observe(context *ctx, simulation *run) {
    run->clock.value = simulation_time(run);
    window_move_deposits(run);
    for (int s = 0; s < run->setup.species_count; s++)
        TRY(moving_species_observe(ctx, &run->species[s], &run->work.device, run->core));
    return true;
}

bool simulation_snapshot(context *ctx, simulation *run, snapshot *contents) {
    if (!simulation_observe(ctx, run) || !job_compute(ctx, &run->work, false))
        return false;
    *contents = job_snapshot(ctx, &run->work);
    contents->step = pic_step_number(run->core);
    contents->window_distance = window_distance(&run->setup, contents->step);
    return fields_add_meshes(ctx, run, contents);
}

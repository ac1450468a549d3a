#include "sim/job.h"

bool job_open(context *ctx, const config *settings, job *opened) {
    const size_t species_count = (size_t)settings->species_count;
    *opened =
        (job){.settings = settings,
              .species = context_allocate(ctx, species_count, sizeof(species)),
              .deposits = context_allocate(ctx, (size_t)settings->deposit_count, sizeof(deposit)),
              .output_count = settings->output.particles ? settings->species_count : 0,
              .outputs = context_allocate(ctx, species_count, sizeof(particle_output))};
    for (int s = 0; s < settings->species_count; s++)
        if (!species_open(ctx, settings, &settings->species[s], &opened->species[s]))
            return false;
    return true;
}

bool job_plan(context *ctx, job *work) {
    const config *settings = work->settings;
    for (int d = 0; d < settings->deposit_count; d++)
        if (!deposit_plan(ctx, settings, &settings->deposits[d], work->species, &work->deposits[d]))
            return false;
    for (int s = 0; s < work->output_count; s++)
        if (!particle_output_plan(ctx, &work->species[s], &work->outputs[s]))
            return false;
    return true;
}

static bool upload_source(context *ctx, const backend *on, const source *from) {
    for (column *next = from->columns; next < from->columns + from->column_count; next++)
        if (next->used &&
            !backend_upload_columns(ctx, on, node_column(ctx, next, UNIT_UNKNOWN), from->count))
            return false;
    return true;
}

/* A simulation leaves the back end's memory to the time step, and uploads columns as it goes. */
bool job_load(context *ctx, job *work) {
    if (!job_check_memory(ctx, work))
        return false;
    for (int s = 0; s < work->settings->species_count; s++) {
        source *from = &work->species[s].source;
        if (!from->read(ctx, from) ||
            (!config_simulates(work->settings) && !upload_source(ctx, &work->backend, from)))
            return false;
    }
    return true;
}

static bool has_auto_bounds(const grid_config *grid) {
    bool found = false;
    for (int axis = 0; axis < grid->dimensions; axis++)
        found = found || grid->auto_lower[axis] || grid->auto_upper[axis];
    return found;
}

/* Deposits on the top-level grid must line up, so its "auto" bounds enclose every species that
 * any of them takes, whatever their `where`. A nameless count of those species finds them. */
static bool settle_shared_grid(context *ctx, job *work) {
    const config *settings = work->settings;
    const struct cleanup *mark = ctx->cleanups;
    const deposit_config everything = {
        .path = "grid",
        .reduce = SILT_COUNT,
        .grid = &settings->grid,
        .takes_species = context_allocate(ctx, (size_t)settings->species_count, sizeof(bool))};
    deposit *end = work->deposits + settings->deposit_count, probe;
    for (const deposit *next = work->deposits; next < end; next++)
        for (int s = 0; s < settings->species_count && next->config->grid == &settings->grid; s++)
            everything.takes_species[s] |= next->config->takes_species[s];
    staged_rows rows;
    if (!deposit_plan(ctx, settings, &everything, work->species, &probe) ||
        !deposit_stage(ctx, &work->backend, &probe, &rows) ||
        !deposit_settle_bounds(ctx, &work->backend, &probe, &rows))
        return false;
    for (deposit *next = work->deposits; next < end; next++) {
        if (next->config->grid == &settings->grid) {
            memcpy(next->mesh.grid.axes, probe.mesh.grid.axes, sizeof probe.mesh.grid.axes);
            next->bounds_settled = true;
        }
    }
    context_release_to(ctx, mark);
    return true;
}

static bool compute_deposit(context *ctx, const backend *on, deposit *of, bool only_check) {
    if (!only_check) {
        of->mesh.data = context_allocate_array(ctx, (int64_t)deposit_result_bytes(of), 1);
        if (!of->mesh.data)
            return false;
    }
    const struct cleanup *mark = ctx->cleanups;
    staged_rows rows;
    const bool done = deposit_stage(ctx, on, of, &rows) && deposit_survey(ctx, on, of, &rows) &&
                      (only_check || deposit_run(ctx, on, of, &rows));
    context_release_to(ctx, mark);
    return done;
}

bool job_compute(context *ctx, job *work, bool only_check) {
    if (has_auto_bounds(&work->settings->grid) && !settle_shared_grid(ctx, work))
        return false;
    for (int d = 0; d < work->settings->deposit_count; d++)
        if (!compute_deposit(ctx, &work->backend, &work->deposits[d], only_check))
            return false;
    for (int s = 0; s < work->output_count; s++)
        if (!particle_output_fill(ctx, &work->outputs[s]))
            return false;
    return true;
}

snapshot job_snapshot(context *ctx, const job *work) {
    snapshot contents = {.settings = work->settings,
                         .mesh_count = work->settings->deposit_count,
                         .set_count = work->output_count};
    contents.meshes = context_allocate(ctx, (size_t)contents.mesh_count + MAX_SOLVER_MESHES,
                                       sizeof *contents.meshes);
    contents.sets = context_allocate(ctx, (size_t)contents.set_count, sizeof *contents.sets);
    for (int d = 0; d < contents.mesh_count; d++)
        contents.meshes[d] = work->deposits[d].mesh;
    for (int s = 0; s < contents.set_count; s++)
        contents.sets[s] = work->outputs[s].set;
    return contents;
}

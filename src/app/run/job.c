#include <omp.h>

#include "app/run/job.h"
#include "app/sources/titles.h"

bool job_open(context *ctx, const config *settings, job *opened) {
    const size_t species_count = (size_t)settings->species_count;
    *opened =
        (job){.settings = settings,
              .species = context_allocate(ctx, species_count, sizeof(species)),
              .deposits = context_allocate(ctx, (size_t)settings->deposit_count, sizeof(deposit)),
              .outputs = context_allocate(ctx, species_count, sizeof(particle_output))};
    for (int s = 0; s < settings->species_count; s++)
        if (!species_open(ctx, settings, &settings->species[s], &opened->species[s]))
            return false;
    return true;
}

bool job_bind(context *ctx, job *work) {
    const config *settings = work->settings;
    for (int d = 0; d < settings->deposit_count; d++)
        if (!deposit_plan(ctx, settings, &settings->deposits[d], work->species, &work->deposits[d]))
            return false;
    for (int s = 0; s < settings->species_count && settings->output.particles; s++)
        TRY(!settings->output.takes_species[s] ||
            particle_output_plan(ctx, &work->species[s], &work->outputs[work->output_count++]));
    return true;
}

bool job_prepare(context *ctx, job *work) {
    const config *settings = work->settings;
    for (int s = 0; s < settings->species_count; s++) {
        source *from = &work->species[s].source;
        TRY(!work->species[s].has_unit_weights || titles_allow_no_weight(ctx, from));
        source_lay_out(from);
    }
    /* A generator counts its rows only after the check that they fit in memory. */
    for (int s = 0; s < settings->species_count; s++)
        if (settings->species[s].source.kind == SOURCE_FILE &&
            !source_prepare(ctx, &work->species[s].source))
            return false;
    return true;
}

static bool upload_source(context *ctx, const device *on, const source *from) {
    for (column *next = from->columns; next < from->columns + from->column_count; next++)
        if (next->used &&
            !rows_upload_columns(ctx, on, node_column(ctx, next, UNIT_UNKNOWN), from->held.count))
            return false;
    return true;
}

static bool feed_whole(context *ctx, job *work, source *from) {
    const row_range rows = source_share(from);
    if (!feed_allocate_columns(ctx, &work->device, from, rows.count))
        return false;
    const struct cleanup *mark = ctx->cleanups;
    feed *whole = feed_start(ctx, &work->device, from, rows, rows.count, &work->times.feed);
    const bool done = whole && feed_next(ctx, whole);
    context_release_to(ctx, mark);
    return done;
}

/* A simulation leaves the device's memory to the time step. */
static bool load_whole(context *ctx, job *work, source *from) {
    if (job_feeds_gpu(work))
        return feed_whole(ctx, work, from);
    const double started = omp_get_wtime();
    const bool loaded = source_load(ctx, from, source_share(from));
    work->times.feed.reading += omp_get_wtime() - started;
    work->times.feed.waiting += omp_get_wtime() - started;
    return loaded && (config_simulates(work->settings) || upload_source(ctx, &work->device, from));
}

bool job_load(context *ctx, job *work) {
    if (!job_check_memory(ctx, work))
        return false;
    for (int s = 0; s < work->settings->species_count; s++) {
        source *from = &work->species[s].source;
        if (from->is_deferred)
            continue;
        if (!source_prepare(ctx, from) || (work->piece_rows == 0 && !load_whole(ctx, work, from)) ||
            !species_load_ids(ctx, &work->species[s]))
            return false;
    }
    return true;
}

bool job_plan_probe(context *ctx, job *work, deposit **probe) {
    const config *settings = work->settings;
    *probe = NULL;
    if (!grid_has_auto_bounds(&settings->grid))
        return true;
    deposit_config *everything = context_allocate(ctx, 1, sizeof *everything);
    *everything = (deposit_config){
        .path = "grid",
        .reduce = SILT_COUNT,
        .grid = &settings->grid,
        .takes_species = context_allocate(ctx, (size_t)settings->species_count, sizeof(bool))};
    for (int d = 0; d < settings->deposit_count; d++)
        for (int s = 0;
             s < settings->species_count && settings->deposits[d].grid == &settings->grid; s++)
            everything->takes_species[s] |= settings->deposits[d].takes_species[s];
    *probe = context_allocate(ctx, 1, sizeof **probe);
    const bool planned = deposit_plan(ctx, settings, everything, work->species, *probe);
    (*probe)->streamed = work->piece_rows > 0;
    return planned;
}

void job_share_bounds(job *work, const deposit *probe) {
    for (int d = 0; d < work->settings->deposit_count && probe; d++) {
        deposit *next = &work->deposits[d];
        if (next->config->grid == &work->settings->grid) {
            memcpy(next->mesh.grid.axes, probe->mesh.grid.axes, sizeof probe->mesh.grid.axes);
            next->bounds_settled = true;
        }
    }
}

/* Adds the time since `*last` to `seconds`, and passes `done` on. */
static bool timed(bool done, double *last, double *seconds) {
    const double now = omp_get_wtime();
    *seconds += now - *last;
    *last = now;
    return done;
}

static bool take_held(context *ctx, job *work, deposit *of, bool only_measure) {
    const device *on = &work->device;
    const struct cleanup *mark = ctx->cleanups;
    double last = omp_get_wtime();
    staged_rows rows;
    const bool done = timed(deposit_stage(ctx, on, of, &rows), &last, &work->times.evaluating) &&
                      timed(deposit_survey(ctx, on, of, &rows), &last, &work->times.surveying) &&
                      (only_measure || deposit_settle_bounds(ctx, of)) &&
                      (!of->result || deposit_run(ctx, on, of, &rows));
    if (done)
        deposit_unstage(ctx, on, of, &rows);
    context_release_to(ctx, mark);
    return timed(done, &last, &work->times.depositing);
}

bool job_measure_held(context *ctx, job *work, deposit *of) {
    return take_held(ctx, work, of, true);
}

bool job_deposit_held(context *ctx, job *work, deposit *of) {
    return take_held(ctx, work, of, false);
}

bool job_finish_deposit(context *ctx, job *work, deposit *of) {
    double last = omp_get_wtime();
    return timed(deposit_conclude(ctx, of) &&
                     (!of->result || deposit_close_result(ctx, &work->device, of)),
                 &last, &work->times.finishing);
}

static bool settle_shared_grid(context *ctx, job *work) {
    deposit *probe = NULL;
    if (!job_plan_probe(ctx, work, &probe) || !probe)
        return !ctx->message;
    deposit_begin(probe);
    if (!job_deposit_held(ctx, work, probe))
        return false;
    job_share_bounds(work, probe);
    return true;
}

static bool compute_deposit(context *ctx, job *work, deposit *of, bool only_check) {
    if (!only_check && !deposit_allocate_mesh(ctx, of))
        return false;
    const struct cleanup *mark = ctx->cleanups;
    deposit_begin(of);
    const bool done = (only_check || deposit_open_result(ctx, &work->device, of)) &&
                      job_deposit_held(ctx, work, of) && job_finish_deposit(ctx, work, of);
    context_release_to(ctx, mark);
    return done;
}

bool job_compute(context *ctx, job *work, bool only_check) {
    if (work->piece_rows > 0)
        return job_stream(ctx, work, only_check);
    if (!settle_shared_grid(ctx, work))
        return false;
    for (int d = 0; d < work->settings->deposit_count; d++)
        if (!compute_deposit(ctx, work, &work->deposits[d], only_check))
            return false;
    for (int s = 0; s < work->output_count; s++)
        if (!particle_output_fill(ctx, &work->outputs[s]))
            return false;
    return true;
}

snapshot job_snapshot(context *ctx, const job *work) {
    snapshot contents = {.settings = work->settings,
                         .piece_rows = work->piece_rows,
                         .mesh_count = work->settings->deposit_count,
                         .set_count = work->output_count};
    contents.meshes = context_allocate(ctx, (size_t)contents.mesh_count + PIC_MOST_FIELDS,
                                       sizeof *contents.meshes);
    contents.sets = context_allocate(ctx, (size_t)contents.set_count, sizeof *contents.sets);
    for (int d = 0; d < contents.mesh_count; d++)
        contents.meshes[d] = deposit_written_mesh(&work->deposits[d]);
    for (int s = 0; s < contents.set_count; s++)
        contents.sets[s] = work->outputs[s].set;
    return contents;
}

/* Deposits whose input does not fit: each piece is read once, and goes to every deposit. "auto"
 * bounds take a pass over the input of their own. */

/* For the steps of expressions, and the small tables that a survey fills. */
enum { SMALL_SCRATCH_BYTES = 256 << 10 };

typedef struct pass {
    job *work;
    const char *purpose;
    deposit **deposits; /* ends with NULL */
    bool (*take)(context *ctx, job *work, deposit *of);
    int64_t done, total;
} pass;

static bool takes_species(const pass *of, int index) {
    for (deposit **next = of->deposits; *next; next++)
        if ((*next)->config->takes_species[index])
            return true;
    return false;
}

static bool stream_species(context *ctx, pass *of, int index) {
    job *work = of->work;
    source *from = &work->species[index].source;
    const int64_t longest = source_largest_share(from); /* all ranks take as many pieces */
    const int64_t piece = silt_min(work->piece_rows, longest);
    const struct cleanup *mark = ctx->cleanups;
    feed *pieces =
        feed_allocate_columns(ctx, &work->device, from, piece)
            ? feed_start(ctx, &work->device, from, source_share(from), piece, &work->times.feed)
            : NULL;
    bool done = pieces && device_keep_scratch(ctx, &work->device,
                                              job_staged_bytes(work, piece) + SMALL_SCRATCH_BYTES);
    for (int64_t row = 0; row < longest && done; row += piece) {
        done = feed_next(ctx, pieces);
        for (deposit **next = of->deposits; *next && done; next++)
            done = !(*next)->config->takes_species[index] || of->take(ctx, work, *next);
        int64_t taken = from->held.count;
        done = done && ranks_reduce(ctx, &taken, 1, RANKS_SUM_INTEGERS);
        of->done += taken;
        if (done && work->watcher.advance)
            work->watcher.advance(work->watcher.data, of->purpose, of->done, of->total);
    }
    context_release_to(ctx, mark);
    source_hold(from, (row_range){0, 0});
    return done;
}

/* With `all`, it also reads the species that no deposit takes, for the faults in them. */
static bool run_pass(context *ctx, pass *of, bool all) {
    const job *work = of->work;
    for (int s = 0; s < work->settings->species_count; s++)
        of->total += all || takes_species(of, s) ? work->species[s].source.count : 0;
    for (int s = 0; s < work->settings->species_count; s++)
        if ((all || takes_species(of, s)) && work->species[s].source.count > 0 &&
            !stream_species(ctx, of, s))
            return false;
    return true;
}

static deposit **allocate_list(context *ctx, const job *work) {
    return context_allocate(ctx, (size_t)work->settings->deposit_count + 2, sizeof(deposit *));
}

static bool settle_bounds(context *ctx, job *work) {
    const config *settings = work->settings;
    pass measuring = {work, "finding the bounds", allocate_list(ctx, work), job_measure_held, 0, 0};
    deposit **end = measuring.deposits, *probe = NULL;
    if (!job_plan_probe(ctx, work, &probe))
        return false;
    if (probe)
        *end++ = probe;
    for (deposit *next = work->deposits; next < work->deposits + settings->deposit_count; next++)
        if (next->config->grid != &settings->grid && grid_has_auto_bounds(next->config->grid))
            *end++ = next;
    for (deposit **next = measuring.deposits; *next; next++)
        deposit_begin(*next);
    if (!run_pass(ctx, &measuring, false))
        return false;
    for (deposit **next = measuring.deposits; *next; next++)
        if (!deposit_settle_bounds(ctx, *next))
            return false;
    job_share_bounds(work, probe);
    return true;
}

bool job_stream(context *ctx, job *work, bool only_check) {
    const device *on = &work->device;
    pass depositing = {
        work, only_check ? "checking" : "depositing", allocate_list(ctx, work), job_deposit_held, 0,
        0};
    if (!settle_bounds(ctx, work))
        return false;
    for (int d = 0; d < work->settings->deposit_count; d++) {
        depositing.deposits[d] = &work->deposits[d];
        deposit_begin(&work->deposits[d]);
        if (!only_check && !deposit_allocate_mesh(ctx, &work->deposits[d]))
            return false;
    }
    const struct cleanup *mark = ctx->cleanups;
    for (deposit **next = depositing.deposits; *next && !only_check; next++)
        if (!deposit_open_result(ctx, on, *next))
            return false;
    if (!run_pass(ctx, &depositing, true))
        return false;
    /* No rows are held now, so this only clears a result that no piece has reached. */
    for (deposit **next = depositing.deposits; *next; next++)
        if ((deposit_total_rows(*next) == 0 && !job_deposit_held(ctx, work, *next)) ||
            !job_finish_deposit(ctx, work, *next))
            return false;
    context_release_to(ctx, mark);
    return true;
}

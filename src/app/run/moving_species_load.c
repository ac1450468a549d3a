/* From a source into the time step: at the start, and in each step for a flux. */
#include <float.h>
#include <inttypes.h>

#include "runtime/names.h"
#include "app/run/moving_species.h"
#include "app/sources/generate.h"

/* Host arrays by row, as `start` lists them. NULL where one number stands for all rows. */
typedef struct start_rows {
    const moving_species *of;
    int64_t count;
    const double *values[START_QUANTITIES];
    const double *is_particle; /* NULL: every row is */
    uint8_t *mask;
    double speed_limit; /* of |u|, where v = u must not outrun light; else infinite */
} start_rows;

static double value_at(const start_rows *rows, int quantity, int64_t row) {
    const node *tree = rows->of->start[quantity];
    return rows->values[quantity] ? rows->values[quantity][row] : tree ? tree->number : 0;
}

static bool evaluate_start(context *ctx, start_rows *rows) {
    const node *const *start = rows->of->start;
    for (int i = 0; i < START_QUANTITIES; i++)
        if (i < START_CHARGE ? start[i] != NULL : node_varies(start[i]))
            TRY(rows->values[i] = program_values(ctx, start[i], rows->count));
    const node *is_particle = rows->of->species->source.is_particle;
    rows->is_particle = is_particle ? program_values(ctx, is_particle, rows->count) : NULL;
    rows->mask = context_allocate_array(ctx, rows->count, 1);
    return !ctx->message;
}

/* Below START_QUANTITIES, a fault is the quantity that is not finite. */
enum { FAULT_SPEED = START_QUANTITIES, FAULT_MASS, NO_FAULT };

static int find_fault(const start_rows *rows, int64_t row) {
    const double mass = value_at(rows, START_MASS, row);
    if (mass < 0 || (mass == 0 && !rows->of->species->config->frozen &&
                     fabs(value_at(rows, START_CHARGE, row)) > 0))
        return FAULT_MASS;
    for (int i = START_QUANTITIES - 1; i >= 0; i--)
        if (!isfinite(value_at(rows, i, row)))
            return i;
    double square = 0;
    for (int i = START_MOMENTUM; i < START_MOMENTUM + 3; i++)
        square += value_at(rows, i, row) * value_at(rows, i, row);
    return isfinite(rows->speed_limit) && sqrt(square) >= rows->speed_limit ? FAULT_SPEED
                                                                            : NO_FAULT;
}

static const char *describe_fault(context *ctx, const start_rows *rows, int64_t row) {
    static const char *const names[] = {"x",  "y",      "z",      "ux",  "uy",
                                        "uz", "weight", "charge", "mass"};
    const species *of = rows->of->species;
    const char *path = of->config->path;
    const int fault = find_fault(rows, row);
    if (fault == FAULT_MASS)
        return context_format(ctx, "%s.mass is %g, and must be above 0, or 0 with no charge", path,
                              value_at(rows, START_MASS, row));
    if (fault == FAULT_SPEED)
        return context_format(
            ctx, "%s.source gives a speed of c or more, as fields.relativistic is false", path);
    if (of->uses_speed && fault >= START_MOMENTUM && fault < START_WEIGHT)
        return context_format(ctx, "%s.source: vx, vy and vz must be finite, with a speed below c",
                              path);
    return context_format(ctx, "%s.%s: %s is %s", path,
                          fault < START_WEIGHT ? "source" : names[fault], names[fault],
                          isnan(value_at(rows, fault, row)) ? "not a number" : "infinite");
}

static bool screen_rows(context *ctx, const start_rows *rows) {
    const species *of = rows->of->species;
    int64_t invalid = 0, first = rows->count;
#pragma omp parallel for schedule(static) reduction(+ : invalid) reduction(min : first)
    for (int64_t row = 0; row < rows->count; row++) {
        const bool lost = rows->is_particle && rows->is_particle[row] == 0;
        const bool faulty = !lost && find_fault(rows, row) != NO_FAULT;
        rows->mask[row] = !lost && !faulty;
        invalid += faulty;
        first = faulty ? silt_min(first, row) : first;
    }
    if (invalid > 0 && !of->config->skip_invalid)
        return REFUSE(ctx, "%s: %s; correct it, or set %s.on_invalid to \"skip\"",
                      source_locate(ctx, &of->source, first), describe_fault(ctx, rows, first),
                      of->config->path);
    if (!ranks_reduce(ctx, &invalid, 1, RANKS_SUM_INTEGERS))
        return false;
    if (invalid > 0)
        context_warn(ctx, "skipped %" PRId64 " invalid particle%s of species '%s'", invalid,
                     invalid > 1 ? "s" : "", of->config->name);
    return true;
}

/* Summed as integers, so that it has the same bits on any number of ranks. */
static bool find_mean_time(context *ctx, const start_rows *rows, const double *times,
                           double *mean) {
    double ends[] = {-INFINITY, -INFINITY};
    int64_t sums[] = {0, 0};
    for (int64_t row = 0; row < rows->count; row++)
        for (int end = 0; end < 2 && rows->mask[row] && isfinite(times[row]); end++)
            ends[end] = fmax(ends[end], end ? times[row] : -times[row]);
    TRY(ranks_reduce(ctx, ends, 2, RANKS_MAX_REALS));
    const double quantum = fmax((ends[1] + ends[0]) * 0x1p-30, DBL_MIN);
    for (int64_t row = 0; row < rows->count; row++)
        if (rows->mask[row] && isfinite(times[row])) {
            sums[0] += llrint((times[row] + ends[0]) / quantum);
            sums[1]++;
        }
    TRY(ranks_reduce(ctx, sums, 2, RANKS_SUM_INTEGERS));
    *mean = sums[1] > 0 ? quantum * (double)sums[0] / (double)sums[1] - ends[0] : 0;
    return true;
}

/* A tracking code records a bunch as it crosses a plane, each particle at its own time. They drift
 * from there to their mean time, which becomes t = 0. */
static bool drift_to_one_time(context *ctx, start_rows *rows) {
    const pic_setup *setup = &rows->of->species->source.settings->setup;
    const double *times = program_values(ctx, rows->of->times, rows->count);
    double mean;
    TRY(times);
    for (int64_t row = 0; row < rows->count; row++)
        rows->mask[row] = !rows->is_particle || rows->is_particle[row] != 0;
    TRY(find_mean_time(ctx, rows, times, &mean));
    for (int axis = 0; axis < pic_space_axes(setup); axis++) {
        const int direction = pic_space_direction(setup, axis);
        double *moved = context_allocate_array(ctx, rows->count, sizeof *moved);
        TRY(moved);
        for (int64_t row = 0; row < rows->count; row++) {
            double square = 0;
            for (int i = START_MOMENTUM; i < START_MOMENTUM + 3 && setup->relativistic; i++)
                square += pow(value_at(rows, i, row) / setup->c, 2);
            moved[row] = value_at(rows, START_POSITION + direction, row) +
                         (mean - times[row]) * value_at(rows, START_MOMENTUM + direction, row) /
                             sqrt(1 + square);
        }
        rows->values[START_POSITION + direction] = moved;
    }
    return true;
}

static bool hand_over(context *ctx, const start_rows *rows, bool emitted, pic_simulation *core) {
    const moving_species *of = rows->of;
    const double **values = context_allocate(ctx, (size_t)of->last_attribute + 1, sizeof *values);
    pic_particles loaded = {.count = rows->count,
                            .first_id = (uint64_t)of->species->source.held.first,
                            .weight = rows->values[START_WEIGHT],
                            .attributes = values,
                            .mask = rows->mask};
    for (int i = 0; i < 3; i++) {
        loaded.position[i] = rows->values[START_POSITION + i];
        loaded.momentum[i] = rows->values[START_MOMENTUM + i];
    }
    for (int k = 1; k <= of->last_attribute; k++)
        if (of->attributes[k].start)
            TRY(values[k] = program_values(ctx, of->attributes[k].start, rows->count));
    const flux_config *flux = &of->species->config->source.flux;
    return emitted ? pic_emit(core, of->index, &loaded, flux->axis, flux->side)
                   : pic_append(core, of->index, &loaded);
}

static bool warn_of_outside(context *ctx, const start_rows *rows, const pic_simulation *core) {
    int64_t outside = 0;
    for (int64_t row = 0; row < rows->count; row++)
        outside += rows->mask[row];
    if (!ranks_reduce(ctx, &outside, 1, RANKS_SUM_INTEGERS))
        return false;
    outside -= pic_count(core, rows->of->index);
    if (outside > 0)
        context_warn(
            ctx, "left out %" PRId64 " particle%s of species '%s' beyond an open edge of the grid",
            outside, outside > 1 ? "s" : "", rows->of->species->config->name);
    return true;
}

static start_rows held_rows(const moving_species *of) {
    const config *settings = of->species->source.settings;
    const bool limited =
        PIC_SOLVERS[settings->setup.solver]->staggered && !settings->setup.relativistic;
    return (start_rows){.of = of,
                        .count = of->species->source.held.count,
                        .speed_limit = limited ? config_constant(settings, "c")->number : INFINITY};
}

static pic_program compile(context *ctx, const node *tree) {
    return tree ? (pic_program){program_compile(ctx, tree, IN_VARIABLES), tree->steps}
                : (pic_program){0};
}

/* Only a drift that is the same everywhere carries the plasma along whole. */
static double speed_along_window(const pic_setup *setup, const generator *made) {
    double u[3], square = 0;
    for (int i = 0; i < 3; i++) {
        if (node_varies(made->drift[i]))
            return 0;
        u[i] = made->drift[i] ? made->drift[i]->number : 0;
        square += setup->relativistic ? pow(u[i] / setup->c, 2) : 0;
    }
    return u[setup->directions[setup->window.axis]] / sqrt(1 + square);
}

pic_box *moving_species_box(context *ctx, const moving_species *of) {
    const pic_setup *setup = &of->species->source.settings->setup;
    source *from = &of->species->source;
    const species_config *wanted = of->species->config;
    generator *made = from->reader;
    pic_box *box = context_allocate(ctx, 1, sizeof *box);
    pic_program *programs = context_allocate(
        ctx, PIC_BOX_OWN_WEIGHT + 1 + (size_t)of->last_attribute, sizeof *programs);
    *box = (pic_box){.programs = programs,
                     .per_cell = wanted->source.box.per_cell,
                     .speed = wanted->frozen ? 0 : speed_along_window(setup, made),
                     .seed = wanted->source.seed,
                     .first_id = (uint64_t)from->count, /* still that of the first grid's sites */
                     .quiet = wanted->source.box.quiet,
                     .skips_invalid = wanted->skip_invalid};
    const node *volume = node_number(ctx, box_site_volume(from, box->divisions), UNIT_UNKNOWN);
    from->columns[WEIGHT_COLUMN].variable = PIC_VARIABLES;
    of->species->row_numbers.variable = PIC_VARIABLES + 1;
    for (int i = 0; i < 3; i++) {
        box->lower[i] = wanted->source.box.lower[i];
        box->upper[i] = wanted->source.box.upper[i];
        made->positions[i].variable = from->columns[POSITION_COLUMNS + i].variable = PIC_X + i;
        from->columns[MOMENTUM_COLUMNS + i].variable = PIC_UX + i;
    }
    for (int i = 0; i < 3; i++) {
        programs[PIC_BOX_DRIFT + i] = compile(ctx, made->drift[i]);
        programs[PIC_BOX_THERMAL + i] = compile(ctx, made->thermal[i]);
    }
    programs[PIC_BOX_WEIGHT] = compile(ctx, node_binary(ctx, made->density, OP_MULTIPLY, volume));
    programs[PIC_BOX_OWN_WEIGHT] = compile(ctx, of->start[START_WEIGHT]);
    for (int k = 1; k <= of->last_attribute; k++)
        programs[PIC_BOX_OWN_WEIGHT + k] = compile(ctx, of->attributes[k].start);
    return box;
}

bool moving_species_is_filled(const moving_species *of) {
    const source *from = &of->species->source;
    const node *const *start = of->start;
    return of->species->config->source.kind == SOURCE_BOX &&
           !((const generator *)from->reader)->displace[0] &&
           start[START_WEIGHT]->column == &from->columns[WEIGHT_COLUMN] &&
           !node_varies(start[START_CHARGE]) && !node_varies(start[START_MASS]);
}

bool moving_species_read_source(context *ctx, const moving_species *of) {
    source *from = &of->species->source;
    if (!from->is_deferred)
        return true;
    TRY(source_prepare(ctx, from) && source_load(ctx, from, source_share(from)) &&
        species_load_ids(ctx, of->species));
    from->is_deferred = false;
    return true;
}

static bool load_rows(context *ctx, const moving_species *of, pic_simulation *core) {
    TRY(moving_species_read_source(ctx, of));
    const struct cleanup *mark = ctx->cleanups;
    start_rows rows = held_rows(of);
    TRY(evaluate_start(ctx, &rows) && (!of->times || drift_to_one_time(ctx, &rows)) &&
        screen_rows(ctx, &rows) && hand_over(ctx, &rows, false, core) &&
        warn_of_outside(ctx, &rows, core));
    context_release_to(ctx, mark);
    return true;
}

/* A box with invalid particles goes by its rows too, which say what is wrong or are skipped. */
bool moving_species_load(context *ctx, moving_species *of, pic_simulation *core) {
    source *from = &of->species->source;
    bool is_filled = moving_species_is_filled(of);
    TRY(!is_filled || pic_fill(core, of->index, moving_species_box(ctx, of), &is_filled));
    TRY(is_filled || load_rows(ctx, of, core));
    from->count = from->is_deferred ? pic_count(core, of->index) : from->count;
    return from->settings->setup.solver == PIC_NO_SOLVER ||
           pic_survey_species(core, of->index, &of->scales);
}

bool moving_species_emit(context *ctx, moving_species *of, pic_simulation *core, bool *has_begun) {
    source *from = &of->species->source;
    const struct cleanup *mark = ctx->cleanups;
    const int64_t a_step = flux_rows_a_step(from);
    row_range own = ranks_share(a_step, ranks_self());
    own.first += pic_step_number(core) * a_step;
    from->held_ids.host = NULL;
    TRY(source_load(ctx, from, own) && species_load_ids(ctx, of->species));
    start_rows rows = held_rows(of);
    TRY(evaluate_start(ctx, &rows) && screen_rows(ctx, &rows));
    *has_begun = true;
    TRY(hand_over(ctx, &rows, true, core));
    context_release_to(ctx, mark);
    return true;
}

void moving_species_drop_source(context *ctx, const moving_species *of) {
    const source *from = &of->species->source;
    for (int i = 0; i < from->column_count; i++)
        context_free_early(ctx, from->columns[i].host);
    context_free_early(ctx, of->species->row_numbers.host);
    context_free_early(ctx, of->species->file_ids.host);
}

#include <float.h>
#include <inttypes.h>

#include "runtime/names.h"

#include "app/expr/tree.h"
#include "app/run/moving_species.h"
#include "app/sources/titles.h"

/* ---- What the names mean at t = 0, within a step, and at an output ---- */

static bool is_nonzero(const node *tree) {
    return tree && !(node_is_number(tree) && tree->number == 0);
}

static bool varies(const node *tree) { return tree && !node_is_number(tree); }

static bool plan_position(context *ctx, moving_species *of, int axis) {
    const config *settings = of->species->source.settings;
    return species_bind_unmarked(ctx, of->species, &settings->grid.coordinates[axis],
                                 &of->start[START_POSITION + settings->setup.directions[axis]]);
}

static bool plan_momentum(context *ctx, moving_species *of, int direction) {
    species *from = of->species;
    const node *u = species_column(ctx, from, context_format(ctx, "u%s", SPACE_AXES[direction]));
    of->start[START_MOMENTUM + direction] = u;
    if (!u && from->source.has_momenta && !is_nonzero(of->start[START_MASS]))
        return REFUSE(ctx, "%s.mass: %s holds momenta, which need a mass above 0; give it",
                      from->config->path, from->source.label);
    return !ctx->message;
}

static bool check_charge_and_mass(context *ctx, const moving_species *of) {
    const species_config *wanted = of->species->config;
    const fields_config *fields = &of->species->source.settings->fields;
    const bool feels_fields = of->species->source.settings->setup.solver != PIC_NO_SOLVER ||
                              fields->external[0].tree || fields->external[3].tree;
    if (feels_fields && !of->start[START_CHARGE])
        return REFUSE(ctx,
                      "%s.charge: species '%s' moves in fields but has no charge; give one, "
                      "or 0 for neutral particles",
                      wanted->path, wanted->name);
    return wanted->frozen || !is_nonzero(of->start[START_CHARGE]) ||
           is_nonzero(of->start[START_MASS]) ||
           REFUSE(ctx, "%s.mass: species '%s' has a charge but no mass; give a mass above 0",
                  wanted->path, wanted->name);
}

static bool plan_start(context *ctx, moving_species *of) {
    const source *from = &of->species->source;
    of->times = varies(from->time) && !from->settings->setup.first_scheme ? from->time : NULL;
    of->start[START_WEIGHT] = species_column(ctx, of->species, "weight");
    of->start[START_CHARGE] = species_column(ctx, of->species, "charge");
    of->start[START_MASS] = species_column(ctx, of->species, "mass");
    if (ctx->message || !check_charge_and_mass(ctx, of))
        return false;
    for (int axis = 0; axis < of->species->source.settings->grid.dimensions; axis++)
        if (!plan_position(ctx, of, axis))
            return false;
    bool at_rest[3];
    for (int direction = 0; direction < 3; direction++) {
        TRY(plan_momentum(ctx, of, direction));
        at_rest[direction] = !of->start[START_MOMENTUM + direction];
    }
    for (int axis = 0; axis < from->settings->grid.dimensions; axis++)
        source_warn_if_folded(ctx, from, &from->settings->grid, axis, INFINITY);
    TRY(of->species->config->frozen || titles_allow_rest(ctx, from, at_rest));
    const expression *amplitude = of->species->config->amplitude;
    return species_bind_unmarked(ctx, of->species, &amplitude[0], &of->amplitude[0]) &&
           species_bind_unmarked(ctx, of->species, &amplitude[1], &of->amplitude[1]);
}

/* Gives the nodes their units, and leaves out the positions that the grid lacks. */
static motion describe_motion(context *ctx, const config *settings,
                              const node *const variables[PIC_VARIABLES]) {
    motion made = {.time = node_with_unit(ctx, variables[PIC_TIME], config_si_unit(settings, "s"))};
    for (int axis = 0; axis < settings->grid.dimensions; axis++) {
        const int direction = settings->setup.directions[axis];
        made.position[direction] =
            node_with_unit(ctx, variables[PIC_X + direction], config_si_unit(settings, "m"));
    }
    for (int direction = 0; direction < 3; direction++)
        made.momentum[direction] =
            node_with_unit(ctx, variables[PIC_UX + direction], config_si_unit(settings, "m/s"));
    return made;
}

static bool plan_program(context *ctx, moving_species *of, const expression *parsed, int index) {
    const node *tree = NULL;
    if (!species_bind(ctx, of->species, parsed, &tree))
        return false;
    of->programs[index] = is_nonzero(tree) ? tree : NULL;
    return !tree || isfinite(tree->number) ||
           REFUSE(ctx, "%s: \"%.100s\" is not a finite number", parsed->path, parsed->text);
}

static bool plan_programs(context *ctx, moving_species *of) {
    const config *settings = of->species->source.settings;
    const node *variables[PIC_VARIABLES];
    for (int i = 0; i < PIC_VARIABLES; i++)
        variables[i] = node_variable(ctx, i, UNIT_UNKNOWN);
    const motion in_step = describe_motion(ctx, settings, variables);
    of->species->motion = &in_step;
    bool planned = plan_program(ctx, of, &of->species->config->omega, PIC_OMEGA);
    for (int i = 0; i < 6 && planned && is_nonzero(of->start[START_CHARGE]); i++)
        planned = plan_program(ctx, of, &settings->fields.external[i], i);
    of->species->motion = NULL;
    return planned;
}

bool moving_species_plan(context *ctx, species *of, int index, column *clock,
                         moving_species *planned) {
    *planned = (moving_species){.species = of, .index = index};
    TRY(plan_start(ctx, planned) && plan_programs(ctx, planned));
    const node *variables[PIC_VARIABLES];
    for (int i = 0; i < PIC_VARIABLES; i++)
        variables[i] =
            node_column(ctx, i == PIC_TIME ? clock : &planned->observed[i], UNIT_UNKNOWN);
    planned->at_output = describe_motion(ctx, of->source.settings, variables);
    if (planned->programs[PIC_OMEGA])
        planned->at_output.phase = node_column(ctx, &planned->phase, UNIT_ONE);
    of->motion = &planned->at_output;
    return true;
}

static int add_attribute(moving_species *of, const node *start, column *observed) {
    of->attributes[++of->last_attribute] = (attribute){start, observed, 0};
    return of->last_attribute;
}

static void carry_if_used(context *ctx, moving_species *of, column *stored) {
    if (stored->used)
        stored->attribute = add_attribute(of, node_column(ctx, stored, UNIT_UNKNOWN), stored);
}

static void mark_trees(const node *const *trees, int count) {
    for (int i = 0; i < count; i++)
        if (trees[i])
            node_mark_columns(trees[i]);
}

/* Over the electrostatic solver's long steps, Boris's scheme spoils the near balance of E and B in
 * a beam. */
static pic_pusher pusher_of(const species_config *wanted, const pic_setup *setup) {
    if (wanted->pusher >= 0)
        return (pic_pusher)wanted->pusher;
    return setup->solver == PIC_ELECTROSTATIC && !setup->first_scheme ? PIC_HIGUERA_CARY
                                                                      : PIC_BORIS;
}

pic_species moving_species_describe(context *ctx, moving_species *of) {
    enum { OTHER_ATTRIBUTES = 6 };
    const source *from = &of->species->source;
    const node *zero = node_number(ctx, 0, UNIT_ONE);
    const node *charge = of->start[START_CHARGE] ? of->start[START_CHARGE] : zero;
    const node *mass = of->start[START_MASS] ? of->start[START_MASS] : zero;
    const species_config *wanted = of->species->config;
    pic_species made = {.charge = charge->number,
                        .mass = mass->number,
                        .pusher = pusher_of(wanted, &from->settings->setup),
                        .frozen = wanted->frozen,
                        .neutralised = !wanted->self_field};
    if (source_emits(from)) /* a resumed run's output could not look them up */
        node_mark_columns(of->start[START_WEIGHT]);
    of->attributes =
        context_allocate(ctx, (size_t)from->column_count + OTHER_ATTRIBUTES, sizeof(attribute));
    of->attributes[0].observed = &of->species->source.held_ids;
    if (of->programs[PIC_OMEGA])
        made.phase = add_attribute(of, NULL, &of->phase);
    if (varies(charge) || varies(mass)) {
        made.charges = add_attribute(of, charge, NULL);
        made.masses = add_attribute(of, mass, NULL);
    }
    for (int i = 0; i < from->column_count; i++)
        carry_if_used(ctx, of, &from->columns[i]);
    carry_if_used(ctx, of, &of->species->row_numbers);
    carry_if_used(ctx, of, &of->species->file_ids);
    made.last_attribute = of->last_attribute;
    for (int i = 0; i < PIC_PROGRAMS; i++)
        if (of->programs[i])
            made.programs[i] = (pic_program){program_compile(ctx, of->programs[i], IN_ATTRIBUTES),
                                             of->programs[i]->steps};
    mark_trees(of->start, START_QUANTITIES);
    mark_trees(of->amplitude, 2);
    mark_trees(&of->times, 1);
    mark_trees(&from->is_particle, 1);
    return made;
}

/* ---- Loading ---- */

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
        if (i < START_CHARGE ? start[i] != NULL : varies(start[i]))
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
    for (int axis = 0; axis < setup->grid.dimensions; axis++) {
        const int direction = setup->directions[axis];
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

/* Differences from the least value keep a cold beam's spread exactly 0. */
static bool widen_spread(context *ctx, const start_rows *rows, int quantity,
                         plasma_scales *scales) {
    double origin = INFINITY, total = 0, sum = 0, squares = 0;
#pragma omp parallel for schedule(static) reduction(min : origin)
    for (int64_t row = 0; row < rows->count; row++)
        origin = rows->mask[row] ? fmin(origin, value_at(rows, quantity, row)) : origin;
    if (!ranks_reduce(ctx, &origin, 1, RANKS_MIN_REALS))
        return false;
#pragma omp parallel for schedule(static) reduction(+ : total, sum, squares)
    for (int64_t row = 0; row < rows->count; row++) {
        if (!rows->mask[row])
            continue;
        const double weight = fabs(value_at(rows, START_WEIGHT, row));
        const double offset = value_at(rows, quantity, row) - origin;
        total += weight;
        sum += weight * offset;
        squares += weight * offset * offset;
    }
    double moments[] = {total, sum, squares};
    if (!ranks_reduce(ctx, moments, LENGTH_OF(moments), RANKS_SUM_REALS))
        return false;
    const double mean = moments[1] / moments[0];
    scales->spread = fmax(scales->spread, sqrt(fmax(0, moments[2] / moments[0] - mean * mean)));
    scales->drift = moments[0] > 0 ? hypot(scales->drift, origin + mean) : 0;
    return true;
}

/* A frozen species neither oscillates nor heats. */
static bool find_scales(context *ctx, const start_rows *rows, plasma_scales *scales) {
    const bool frozen = rows->of->species->config->frozen;
    double ratio = 0, lightest = INFINITY, heaviest = 0, net = 0, gross = 0;
#pragma omp parallel for schedule(static) reduction(max : ratio, heaviest) reduction(min : lightest) reduction(+ : net, gross)
    for (int64_t row = 0; row < rows->count; row++) {
        const double charge = value_at(rows, START_CHARGE, row);
        const double carried = charge * value_at(rows, START_WEIGHT, row);
        if (!rows->mask[row] || carried == 0)
            continue;
        ratio = frozen ? 0 : fmax(ratio, fabs(charge) / value_at(rows, START_MASS, row));
        lightest = fmin(lightest, fabs(carried));
        heaviest = fmax(heaviest, fabs(carried));
        net += carried;
        gross += fabs(carried);
    }
    double greatest[] = {ratio, -lightest, heaviest}, sums[] = {net, gross};
    bool done = ranks_reduce(ctx, greatest, LENGTH_OF(greatest), RANKS_MAX_REALS) &&
                ranks_reduce(ctx, sums, LENGTH_OF(sums), RANKS_SUM_REALS);
    *scales = (plasma_scales){greatest[0], -greatest[1], greatest[2], sums[0], sums[1], 0, 0};
    for (int direction = 0; direction < 3 && done; direction++)
        done = widen_spread(ctx, rows, START_MOMENTUM + direction, scales);
    return done;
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

bool moving_species_load(context *ctx, moving_species *of, pic_simulation *core) {
    const bool has_solver = of->species->source.settings->setup.solver != PIC_NO_SOLVER;
    const struct cleanup *mark = ctx->cleanups;
    start_rows rows = held_rows(of);
    TRY(evaluate_start(ctx, &rows) && (!of->times || drift_to_one_time(ctx, &rows)) &&
        screen_rows(ctx, &rows) && hand_over(ctx, &rows, false, core) &&
        warn_of_outside(ctx, &rows, core) && (!has_solver || find_scales(ctx, &rows, &of->scales)));
    context_release_to(ctx, mark);
    return true;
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

/* ---- Observing ---- */

double moving_species_observed_bytes(const moving_species *of) {
    int columns = of->last_attribute + 1;
    for (int i = 0; i < LENGTH_OF(of->observed); i++)
        columns += of->observed[i].used;
    return of->species->is_selected
               ? 8.0 * columns * (double)source_largest_share(&of->species->source)
               : 0;
}

/* Deposits read the columns on the device, and the particle output on the host. */
static bool fetch_column(context *ctx, const device *on, const source *from, column *filled) {
    const bool wanted = filled->device && from->settings->output.particles;
    filled->host =
        wanted ? device_download(ctx, on, filled->device, from->held.count, sizeof(double)) : NULL;
    return !wanted || filled->host;
}

bool moving_species_observe(context *ctx, moving_species *of, const device *on,
                            pic_simulation *core) {
    source *from = &of->species->source;
    const int64_t count = pic_own_count(core, of->index);
    if (!of->species->is_selected)
        return true;
    source_hold(from, (row_range){0, count});
    pic_observation into = {
        .attributes = device_allocate(ctx, on, count * (of->last_attribute + 1), sizeof(uint64_t))};
    for (column *next = of->observed; next < of->observed + LENGTH_OF(of->observed); next++)
        next->device = next->used ? device_allocate(ctx, on, count, sizeof(double)) : NULL;
    for (int i = 0; i < 3; i++) {
        into.position[i] = of->observed[PIC_X + i].device;
        into.momentum[i] = of->observed[PIC_UX + i].device;
    }
    TRY(!ctx->message && pic_observe(core, of->index, &into));
    for (int i = 0; i < LENGTH_OF(of->observed); i++)
        TRY(fetch_column(ctx, on, from, &of->observed[i]));
    for (int k = 0; k <= of->last_attribute; k++) {
        column *observed = of->attributes[k].observed;
        if (!observed)
            continue;
        observed->device = into.attributes + k * count;
        TRY(fetch_column(ctx, on, from, observed));
    }
    return true;
}

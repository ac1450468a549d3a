/* The pic- cases. With c and the plasma frequency at 1, the thermal speed is also the Debye length.
 */
#include "app/bench/measure.h"

#include "pic/pic.h"

/* In float32: a particle is read and written but for its weight, and so are E, B and J. */
enum { PARTICLE_BYTES = 52, CELL_BYTES = 72 };

static const double THERMAL = 0.1, SPACING = 0.1, CFL = 0.99, ION_MASS = 1836;

/* The laser has ten times the plasma's frequency, and 20 cells a wavelength. */
static const double LASER_FREQUENCY = 10, WAKE_SPACING = 0.25;

enum { MOST_SPECIES = 2, MOST_STEPS = 32, LAYER_CELLS = 10 };

/* Its parts point into one another, so it must stay in place. */
typedef struct plasma {
    pic_setup setup;
    pic_species species[MOST_SPECIES];
    pic_box boxes[MOST_SPECIES];
    pic_program programs[MOST_SPECIES][PIC_BOX_OWN_WEIGHT + 1];
    pic_laser laser;
    expression_step steps[MOST_STEPS];
    int step_count;
} plasma;

static int64_t cells_along(const bench_case *spec, int axis) {
    return spec->cells * (spec->plasma == BENCH_WITH_IONS && axis == 0  ? 2
                          : spec->plasma == BENCH_WAKE && axis == 2     ? 8
                          : spec->plasma == BENCH_CYLINDER && axis == 1 ? 4
                                                                        : 1);
}

static int64_t cell_count(const bench_case *spec) {
    int64_t cells = 1;
    for (int axis = 0; axis < spec->dimensions; axis++)
        cells *= cells_along(spec, axis);
    return cells;
}

static int modes_of(const bench_case *spec) { return spec->plasma == BENCH_CYLINDER ? 2 : 0; }

double bench_plasma_bytes(const bench_case *spec) {
    return (double)(PARTICLE_BYTES * spec->count +
                    CELL_BYTES * cell_count(spec) * pic_terms_of(modes_of(spec))) *
           (spec->type == SILT_FLOAT64 ? 2 : 1);
}

static pic_program add_program(plasma *to, const expression_step *steps, int count) {
    const pic_program program = {to->steps + to->step_count, count};
    memcpy(to->steps + to->step_count, steps, (size_t)count * sizeof *steps);
    to->step_count += count;
    return program;
}

static pic_program add_step(plasma *to, expression_op op, double number) {
    return add_program(to, &(expression_step){.op = op, .number = number}, 1);
}

/* sin(k*x)/2, as a config's compiler gives it. */
static pic_program add_sine(plasma *to, double k) {
    const expression_step steps[] = {{.op = OP_NUMBER, .number = k},
                                     {.op = OP_VARIABLE, .number = PIC_X, .target = 1},
                                     {.op = OP_MULTIPLY, .operands = {0, 1}},
                                     {.op = OP_SIN},
                                     {.op = OP_NUMBER, .number = 0.5, .target = 1},
                                     {.op = OP_MULTIPLY, .operands = {0, 1}}};
    return add_program(to, steps, (int)(sizeof steps / sizeof *steps));
}

static void describe_species(const bench_case *spec, int number, plasma *made) {
    const silt_grid *grid = &made->setup.grid;
    const int64_t per_cell = spec->count / cell_count(spec) / made->setup.species_count;
    pic_program *programs = made->programs[number];
    pic_species *species = &made->species[number];
    double weight = (made->setup.modes > 0 ? 2 * PIC_PI : 1) / (double)per_cell;
    *species =
        (pic_species){.charge = number ? 1 : -1,
                      .mass = number ? ION_MASS : 1,
                      .neutralised = spec->plasma == BENCH_WAKE || spec->plasma == BENCH_CYLINDER,
                      .box = spec->plasma == BENCH_WAKE ? &made->boxes[number] : NULL};
    made->boxes[number] = (pic_box){.programs = programs,
                                    .per_cell = per_cell,
                                    .divisions = {1, 1, 1},
                                    .lower = {-INFINITY, -INFINITY, -INFINITY},
                                    .upper = {INFINITY, INFINITY, INFINITY},
                                    .seed = (uint64_t)number,
                                    .first_id = (uint64_t)spec->count};
    for (int a = 0; a < grid->dimensions; a++)
        weight *= grid->axes[a].upper / (double)grid->axes[a].cells;
    programs[PIC_BOX_WEIGHT] = add_step(made, OP_NUMBER, weight);
    programs[PIC_BOX_OWN_WEIGHT] = add_step(made, OP_VARIABLE, PIC_VARIABLES);
    for (int i = 0; i < 3 && spec->plasma != BENCH_WAKE; i++)
        programs[PIC_BOX_THERMAL + i] = add_step(made, OP_NUMBER, THERMAL / sqrt(species->mass));
    if (spec->plasma == BENCH_DRIFTING)
        programs[PIC_BOX_DRIFT] = add_step(made, OP_NUMBER, 10);
    if (spec->plasma == BENCH_EXTERNAL)
        species->programs[5] = add_sine(made, 2 * PIC_PI / grid->axes[0].upper);
}

/* The pulse has entered the plasma by the time that the timing starts. */
static void describe_wake(plasma *made) {
    pic_setup *setup = &made->setup;
    const double wavelength = 2 * PIC_PI / LASER_FREQUENCY;
    for (int a = 0; a < 3; a++) {
        silt_axis *axis = &setup->grid.axes[a];
        axis->upper = (double)axis->cells * (a < 2 ? WAKE_SPACING : wavelength / 20);
        axis->boundary = SILT_OPEN;
        setup->filter[a] = 1;
        for (int side = 0; side < PIC_SIDES; side++) {
            setup->walls[a][side] = setup->field_walls[a][side] = PIC_OPEN;
            setup->layers[a][side] = LAYER_CELLS;
        }
    }
    const double width = setup->grid.axes[0].upper, plane = 0.99 * setup->grid.axes[2].upper;
    made->laser = (pic_laser){.axis = 2,
                              .plane = plane,
                              .direction = {0, 0, 1},
                              .wavelength = wavelength,
                              .peak_field = 2 * LASER_FREQUENCY,
                              .duration = 1.5,
                              .peak_time = 4.5,
                              .polarization = {1, 0, 0},
                              .waist = width / 6,
                              .focus = plane,
                              .center = {width / 2, width / 2}};
    setup->laser_count = 1;
    setup->lasers = &made->laser;
    setup->window = (pic_window){.axis = 2, .speed = 1};
}

static void describe(const bench_case *spec, plasma *made) {
    pic_setup *setup = &made->setup;
    *setup = (pic_setup){
        .grid = SILT_GRID(.dimensions = spec->dimensions, .shape = spec->shape),
        .directions = {0, modes_of(spec) > 0 ? 2 : 1, 2},
        .modes = modes_of(spec),
        .solver = spec->plasma == BENCH_ELECTROSTATIC ? PIC_ELECTROSTATIC : PIC_ELECTROMAGNETIC,
        .float64 = spec->type == SILT_FLOAT64,
        .relativistic = true,
        .c = 1,
        .eps0 = 1,
        .species_count = spec->plasma == BENCH_WITH_IONS ? 2 : 1,
        .species = made->species,
    };
    for (int a = 0; a < spec->dimensions; a++) {
        const int64_t cells = cells_along(spec, a);
        setup->grid.axes[a] = (silt_axis){
            .cells = cells, .upper = SPACING * (double)cells, .boundary = SILT_PERIODIC};
        for (int side = 0; side < PIC_SIDES; side++)
            setup->walls[a][side] = setup->field_walls[a][side] = PIC_PERIODIC;
    }
    if (setup->modes > 0) {
        setup->walls[0][PIC_BELOW] = setup->field_walls[0][PIC_BELOW] = PIC_AXIS;
        setup->walls[0][PIC_ABOVE] = setup->field_walls[0][PIC_ABOVE] = PIC_REFLECT;
    }
    if (spec->plasma == BENCH_WAKE)
        describe_wake(made);
    for (int number = 0; number < setup->species_count; number++)
        describe_species(spec, number, made);
    setup->dt = CFL * pic_yee_limit(setup);
}

typedef struct stepping {
    context ctx;
    pic_simulation *simulation;
    int steps;
} stepping;

static bool fill(stepping *run, const plasma *with) {
    bool is_valid = true;
    for (int number = 0; number < with->setup.species_count && is_valid; number++)
        TRY(pic_fill(run->simulation, number, &with->boxes[number], &is_valid));
    return is_valid || REFUSE(&run->ctx, "the plasma has invalid particles");
}

static bench_failure take_steps(void *data) {
    const stepping *run = data;
    for (int step = 0; step < run->steps && !run->ctx.message; step++)
        pic_queue_step(run->simulation);
    if (!run->ctx.message)
        pic_wait(run->simulation);
    return run->ctx.message;
}

bench_failure bench_plasma_run(const bench_machine *machine, const bench_case *spec, double *ms,
                               double *residual, silt_report *report) {
    plasma made = {0};
    stepping run = {.steps = spec->steps / 2};
    pic_measures measures = {0};
    device on;
    double total_ms = 0;
    bench_failure failure = NULL;
    describe(spec, &made);
    /* The first half mixes the particles, which start in the order of their cells. */
    if (device_open(&run.ctx, machine->backend, &on) &&
        (run.simulation = pic_create(&run.ctx, &on, &made.setup)) && fill(&run, &made) &&
        pic_start(run.simulation) && !take_steps(&run))
        failure = machine->time(take_steps, &run, &total_ms);
    if (run.ctx.message || (!failure && !pic_measure(run.simulation, &measures))) {
        silt_tell(report, "%s", run.ctx.message);
        failure = report->message;
    }
    context_discard(&run.ctx);
    if (failure)
        return failure;
    *ms = total_ms / run.steps;
    *residual = measures.gauss_residual;
    /* A wake's particles come and go, and the charge that does so is accounted for. */
    const double *flows = measures.flows, each = -made.programs[0][PIC_BOX_WEIGHT].steps->number;
    const int64_t gained = llrint((flows[PIC_CHARGE_IN] - flows[PIC_CHARGE_OUT]) / each);
    return measures.particles == spec->count + gained ? NULL : "particles were lost or gained";
}

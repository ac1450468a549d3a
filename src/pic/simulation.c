/* From a setup to a simulation: its frame, its mesh and tiles, and its memory. */
#include "deposit/grid.h"
#include "pic/loop.h"

#ifndef SILT_HAS_GPU
#define pic_gpu_kernels() NULL /* no GPU opens */
#endif

static int spline_width(silt_shape shape) {
    return shape == SILT_LINEAR ? 2 : shape == SILT_QUADRATIC ? 3 : shape == SILT_CUBIC ? 4 : 0;
}

bool pic_has_field_wall(const pic_setup *setup, pic_wall kind) {
    bool has = false;
    for (int a = 0; a < setup->grid.dimensions; a++)
        has |= setup->field_walls[a][PIC_BELOW] == kind || setup->field_walls[a][PIC_ABOVE] == kind;
    return has;
}

static bool check_setup(context *ctx, const pic_setup *setup) {
    const pic_solver *solver = PIC_SOLVERS[setup->solver];
    int64_t samples[3];
    TRY(context_check(ctx, silt_grid_samples(&setup->grid, samples, context_report(ctx))));
    for (int a = 0; a < setup->grid.dimensions; a++)
        for (int side = 0; side < PIC_SIDES; side++)
            if (pic_is_wall(setup->walls[a][side]) != pic_is_wall(setup->walls[a][PIC_BELOW]) ||
                pic_is_wall(setup->walls[a][side]) != pic_is_wall(setup->field_walls[a][side]))
                return REFUSE(ctx, "an axis is periodic on both sides and for both particles and "
                                   "fields, or not at all");
    if (setup->solver == PIC_ELECTROSTATIC && !pic_poisson_is_exact(setup))
        return REFUSE(ctx, "the electrostatic solver cannot take this mix of walls");
    if (setup->solver != PIC_NO_SOLVER && spline_width(setup->grid.shape) == 0)
        return REFUSE(ctx, "a solver needs a linear, quadratic or cubic shape");
    if (!solver->staggered &&
        (pic_has_layers(setup) || pic_has_window(setup) || setup->laser_count > 0))
        return REFUSE(ctx, "layers, lasers and a window need a Yee grid");
    if (setup->modes > 0 && (!solver->staggered || pic_has_layers(setup)))
        return REFUSE(ctx, "a cylindrical grid must be a Yee grid without layers");
    if ((setup->modes > 0) != (setup->walls[0][PIC_BELOW] == PIC_AXIS))
        return REFUSE(ctx, "a grid has modes if it starts on an axis, and only then");
    if (!(setup->dt > 0 && setup->c > 0 && setup->eps0 > 0) || !isfinite(setup->dt))
        return REFUSE(ctx, "dt, c and eps0 must be positive");
    return !solver->staggered || setup->dt <= pic_yee_limit(setup) * (1 + 0x1p-48) ||
           REFUSE(ctx, "dt is above the Yee limit");
}

static bool make_frame(context *ctx, const pic_setup *setup, pic_frame *frame) {
    const int lacking = 3 - setup->grid.dimensions;
    *frame = (pic_frame){.cells = {1, 1, 1}, .volume = 1};
    TRY(context_check(ctx, silt_geometry_directions(setup->grid.dimensions, setup->directions,
                                                    frame->directions, context_report(ctx))));
    for (int a = 0; a < 3; a++)
        for (int side = 0; side < PIC_SIDES; side++) {
            frame->walls[a][side] = a < lacking ? PIC_PERIODIC : setup->walls[a - lacking][side];
            frame->field_walls[a][side] =
                a < lacking ? PIC_PERIODIC : setup->field_walls[a - lacking][side];
            frame->layers[a][side] = a < lacking ? 0 : setup->layers[a - lacking][side];
        }
    for (int a = lacking; a < 3; a++) {
        const silt_axis *axis = &setup->grid.axes[a - lacking];
        frame->cells[a] = (int32_t)axis->cells;
        frame->lower[a] = axis->lower;
        frame->upper[a] = axis->upper;
        frame->spacing[a] = (axis->upper - axis->lower) / (double)axis->cells;
        frame->volume *= frame->spacing[a];
    }
    if (setup->modes >
        0) { /* y is measured like r, and the volume is of a ring whose radius is 1 */
        frame->spacing[0] = frame->spacing[1];
        frame->upper[0] = frame->upper[1];
        frame->volume *= 2 * PIC_PI * frame->spacing[1];
    }
    frame->handedness = (frame->directions[0] + 1) % 3 == frame->directions[1] ? 1 : -1;
    return true;
}

static pic_axis make_axis(const pic_simulation *simulation, int a, bool is_cut, row_range slab) {
    const pic_frame *frame = &simulation->frame;
    const row_range own = is_cut ? slab : (row_range){0, frame->cells[a]};
    pic_axis axis = {.cells = (int32_t)own.count * (a == 0 ? simulation->mesh.terms : 1),
                     .first = (int32_t)own.first,
                     .grid_cells = frame->cells[a],
                     .farthest = is_cut && simulation->mesh.staggered ? (int32_t)own.count + 1
                                                                      : frame->cells[a] - 1,
                     .moved = simulation->mesh.axes[a].moved};
    for (int side = 0; side < PIC_SIDES; side++) {
        const bool ends = own.first + (side == PIC_ABOVE ? own.count - frame->cells[a] : 0) == 0;
        const bool shared = is_cut && !(ends && pic_is_wall(frame->walls[a][side]));
        axis.grid_walls[side] = frame->walls[a][side];
        axis.walls[side] = shared ? PIC_NEIGHBOUR : frame->walls[a][side];
        axis.field_walls[side] = shared ? PIC_NEIGHBOUR : frame->field_walls[a][side];
        axis.layers[side] = shared ? 0 : frame->layers[a][side];
    }
    axis.nodes = axis.cells + pic_is_wall(axis.walls[PIC_ABOVE]);
    if (pic_has_axis(&simulation->mesh, a)) {
        axis.inverse_spacing = 1 / frame->spacing[a];
        axis.light_step = simulation->setup.c * simulation->setup.dt / frame->spacing[a];
        axis.light_steps_a_cell = 1 / axis.light_step;
    }
    return axis;
}

int64_t pic_entries_of(const pic_mesh *mesh) {
    int64_t entries = mesh->width > 0 ? mesh->terms : 0;
    for (int a = 3 - mesh->dimensions; a < 3; a++)
        entries *= mesh->axes[a].cells + 1 + 2 * PIC_GUARDS;
    return entries;
}

pic_mesh pic_mesh_of(const pic_simulation *simulation, int axis, row_range cells) {
    pic_mesh mesh = simulation->mesh;
    int64_t stride = mesh.width > 0;
    mesh.origin = 0;
    for (int a = 0; a < 3; a++)
        mesh.axes[a] = make_axis(simulation, a, a == axis, cells);
    for (int a = 2; a >= pic_first_axis(simulation); a--) {
        mesh.axes[a].stride = stride;
        mesh.origin += PIC_GUARDS * stride;
        stride *= mesh.axes[a].cells + 1 + 2 * PIC_GUARDS;
        if (a == 2 && mesh.cylindrical) {
            mesh.axes[0].stride = stride;
            stride *= mesh.terms;
        }
    }
    return mesh;
}

/* Beyond a slab's cells lie those of its departures and, under a window, the rest of a tile. */
static int64_t ring_cells(const pic_axis *axis, bool moves) {
    return axis->farthest + 1LL + (moves ? PIC_SIDES + (1 << axis->tile_shift) : 0);
}

/* Slabs send each other packed cells, so all have the tiles and the bits of the largest. */
static bool lay_out_axes(pic_simulation *simulation, partition cuts) {
    const pic_setup *setup = &simulation->setup;
    pic_mesh *mesh = &simulation->mesh;
    row_range most = cuts.slabs[0];
    int bits = 0;
    for (int rank = 1; rank < ranks_count(); rank++)
        most.count = silt_max(most.count, cuts.slabs[rank].count);
    pic_mesh largest = pic_mesh_of(simulation, cuts.axis, most);
    *mesh = pic_mesh_of(simulation, cuts.axis, cuts.slabs[ranks_self()]);
    simulation->entries = pic_entries_of(mesh);
    if (mesh->width > 0)
        simulation->kernels->shape_tiles(&simulation->device.queue, &largest);
    for (int a = 2; a >= 0; bits += mesh->axes[a--].bits) {
        pic_axis *axis = &mesh->axes[a];
        const bool moves =
            pic_has_window(setup) && a == pic_first_axis(simulation) + setup->window.axis;
        while (1LL << axis->bits < ring_cells(&largest.axes[a], moves))
            axis->bits++;
        /* Without fields there is nothing to gain from tiles, so one holds every particle. */
        pic_shape_tiles(mesh, a, mesh->width == 0 ? axis->bits : largest.axes[a].tile_shift);
        axis->first_bit = bits;
        axis->tiles = !pic_has_axis(mesh, a)
                          ? 1
                          : (int32_t)silt_divide_up(moves ? 1LL << axis->bits : axis->cells,
                                                    1LL << axis->tile_shift);
    }
    if (bits > PIC_CELL_BITS)
        return STOP(simulation->ctx, SILT_ERROR_TOO_LARGE,
                    "grid.cells: the grid is too large for a simulation: with each axis rounded up "
                    "to a power of two%s it may have 2^%d cells, and it has 2^%d",
                    pic_has_window(setup) ? ", the window's after adding a tile," : "",
                    PIC_CELL_BITS, bits);
    return simulation->entries <= UINT32_MAX ||
           STOP(simulation->ctx, SILT_ERROR_TOO_LARGE,
                "grid.cells: the grid is too large for a simulation: with its guard cells it may "
                "have 2^32 nodes");
}

/* All that needs no memory on the device. */
static bool describe(context *ctx, const device *on, const pic_setup *setup, pic_simulation *made) {
    TRY(check_setup(ctx, setup));
    *made = (pic_simulation){
        .ctx = ctx,
        .device = *on,
        .kernels = on->gpu ? pic_gpu_kernels() : pic_cpu_kernels(),
        .setup = *setup,
        .is_cut = pic_is_cut(setup),
        .set = pic_fields_of(setup),
        .mesh = {.dimensions = setup->grid.dimensions,
                 .width = setup->solver == PIC_NO_SOLVER ? 0 : spline_width(setup->grid.shape),
                 .wide = setup->float64,
                 .staggered = PIC_SOLVERS[setup->solver]->staggered,
                 .relativistic = setup->relativistic,
                 .cylindrical = setup->modes > 0,
                 .terms = pic_terms_of(setup->modes),
                 .dt = setup->dt,
                 .c = setup->c,
                 .inverse_c = 1 / setup->c,
                 .eps0 = setup->eps0}};
    TRY(make_frame(ctx, setup, &made->frame));
    made->cuts = partition_evenly(ctx, -1, 0);
    if (made->is_cut) {
        const workload cells = pic_open_workload(made);
        made->cuts = partition_by_work(ctx, &cells);
    }
    return lay_out_axes(made, made->cuts);
}

static size_t counter_bytes(const pic_simulation *simulation) {
    return sizeof(pic_counters) + (size_t)simulation->setup.species_count * sizeof(pic_traffic);
}

/* What stays when the cuts move. Gives its bytes. */
static size_t lay_out_sums(pic_simulation *simulation, void *memory) {
    silt_arena arena = {memory, 0};
    simulation->counters = silt_arena_take(&arena, 1, counter_bytes(simulation));
    simulation->largest = silt_arena_take(&arena, 1, sizeof(pic_scales));
    simulation->moments =
        silt_arena_take(&arena, PIC_MOMENT_COPIES + 3, PIC_MOST_MOMENTS * sizeof(int64_t));
    simulation->measures.sums =
        silt_arena_take(&arena, PIC_MOST_QUEUED_MEASURES, pic_sums_bytes(simulation));
    simulation->flows = silt_arena_take(&arena, PIC_FLOW_COPIES + 1, sizeof(pic_flows));
    simulation->grid_sums = silt_arena_take(&arena, 1, sizeof(pic_grid_sums));
    simulation->partial_sums = silt_arena_take(&arena, PIC_FLOW_COPIES, sizeof(pic_flows));
    simulation->placed_slabs = silt_arena_take(&arena, ranks_count(), sizeof(row_range));
    simulation->places = silt_arena_take(&arena, ranks_count(), sizeof(uint32_t));
    simulation->mesh.faults = (pic_faults *)simulation->counters;
    return arena.used;
}

/* What goes with the mesh. Gives the bytes, or 0 after an error. */
static size_t lay_out(pic_simulation *simulation, void *memory) {
    pic_mesh *mesh = &simulation->mesh;
    silt_arena arena = {memory, 0};
    mesh->rings = silt_arena_take(
        &arena, mesh->cylindrical ? 2 * (mesh->axes[1].cells + 1LL + PIC_GUARDS) : 1,
        sizeof(pic_ring));
    for (int s = 0;
         simulation->setup.solver == PIC_ELECTROSTATIC && s < simulation->setup.species_count;
         s++) {
        double *rho = silt_arena_take(&arena, simulation->entries, sizeof *rho);
        if (rho)
            simulation->populations[s].rho = rho;
    }
    simulation->sweep_scratch = silt_arena_take(
        &arena, 1, simulation->kernels->sweep_scratch(&simulation->device.queue, mesh));
    for (pic_field *field = simulation->set.fields; field->name; field++)
        field->data =
            silt_arena_take(&arena, simulation->entries, pic_entry_bytes(simulation, field));
    mesh->totals =
        silt_arena_take(&arena, 3 * simulation->entries * pic_words(mesh), sizeof(int64_t));
    if (mesh->width > 0) {
        mesh->e = pic_field_named(simulation, "E")->data;
        mesh->b = pic_field_named(simulation, "B")->data;
    }
    return !pic_has_layers(&simulation->setup) || pic_lay_out_layers(simulation, &arena)
               ? arena.used
               : 0;
}

bool pic_memory(context *ctx, const device *on, const pic_setup *setup, const int64_t *counts,
                double *bytes) {
    pic_simulation simulation;
    TRY(describe(ctx, on, setup, &simulation));
    *bytes = (double)lay_out(&simulation, NULL);
    TRY(*bytes > 0);
    *bytes += (double)lay_out_sums(&simulation, NULL);
    int charges = setup->solver == PIC_ELECTROSTATIC;
    for (int species = 0; species < setup->species_count; species++) {
        TRY(pic_store_bytes(&simulation, species, counts[species], bytes));
        charges += setup->solver == PIC_ELECTROSTATIC || !setup->species[species].neutralised;
    }
    *bytes +=
        simulation.mesh.width > 0 && charges > 0 ? pic_poisson_bytes(&simulation, charges) : 0;
    return true;
}

/* What grows or comes later is not the context's, which releases newest first. */
static void destroy(void *data) {
    pic_simulation *simulation = data;
    pic_release_poisson(simulation);
    for (ranks_lane lane = 0; lane < RANKS_LANES; lane++)
        pic_release_link(simulation, lane);
    for (int species = 0; species < simulation->setup.species_count; species++) {
        pic_population *population = &simulation->populations[species];
        pic_store_release(simulation, population);
        simulation->device.queue.runtime->release(population->entering.memory.data);
    }
    simulation->device.queue.runtime->release(simulation->memory);
}

double pic_slab_bytes(const pic_simulation *simulation, partition cuts) {
    context side = {0};
    pic_simulation trial = *simulation;
    trial.ctx = &side;
    const double bytes = lay_out_axes(&trial, cuts) ? (double)lay_out(&trial, NULL) : 0;
    context_discard(&side);
    return bytes;
}

bool pic_make_slab(pic_simulation *simulation, partition cuts) {
    const size_t slab_bytes = (size_t)ranks_count() * sizeof(row_range);
    partition_copy(&simulation->cuts, cuts);
    TRY(lay_out_axes(simulation, cuts));
    const size_t bytes = lay_out(simulation, NULL);
    return bytes > 0 &&
           device_resize(simulation->ctx, &simulation->device, &simulation->memory, 0, bytes) &&
           pic_clear(simulation, simulation->memory, bytes) &&
           lay_out(simulation, simulation->memory) &&
           pic_copy(simulation, simulation->placed_slabs, cuts.slabs, slab_bytes) &&
           (!simulation->mesh.cylindrical || pic_place_rings(simulation));
}

static bool allocate(pic_simulation *simulation) {
    context *ctx = simulation->ctx;
    const size_t species = (size_t)simulation->setup.species_count;
    const size_t bytes = lay_out_sums(simulation, NULL), ranks = (size_t)ranks_count();
    void *memory = device_allocate(ctx, &simulation->device, (int64_t)bytes, 1);
    TRY(memory && pic_clear(simulation, memory, bytes));
    lay_out_sums(simulation, memory);
    simulation->crossings = context_allocate(ctx, 2 * ranks * species, sizeof(int64_t));
    for (ranks_lane lane = 0; lane < RANKS_LANES; lane++)
        simulation->links[lane].messages = context_allocate(
            ctx, ranks * (lane == RANKS_PARTICLES ? 2 * species : 1), sizeof(pic_message));
    simulation->populations = context_allocate(ctx, species, sizeof(pic_population));
    simulation->counts = context_allocate(ctx, species, sizeof(int64_t));
    simulation->measures.moments = context_allocate(ctx, species, sizeof(pic_moments));
    simulation->measures.scales =
        context_allocate(ctx, PIC_MOST_QUEUED_MEASURES * species, sizeof(pic_scales));
    simulation->measures.host_sums =
        context_allocate(ctx, PIC_MOST_QUEUED_MEASURES, pic_sums_bytes(simulation));
    simulation->host_counters = context_allocate(ctx, 1, counter_bytes(simulation));
    context_defer(ctx, destroy, simulation);
    for (int s = 0; s < (int)species; s++)
        TRY(pic_describe_species(simulation, s));
    return pic_make_slab(simulation, simulation->cuts);
}

pic_simulation *pic_create(context *ctx, const device *on, const pic_setup *setup) {
    pic_simulation *made = context_allocate(ctx, 1, sizeof *made);
    return describe(ctx, on, setup, made) && allocate(made) ? made : NULL;
}

int64_t pic_step_number(const pic_simulation *simulation) { return simulation->step; }

/* ---- What all parts use ---- */

bool pic_copy(pic_simulation *simulation, void *to, const void *from, size_t bytes) {
    return device_copy(simulation->ctx, &simulation->device, to, from, bytes);
}

bool pic_queue_copy(pic_simulation *simulation, void *to, const void *from, size_t bytes) {
    return device_queue_copy(simulation->ctx, &simulation->device, to, from, bytes);
}

bool pic_clear(pic_simulation *simulation, void *memory, size_t bytes) {
    return device_clear(simulation->ctx, &simulation->device, memory, bytes);
}

/* Needs vary from step to step, so a buffer grows by more than it must. */
void *pic_buffer_room(pic_simulation *simulation, pic_buffer *buffer, size_t bytes) {
    if (buffer->data && bytes <= buffer->bytes)
        return buffer->data;
    buffer->bytes = buffer->data ? bytes + bytes / 2 : bytes;
    return device_resize(simulation->ctx, &simulation->device, &buffer->data, 0, buffer->bytes)
               ? buffer->data
               : NULL;
}

void pic_release_buffer(const pic_simulation *simulation, pic_buffer *buffer) {
    simulation->device.queue.runtime->release(buffer->data);
    *buffer = (pic_buffer){0};
}

void *pic_place(pic_simulation *simulation, const void *from, int64_t count, size_t size) {
    void *copy = device_allocate(simulation->ctx, &simulation->device, count, size);
    return copy && pic_copy(simulation, copy, from, (size_t)count * size) ? copy : NULL;
}

/* Gives whether the operation that reads the number of the first step could hold it itself. */
static bool fold_number(expression_step *first, const expression_step *end) {
    for (expression_step *next = first + 1; next < end; next++) {
        const int count = pic_operand_count(next->op);
        uint8_t *operand = memchr(next->operands, first->target, (size_t)count);
        if (!operand)
            continue;
        if (count == 1 || memchr(next->operands, PIC_OWN_NUMBER, (size_t)count))
            return false;
        *operand = PIC_OWN_NUMBER;
        next->number = first->number;
        return true;
    }
    return false;
}

bool pic_place_program(pic_simulation *simulation, const pic_program *from, bool in_frame,
                       pic_program *placed) {
    *placed = (pic_program){0};
    if (from->step_count == 0)
        return true;
    expression_step *steps =
        context_allocate(simulation->ctx, (size_t)from->step_count, sizeof *steps);
    const expression_step *end = steps + from->step_count;
    memcpy(steps, from->steps, (size_t)from->step_count * sizeof *steps);
    for (expression_step *next = steps; next < end; next++) {
        const int variable = next->op == OP_VARIABLE && in_frame ? (int)next->number : PIC_TIME;
        for (int a = 0; a < 3 && variable < PIC_TIME; a++)
            if (simulation->frame.directions[a] == variable % 3)
                next->number = variable - variable % 3 + a;
        if (next->op != OP_NUMBER || !fold_number(next, end))
            steps[placed->step_count++] = *next;
    }
    return (placed->steps = pic_place(simulation, steps, placed->step_count, sizeof *steps));
}

const pic_program *pic_place_programs(pic_simulation *simulation, const pic_program *from,
                                      int count) {
    pic_program *placed = context_allocate(simulation->ctx, (size_t)count, sizeof *placed);
    for (int k = 0; k < count; k++)
        if (!pic_place_program(simulation, &from[k], false, &placed[k]))
            return NULL;
    return pic_place(simulation, placed, count, sizeof *placed);
}

bool pic_read_counters(pic_simulation *simulation) {
    return pic_copy(simulation, simulation->host_counters, simulation->counters,
                    counter_bytes(simulation));
}

bool pic_run_loop(pic_simulation *simulation, pic_range range, const void *with,
                  pic_cpu_loop *on_cpu, pic_gpu_loop *on_gpu) {
    const silt_queue queue = device_queue(simulation->ctx, &simulation->device);
    if (simulation->device.gpu)
        return context_check(simulation->ctx, on_gpu(&queue, &simulation->mesh, range, with));
    const int64_t length = pic_range_length(range);
    const int parts = silt_cpu_parts(&queue, length * range.items);
#pragma omp parallel for num_threads(parts)
    for (int part = 0; part < parts; part++)
        on_cpu(&simulation->mesh, silt_cpu_part(length, parts, part), with);
    return true;
}

/* Even an MPI that takes device memory may not reduce in it. */
bool pic_add_over_ranks(pic_simulation *simulation, void *array, int64_t count,
                        ranks_reduction how) {
    context *ctx = simulation->ctx;
    const struct cleanup *mark = ctx->cleanups;
    if (!ranks_several())
        return true;
    int64_t *copy = device_download(ctx, &simulation->device, array, count, sizeof *copy);
    TRY(copy && ranks_reduce(ctx, copy, count, how) &&
        pic_copy(simulation, array, copy, (size_t)count * sizeof *copy));
    context_release_to(ctx, mark);
    return true;
}

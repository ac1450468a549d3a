/* Keeping the slabs' work equal: the cuts follow the particles, to whichever axis serves best.
 *
 * No result depends on where the cuts lie, so the work may be judged from a sample. */
#include "pic/loop.h"

/* Cuts are to last, so a particle also counts where its speed will take it within so many steps.
 * That also keeps them from lying across the path of a fast bunch. */
enum { STEPS_AHEAD = 24 };

typedef struct sampling {
    pic_store store;
    uint32_t stride;
    double drifts[3];   /* of a window, in cells a step */
    int64_t *particles; /* a workload's */
} sampling;

PIC_LOOP(sample_particles, sampling) {
    const pic_store *store = &with->store;
    const uint32_t number = index * with->stride + partition_scatter(index) % with->stride;
    char *record = pic_record_at(store, store->pool, pic_slot_of_number(store, number));
    int64_t *counts = with->particles, planes = 0;
    double square = 0;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const double u = pic_real_in(mesh, record, PIC_RECORD_MOMENTUM + a);
        square += mesh->relativistic ? u * u : 0;
        planes += mesh->axes[a].grid_cells;
    }
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const pic_axis *axis = &mesh->axes[a];
        const int32_t now = pic_cell_in_grid(axis, *pic_cell_in(mesh, record));
        const double u =
            mesh->cylindrical && a < 2 ? 0 : pic_real_in(mesh, record, PIC_RECORD_MOMENTUM + a);
        const double step = u / sqrt(1 + square) * axis->light_step - with->drifts[a];
        for (int time = 0; time < WORKLOAD_TIMES; time++) {
            const double steps = (double)time * STEPS_AHEAD / (WORKLOAD_TIMES - 1);
            const int32_t then = now + (int32_t)rint(steps * fmin(fmax(step, -1.0), 1.0));
            pic_total_add(counts + time * planes +
                              (then % axis->grid_cells + axis->grid_cells) % axis->grid_cells,
                          with->stride);
        }
        counts += axis->grid_cells;
    }
}

#if PIC_HOST

bool pic_can_be_cut(const pic_setup *setup) {
    bool is_long = false;
    for (int a = 0; a < setup->grid.dimensions; a++)
        is_long |=
            setup->grid.axes[a].cells >= (int64_t)pic_least_slab(setup->grid.shape) * ranks_count();
    return is_long && ranks_several() &&
           (PIC_SOLVERS[setup->solver]->staggered ||
            (setup->solver == PIC_ELECTROSTATIC && pic_fft_is_distributed(setup)));
}

bool pic_is_cut(const pic_setup *setup) {
    return pic_can_be_cut(setup) && (PIC_SOLVERS[setup->solver]->staggered || setup->in_slabs);
}

/* The work of a cell, of one in a matched layer, and of one on a slab's two faces. */
#define CELL_COST(gpu) ((gpu) ? 2.0 : 0.6)
#define LAYER_COST 2.5
#define FACE_COST 4.0

workload pic_open_workload(const pic_simulation *simulation) {
    const pic_frame *frame = &simulation->frame;
    workload work = {{frame->cells[0], frame->cells[1], frame->cells[2]},
                     .least = pic_least_slab(simulation->setup.grid.shape)};
    work.particles =
        context_allocate(simulation->ctx, (size_t)workload_length(&work), sizeof(int64_t));
    for (int a = 0; a < 3; a++) {
        double inner = 1, outer = 1;
        for (int b = (a + 1) % 3; b != a; b = (b + 1) % 3) {
            inner *= frame->cells[b];
            outer *= frame->cells[b] + frame->layers[b][PIC_BELOW] + frame->layers[b][PIC_ABOVE];
        }
        work.plane_costs[a] =
            CELL_COST(simulation->device.gpu) * inner + LAYER_COST * (outer - inner);
        work.slab_costs[a] = FACE_COST * outer;
        /* The layers at the axis's ends count as particles there, once for all ranks. */
        for (int side = 0; side < PIC_SIDES; side++)
            workload_add(&work, a, side == PIC_ABOVE ? frame->cells[a] - 1 : 0,
                         (int64_t)(LAYER_COST * outer * frame->layers[a][side] / ranks_count()));
    }
    return work;
}

static bool add_own_particles(pic_simulation *simulation, const workload *work) {
    enum { SAMPLES = 1 << 13, LEAST_STRIDE = 4 };
    const pic_setup *setup = &simulation->setup;
    const int along = pic_first_axis(simulation) + setup->window.axis;
    sampling with = {.particles =
                         device_upload(simulation->ctx, &simulation->device, work->particles,
                                       workload_length(work), sizeof(int64_t))};
    TRY(with.particles);
    with.drifts[along] = (double)(pic_window_cells(setup, simulation->step + STEPS_AHEAD) -
                                  pic_window_cells(setup, simulation->step)) /
                         STEPS_AHEAD;
    for (int species = 0; species < setup->species_count; species++) {
        const pic_population *own = &simulation->populations[species];
        with.store = own->store;
        with.stride = (uint32_t)(own->count / SAMPLES + LEAST_STRIDE);
        TRY(own->frozen || sample_particles(simulation, pic_up_to(own->count / with.stride), with));
    }
    return pic_copy(simulation, work->particles, with.particles,
                    (size_t)workload_length(work) * sizeof(int64_t));
}

/* ---- Moving the cuts ---- */

static bool move_fields(pic_simulation *simulation, const pic_simulation *former) {
    const partition from = pic_node_slabs(former, former->cuts);
    const partition to = pic_node_slabs(simulation, simulation->cuts);
    for (int k = 0; simulation->set.fields[k].name; k++) {
        const size_t size = pic_entry_bytes(simulation, &simulation->set.fields[k]);
        TRY(simulation->set.fields[k].is_scratch ||
            pic_redistribute(simulation, pic_grid_nodes(simulation),
                             pic_array_on(&former->mesh, former->set.fields[k].data, size), from,
                             pic_array_on(&simulation->mesh, simulation->set.fields[k].data, size),
                             to));
    }
    simulation->has_rho = false;
    return (!simulation->layer.data ||
            pic_redistribute(simulation, pic_all_layers(simulation), pic_own_layers(former), from,
                             pic_own_layers(simulation), to)) &&
           pic_fill_e_and_b(simulation);
}

/* The former arrays go as soon as they can, so that little is held twice. */
static bool move_cuts(pic_simulation *simulation, partition wanted) {
    context *ctx = simulation->ctx;
    pic_simulation former = *simulation;
    former.cuts = partition_evenly(ctx, former.cuts.axis, 0);
    partition_copy(&former.cuts, simulation->cuts);
    const struct cleanup *mark = ctx->cleanups;
    context_defer(ctx, simulation->device.queue.runtime->release, former.memory);
    simulation->memory = NULL;
    TRY(pic_make_slab(simulation, wanted) && move_fields(simulation, &former) &&
        device_wait(ctx, &simulation->device));
    context_release_to(ctx, mark);
    TRY(pic_send_particles(simulation, &former) && pic_transfer(simulation, RANKS_PARTICLES));
    pic_release_buffer(simulation, &simulation->links[RANKS_PARTICLES].out);
    TRY(pic_receive_particles(simulation) && pic_finish_migration(simulation));
    pic_release_link(simulation, RANKS_PARTICLES);
    simulation->forgone = 0;
    return true;
}

/* The host's memory was checked for a checkpoint, which borrows more. A GPU's was not. */
static bool has_room(pic_simulation *simulation, const workload *work, partition wanted,
                     bool *has) {
    const row_range slab = wanted.slabs[ranks_self()];
    double held = 0, freed = 0, each = 0, bytes, room;
    int64_t lacks;
    for (int species = 0; species < simulation->setup.species_count; species++) {
        const pic_population *own = &simulation->populations[species];
        const double size = own->store.record_size + 8.0 * own->store.attribute_count;
        held += size * (double)own->count;
        freed += size * own->store.pool_pages * PIC_PAGE;
        each = fmax(each, size);
    }
    const double coming = each * (double)workload_within(work, WORKLOAD_NOW, wanted.axis, slab);
    TRY(device_free_bytes(simulation->ctx, &simulation->device, &room));
    bytes = pic_slab_bytes(simulation, wanted);
    lacks = bytes == 0 || 1.5 * bytes + fmax(held, 3 * coming - freed) > room;
    TRY(ranks_reduce(simulation->ctx, &lacks, 1, RANKS_MAX_UNSIGNED));
    *has = !lacks;
    if (lacks)
        context_warn(simulation->ctx, "the ranks' work is uneven, but a rank lacks the room for a "
                                      "larger slab; use more ranks");
    return true;
}

/* Cuts move for a gain of this share, once that has added up to what moving them costs. */
#define LEAST_GAIN 0.04
enum { CHECKED_EVERY = 8, CPU_STEPS_A_MOVE = 3, GPU_STEPS_A_MOVE = 30 };

static bool weigh(pic_simulation *simulation, const workload *work, double steps, bool *moved) {
    context *ctx = simulation->ctx;
    TRY(add_own_particles(simulation, work) &&
        ranks_reduce(ctx, work->particles, workload_length(work), RANKS_SUM_INTEGERS));
    const partition best = partition_by_work(ctx, work);
    const double gain = 1 - partition_cost(work, best) / partition_cost(work, simulation->cuts);
    simulation->forgone = gain < LEAST_GAIN ? 0 : simulation->forgone + gain * steps;
    *moved = false;
    return simulation->forgone < (simulation->device.gpu ? GPU_STEPS_A_MOVE : CPU_STEPS_A_MOVE) ||
           (has_room(simulation, work, best, moved) && (!*moved || move_cuts(simulation, best)));
}

bool pic_make_way(pic_simulation *simulation, const workload *coming, bool *moved) {
    return weigh(simulation, coming, INFINITY, moved);
}

/* Spares a run that is in balance the sample, and its sum over the ranks. */
static bool is_uneven(pic_simulation *simulation, const workload *work, bool *is) {
    const int a = simulation->cuts.axis;
    const row_range slab = simulation->cuts.slabs[ranks_self()];
    double own[] = {(double)slab.count * work->plane_costs[a],
                    (double)(ranks_count() * workload_within(work, WORKLOAD_NOW, a, slab))};
    double most[2] = {0, 0}, mean = 0;
    for (int species = 0; species < simulation->setup.species_count; species++)
        if (!simulation->populations[species].frozen)
            own[1] += (double)pic_own_count(simulation, species);
    const double *all = ranks_gather(simulation->ctx, own, sizeof own);
    for (int k = 0; all && k < 2 * ranks_count(); k++) {
        most[k % 2] = fmax(most[k % 2], all[k]);
        mean += all[k] / ranks_count();
    }
    *is = mean < (1 - LEAST_GAIN) * (most[0] + most[1]);
    return all != NULL;
}

static bool advance(pic_simulation *simulation) {
    const struct cleanup *mark = simulation->ctx->cleanups;
    bool uneven, moved = false;
    if ((simulation->step + 1) % CHECKED_EVERY != 0)
        return true;
    const workload work = pic_open_workload(simulation);
    TRY(is_uneven(simulation, &work, &uneven) &&
        (!uneven || weigh(simulation, &work, CHECKED_EVERY, &moved)));
    simulation->cut_moves += moved;
    context_release_to(simulation->ctx, mark);
    return true;
}

const pic_stage PIC_BALANCE = {.name = "balance", .applies = pic_is_cut, .advance = advance};

pic_balance pic_balance_of(const pic_simulation *simulation) {
    return (pic_balance){simulation->cuts.axis - pic_first_axis(simulation), simulation->cuts.slabs,
                         simulation->cut_moves};
}

#endif

/* Between a species' store and the host: new particles, and the exact state for a checkpoint. Both
 * pass through pic_rows, a round at a time. */
#include "pic/simulation.h"

int64_t pic_count(const pic_simulation *simulation, int species) {
    return simulation->counts[species];
}

int64_t pic_own_count(const pic_simulation *simulation, int species) {
    return simulation->populations[species].count;
}

double pic_peak_density(const pic_simulation *simulation, int species) {
    return simulation->populations[species].peak_density;
}

pic_state pic_empty_state(const pic_simulation *simulation, int species) {
    const pic_population *population = &simulation->populations[species];
    return (pic_state){.scales = population->scales,
                       .row_bytes = sizeof(pic_row) +
                                    (size_t)population->store.attribute_count * sizeof(uint64_t)};
}

/* ---- Rows and records ---- */

enum { ROW_ANGLE = 2 };

/* A row's cell is negative if it is left out. */
static void encode(const pic_simulation *simulation, const pic_store *store, const pic_row *row,
                   pic_batch to, int64_t place) {
    const pic_mesh *mesh = &simulation->mesh;
    const pic_frame *frame = &simulation->frame;
    const int size = pic_real_size(mesh), lacking = pic_first_axis(simulation);
    char *record = to.records + place * store->record_size;
    double reals[PIC_RECORD_REALS] = {[PIC_RECORD_WEIGHT] = row->weight};
    uint32_t cell = 0;
    int64_t rest = silt_max(row->cell, 0);
    for (int a = 2; a >= 0; rest /= frame->cells[a--]) {
        cell |= pic_packed_along(&mesh->axes[a],
                                 (int32_t)(rest % frame->cells[a]) - mesh->axes[a].first);
        reals[a] = a < lacking ? 0 : row->fraction[a - lacking];
        reals[PIC_RECORD_MOMENTUM + a] = row->momentum[frame->directions[a]];
    }
    for (ptrdiff_t k = 0; k < PIC_RECORD_REALS; k++)
        silt_store(record + k * size, size,
                   silt_encode_real(reals[k], mesh->wide ? SILT_FLOAT64 : SILT_FLOAT32));
    if (mesh->cylindrical)
        pic_put_angle(mesh, record, row->fraction[ROW_ANGLE]);
    silt_store(record + (ptrdiff_t)PIC_RECORD_CELL * size, sizeof cell,
               row->cell < 0 ? PIC_GONE : cell);
    memcpy(pic_attributes_at(store, to, place), row->attributes,
           (size_t)store->attribute_count * sizeof(uint64_t));
}

static void decode(const pic_simulation *simulation, const pic_store *store, pic_batch from,
                   int64_t place, pic_row *row) {
    const pic_mesh *mesh = &simulation->mesh;
    const pic_frame *frame = &simulation->frame;
    const int size = pic_real_size(mesh), lacking = pic_first_axis(simulation);
    const char *record = from.records + place * store->record_size;
    const uint32_t cell = (uint32_t)silt_load(record + (ptrdiff_t)PIC_RECORD_CELL * size, 4);
    double reals[PIC_RECORD_REALS];
    for (ptrdiff_t k = 0; k < PIC_RECORD_REALS; k++)
        reals[k] = silt_decode_real(silt_load(record + k * size, size),
                                    mesh->wide ? SILT_FLOAT64 : SILT_FLOAT32);
    *row = (pic_row){.weight = reals[PIC_RECORD_WEIGHT]};
    for (int a = 0; a < 3; a++) {
        row->cell = row->cell * frame->cells[a] + mesh->axes[a].first +
                    pic_cell_along(&mesh->axes[a], cell);
        row->momentum[frame->directions[a]] = reals[PIC_RECORD_MOMENTUM + a];
        if (a >= lacking)
            row->fraction[a - lacking] = reals[a];
    }
    if (mesh->cylindrical)
        row->fraction[ROW_ANGLE] = pic_angle_in(mesh, record);
    memcpy(row->attributes, pic_attributes_at(store, from, place),
           (size_t)store->attribute_count * sizeof(uint64_t));
}

/* ---- Rows into the store ---- */

/* They come from `particles`, or else from `saved`. */
typedef struct loading {
    pic_simulation *simulation;
    int species;
    int64_t count;
    const pic_particles *particles;
    const pic_state *saved;
} loading;

static double value_at(const double *column, int64_t index, double absent) {
    return column ? column[index] : absent;
}

static void make_row(const loading *load, int64_t index, pic_row *row) {
    const pic_simulation *simulation = load->simulation;
    const pic_population *population = &simulation->populations[load->species];
    const pic_frame *frame = &simulation->frame;
    const pic_particles *from = load->particles;
    const double scale = population->scales.weight > 0 ? population->scales.weight : 1;
    *row = (pic_row){.cell = from->mask && !from->mask[index] ? -1 : 0,
                     .weight = value_at(from->weight, index, 1) / scale};
    for (int i = 0; i < 3; i++)
        row->momentum[i] =
            population->frozen ? 0 : value_at(from->momentum[i], index, 0) / simulation->setup.c;
    for (int a = pic_first_axis(simulation); a < 3 && row->cell >= 0; a++) {
        const int direction = frame->directions[a];
        const bool is_radial = frame->walls[a][PIC_BELOW] == PIC_AXIS;
        double x = value_at(from->position[direction], index, 0);
        if (is_radial) {
            const double y = value_at(from->position[1], index, 0);
            row->fraction[ROW_ANGLE] = atan2(y, x) / (2 * PIC_PI);
            x = hypot(x, y);
        }
        /* The division may round a particle on the upper edge out of the grid. */
        const double s = fmin(fmax((x - frame->lower[a]) / frame->spacing[a], -DBL_MAX),
                              x <= frame->upper[a] ? frame->cells[a] : DBL_MAX);
        const pic_landing landed =
            pic_meet_walls(floor(s), s - floor(s), frame->cells[a], frame->walls[a][PIC_BELOW],
                           frame->walls[a][PIC_ABOVE]);
        row->cell = landed.cell < 0 ? -1 : row->cell * frame->cells[a] + landed.cell;
        row->fraction[a - pic_first_axis(simulation)] = landed.fraction;
        if (!is_radial) {
            row->momentum[direction] *= landed.mirrored ? -1 : 1;
        } else if (landed.mirrored) {
            double across[2] = {row->momentum[1], row->momentum[0]};
            pic_reverse_radially_f64(row->fraction[ROW_ANGLE], across);
            row->momentum[0] = across[1];
            row->momentum[1] = across[0];
        }
    }
    row->attributes[0] = from->first_id + (uint64_t)index;
    for (int k = 1; k < population->store.attribute_count; k++)
        row->attributes[k] = silt_double_bits(value_at(from->attributes[k], index, 0));
}

/* Up to `most` rows from `first` on. The context owns new rows. They are NULL after an error. */
static pic_state rows_from(const loading *load, int64_t first, int64_t most) {
    pic_state some = pic_empty_state(load->simulation, load->species);
    first = silt_min(first, load->count);
    some.count = silt_min(load->count - first, most);
    if (load->saved) {
        some.rows = (char *)pic_row_at(load->saved, first);
        return some;
    }
    some.rows = context_allocate_array(load->simulation->ctx, some.count, some.row_bytes);
#pragma omp parallel for if (some.count > 4096)
    for (int64_t i = 0; i < (some.rows ? some.count : 0); i++)
        make_row(load, first + i, pic_row_at(&some, i));
    return some;
}

static void cell_of(const pic_frame *frame, const pic_row *row, int64_t cell[3]) {
    cell[2] = row->cell % frame->cells[2];
    cell[1] = row->cell / frame->cells[2] % frame->cells[1];
    cell[0] = row->cell / frame->cells[2] / frame->cells[1];
}

static int owner_of(const void *record, const void *data) {
    const pic_simulation *simulation = data;
    int64_t cell[3];
    cell_of(&simulation->frame, record, cell);
    return ((const pic_row *)record)->cell < 0
               ? -1
               : partition_owner(simulation->cuts.slabs, ranks_count(),
                                 cell[simulation->cuts.axis]);
}

/* Has the cuts make way for the rows. It gives those that will fall to this rank, so that its pool
 * is made once, rather than grown in every round. */
static bool count_arrivals(const loading *load, int64_t rounds, int64_t *arrivals) {
    pic_simulation *simulation = load->simulation;
    context *ctx = simulation->ctx;
    const struct cleanup *outer = ctx->cleanups;
    const workload work = pic_open_workload(simulation);
    workload own = work;
    own.particles = context_allocate(ctx, (size_t)workload_length(&own), sizeof(int64_t));
    const struct cleanup *mark = ctx->cleanups;
    bool moved;
    for (int64_t round = 0; round < rounds; round++) {
        const pic_state some = rows_from(load, round * RANKS_ROWS_A_ROUND, RANKS_ROWS_A_ROUND);
        TRY(some.rows);
        for (int64_t i = 0, cell[3]; i < some.count; i++) {
            cell_of(&simulation->frame, pic_row_at(&some, i), cell);
            for (int a = 0; a < 3 && pic_row_at(&some, i)->cell >= 0; a++)
                workload_add(&own, a, cell[a], 1);
        }
        context_release_to(ctx, mark);
    }
    for (int64_t k = 0; k < workload_length(&own) && !simulation->populations[load->species].frozen;
         k++)
        work.particles[k] += own.particles[k];
    TRY(pic_make_way(simulation, &work, &moved) &&
        ranks_reduce(ctx, own.particles, workload_length(&own), RANKS_SUM_INTEGERS));
    *arrivals = workload_within(&own, WORKLOAD_NOW, simulation->cuts.axis,
                                simulation->cuts.slabs[ranks_self()]);
    context_release_to(ctx, outer);
    return true;
}

/* Gives the records of those rows that fall to this rank, in the context's memory. */
static bool encode_rows(const loading *load, pic_state some, pic_batch *encoded, int64_t *count) {
    pic_simulation *simulation = load->simulation;
    const pic_store *store = &simulation->populations[load->species].store;
    context *ctx = simulation->ctx;
    TRY(some.rows && (!simulation->is_cut || ranks_route(ctx, &some.rows, &some.count,
                                                         some.row_bytes, owner_of, simulation)));
    *count = some.count;
    *encoded = (pic_batch){
        context_allocate_array(ctx, some.count, (size_t)store->record_size),
        context_allocate_array(ctx, some.count * store->attribute_count, sizeof(uint64_t))};
    TRY(encoded->records && encoded->attributes);
#pragma omp parallel for if (some.count > 4096)
    for (int64_t i = 0; i < some.count; i++)
        encode(simulation, store, pic_row_at(&some, i), *encoded, i);
    return true;
}

static bool load_round(const loading *load, int64_t round) {
    pic_simulation *simulation = load->simulation;
    const struct cleanup *mark = simulation->ctx->cleanups;
    const pic_state some = rows_from(load, round * RANKS_ROWS_A_ROUND, RANKS_ROWS_A_ROUND);
    pic_batch encoded;
    int64_t count;
    TRY(encode_rows(load, some, &encoded, &count) &&
        pic_store_append(simulation, &simulation->populations[load->species], encoded, count));
    context_release_to(simulation->ctx, mark);
    return true;
}

static bool load_rows(const loading *load) {
    pic_simulation *simulation = load->simulation;
    pic_population *population = &simulation->populations[load->species];
    int64_t rounds = silt_divide_up(load->count, RANKS_ROWS_A_ROUND), arrivals = load->count;
    simulation->has_rho = false;
    TRY(ranks_reduce(simulation->ctx, &rounds, 1, RANKS_MAX_UNSIGNED) &&
        (!simulation->is_cut || count_arrivals(load, rounds, &arrivals)) &&
        pic_reserve(simulation, population, population->count + arrivals));
    for (int64_t round = 0; round < rounds; round++)
        TRY(load_round(load, round));
    return pic_finish_migration(simulation) && pic_count_particles(simulation);
}

/* Records hold their weights over a scale, which is raised once they outgrow it by this much. */
#define MOST_SCALED_WEIGHT 0x1p20

bool pic_widen_scales(pic_simulation *simulation, int species, double largest[3]) {
    pic_population *population = &simulation->populations[species];
    pic_scales *scales = &population->scales;
    TRY(ranks_reduce(simulation->ctx, largest, 3, RANKS_MAX_REALS));
    *scales = (pic_scales){scales->weight > 0 ? scales->weight : largest[0],
                           fmax(scales->charge, largest[1]), fmax(scales->mass, largest[2])};
    if (largest[0] <= MOST_SCALED_WEIGHT * scales->weight)
        return true;
    const int shift = ilogb(largest[0]) - ilogb(scales->weight); /* so that no weight is rounded */
    scales->weight = ldexp(scales->weight, shift);
    return pic_scale_weights(simulation, population, ldexp(1, -shift));
}

static bool widen_scales(pic_simulation *simulation, int species, const pic_particles *from) {
    pic_population *population = &simulation->populations[species];
    const int own = population->sweep.charges;
    const double *charges = own ? from->attributes[own] : NULL;
    const double *masses = own ? from->attributes[population->sweep.masses] : NULL;
    double weight = 0, charge = 0, mass = 0;
#pragma omp parallel for reduction(max : weight, charge, mass) if (from->count > 4096)
    for (int64_t i = 0; i < from->count; i++) {
        if (from->mask && !from->mask[i])
            continue;
        const double size = fabs(value_at(from->weight, i, 1));
        weight = fmax(weight, size);
        charge = fmax(charge, size * fabs(value_at(charges, i, population->charge)));
        mass = fmax(mass, size * fabs(value_at(masses, i, population->mass)));
    }
    return pic_widen_scales(simulation, species, (double[]){weight, charge, mass});
}

bool pic_append(pic_simulation *simulation, int species, const pic_particles *from) {
    return widen_scales(simulation, species, from) &&
           load_rows(&(loading){simulation, species, from->count, from, NULL});
}

/* The pool grows now, since the outbox must keep its size through a step. */
bool pic_emit(pic_simulation *simulation, int species, const pic_particles *from, int axis,
              int side) {
    pic_population *population = &simulation->populations[species];
    pic_emission *entering = &population->entering;
    const struct cleanup *mark = simulation->ctx->cleanups;
    const loading load = {simulation, species, from->count, from, NULL};
    pic_batch encoded;
    TRY(widen_scales(simulation, species, from) &&
        encode_rows(&load, rows_from(&load, 0, from->count), &encoded, &entering->count) &&
        pic_reserve(simulation, population, population->count + entering->count));
    const size_t records = (size_t)(entering->count * population->store.record_size);
    const size_t attributes =
        (size_t)(entering->count * population->store.attribute_count) * sizeof(uint64_t);
    char *memory = pic_buffer_room(simulation, &entering->memory, records + attributes);
    TRY(memory && pic_copy(simulation, memory, encoded.records, records) &&
        pic_copy(simulation, memory + records, encoded.attributes, attributes));
    entering->batch = (pic_batch){memory, (uint64_t *)(memory + records)};
    entering->axis = pic_first_axis(simulation) + axis;
    entering->side = side;
    context_release_to(simulation->ctx, mark);
    return true;
}

/* ---- Checkpoints ---- */

static bool lies_on_grid(const pic_frame *frame, const pic_row *row) {
    bool inside = row->cell >= 0 && row->cell / frame->cells[2] / frame->cells[1] < frame->cells[0];
    for (int a = 0; a < 3; a++)
        inside &= a == ROW_ANGLE && frame->walls[1][PIC_BELOW] == PIC_AXIS
                      ? fabs(row->fraction[a]) <= 0.5
                      : row->fraction[a] >= 0 && row->fraction[a] <= 1;
    return inside;
}

bool pic_restore(pic_simulation *simulation, int species, const pic_state *from) {
    pic_population *population = &simulation->populations[species];
    for (int64_t i = 0; i < from->count; i++)
        if (!lies_on_grid(&simulation->frame, pic_row_at(from, i)))
            return REFUSE(simulation->ctx, "a saved particle lies outside the grid");
    population->scales = from->scales;
    return pic_store_empty(simulation, population) &&
           load_rows(&(loading){simulation, species, from->count, NULL, from});
}

/* The outbox is idle between steps, so the particles are packed there. */
bool pic_save(pic_simulation *simulation, int species, pic_state *to) {
    const pic_population *population = &simulation->populations[species];
    const pic_store *store = &population->store;
    context *ctx = simulation->ctx;
    *to = pic_empty_state(simulation, species);
    to->count = population->count;
    TRY(to->rows = context_allocate_array(ctx, to->count, to->row_bytes));
    const struct cleanup *mark = ctx->cleanups;
    for (int64_t first = 0; first < to->count; first += store->outbox_capacity) {
        const int64_t count = silt_min(to->count - first, store->outbox_capacity);
        TRY(pic_store_pack(simulation, population, (row_range){first, count}, store->outbox));
        const pic_batch copy = {device_download(ctx, &simulation->device, store->outbox.records,
                                                count, (size_t)store->record_size),
                                device_download(ctx, &simulation->device, store->outbox.attributes,
                                                count * store->attribute_count, sizeof(uint64_t))};
        TRY(copy.records && copy.attributes);
#pragma omp parallel for if (count > 4096)
        for (int64_t i = 0; i < count; i++)
            decode(simulation, store, copy, i, pic_row_at(to, first + i));
        context_release_to(ctx, mark);
    }
    return true;
}

#include "pic/records.h"

#include <stdlib.h>

/* A record's contents, in the grid's frame. */
typedef struct entry {
    int32_t cells[3]; /* any that is negative: the row is left out */
    double reals[PIC_RECORD_REALS];
} entry;

typedef struct loading {
    const pic_simulation *simulation;
    const pic_population *population;
    const pic_species *species;
    const pic_species_state *state;
    const double *weight;
} loading;

static double value_at(const double *column, int64_t row, double absent) {
    return column ? column[row] : absent;
}

static entry entry_of_source(const pic_simulation *simulation, const pic_species *species,
                             int64_t row) {
    const pic_frame *frame = &simulation->frame;
    entry made = {.cells[0] = species->mask && !species->mask[row] ? -1 : 0};
    for (int a = 0; a < 3 && made.cells[0] >= 0; a++) {
        const pic_axis *axis = &simulation->mesh.axes[a];
        const int direction = frame->directions[a];
        double *momentum = &made.reals[PIC_RECORD_MOMENTUM + a];
        *momentum = value_at(species->momentum[direction], row, 0) / simulation->setup.c;
        if (!pic_has_axis(&simulation->mesh, a))
            continue;
        const double x = value_at(species->position[direction], row, 0);
        /* The division may round a particle on the upper edge out of the grid. */
        const double s = fmin(fmax((x - frame->lower[a]) / frame->spacing[a], -DBL_MAX),
                              x <= frame->upper[a] ? axis->cells : DBL_MAX);
        const pic_return back = pic_bring_back(floor(s), s - floor(s), axis->cells, axis->boundary);
        made.cells[a] = back.cell;
        made.reals[a] = back.fraction;
        *momentum = back.mirrored ? -*momentum : *momentum;
    }
    return made;
}

/* A state that is not of this grid loses the particle, which pic_species_restore reports. */
static entry entry_of_state(const pic_simulation *simulation, const pic_species_state *state,
                            int64_t row) {
    const int lacking = 3 - simulation->mesh.dimensions;
    entry made = {.cells[0] = state->alive[row] ? 0 : -1};
    for (int a = 0; a < 3 && made.cells[0] >= 0; a++) {
        made.reals[PIC_RECORD_MOMENTUM + a] = state->momentum[simulation->frame.directions[a]][row];
        if (a < lacking)
            continue;
        const int32_t cell = state->cell[a - lacking][row];
        made.reals[a] = state->fraction[a - lacking][row];
        const bool sound =
            cell < simulation->mesh.axes[a].cells && made.reals[a] >= 0 && made.reals[a] <= 1;
        made.cells[a] = sound ? cell : -1;
    }
    return made;
}

static void write_record(const loading *load, int64_t row, char *record) {
    const pic_mesh *mesh = &load->simulation->mesh;
    const int size = pic_real_size(mesh);
    entry made = load->species ? entry_of_source(load->simulation, load->species, row)
                               : entry_of_state(load->simulation, load->state, row);
    uint32_t cell = 0;
    for (int a = 0; a < 3; a++)
        cell |= (uint32_t)made.cells[a] << mesh->axes[a].first_bit;
    if ((made.cells[0] | made.cells[1] | made.cells[2]) < 0)
        cell = PIC_GONE;
    else
        made.reals[PIC_RECORD_WEIGHT] =
            value_at(load->weight, row, 1) / load->population->largest_weight;
    for (int real = 0; real < PIC_RECORD_REALS; real++)
        silt_store(record + (ptrdiff_t)real * size, size,
                   silt_encode_real(made.reals[real], mesh->wide ? SILT_FLOAT64 : SILT_FLOAT32));
    silt_store(record + (ptrdiff_t)PIC_RECORD_CELL * size, sizeof cell, cell);
}

/* Particles enter as they do from another tile: through the outbox. */
static silt_status post_rows(pic_simulation *simulation, pic_population *population,
                             const loading *load, char *records, pic_ticket *tickets) {
    const pic_store *store = &population->store;
    SILT_TRY(pic_store_empty(simulation, population));
    for (int64_t first = 0; first < population->rows; first += store->outbox_capacity) {
        const uint32_t count = (uint32_t)silt_min(store->outbox_capacity, population->rows - first);
#pragma omp parallel for if (count > 4096)
        for (uint32_t number = 0; number < count; number++) {
            write_record(load, first + number, pic_record(store, records, number));
            tickets[number] = (pic_ticket){.row = (uint32_t)(first + number), .tile = PIC_NO_TILE};
        }
        SILT_TRY(pic_copy(simulation, store->outbox, records,
                          (size_t)count * (size_t)store->record_size));
        SILT_TRY(pic_copy(simulation, store->tickets, tickets, count * sizeof *tickets));
        SILT_TRY(pic_copy(simulation, &store->traffic->posted, &count, sizeof count));
        SILT_TRY(pic_migrate(simulation, population));
    }
    return pic_finish_migration(simulation);
}

silt_status pic_records_load(pic_simulation *simulation, pic_population *population,
                             const pic_species *species, const pic_species_state *state,
                             const double *weight) {
    const loading load = {simulation, population, species, state, weight};
    const size_t capacity = population->store.outbox_capacity;
    const size_t record_bytes = capacity * (size_t)population->store.record_size;
    void *memory;
    SILT_TRY(
        pic_allocate_on_host(simulation, record_bytes + capacity * sizeof(pic_ticket), &memory));
    const silt_status status = post_rows(simulation, population, &load, memory,
                                         (pic_ticket *)((char *)memory + record_bytes));
    free(memory);
    return status;
}

silt_status pic_species_restore(pic_simulation *simulation, int species,
                                const pic_species_state *from, const double *weight,
                                silt_report *report) {
    pic_population *population = &simulation->populations[species];
    int64_t alive = 0;
    simulation->queue.report = report;
    SILT_TRY(pic_records_load(simulation, population, NULL, from, weight));
    for (int64_t row = 0; row < population->rows; row++)
        alive += from->alive[row] != 0;
    if (alive != population->count)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "%lld saved particles lie outside the grid",
                         (long long)(alive - population->count));
    if (!population->sweep.turn)
        return SILT_OK;
    return pic_copy(simulation, population->sweep.turn, from->turn,
                    (size_t)population->rows * sizeof(double));
}

static void read_record(const pic_simulation *simulation, const pic_store *store, int64_t slot,
                        const pic_species_state *to) {
    const pic_mesh *mesh = &simulation->mesh;
    const int size = pic_real_size(mesh), lacking = 3 - mesh->dimensions;
    const char *record = pic_record(store, store->records, slot);
    const uint32_t row = store->rows[slot];
    double reals[PIC_RECORD_REALS];
    for (int real = 0; real < PIC_RECORD_REALS; real++)
        reals[real] = silt_decode_real(silt_load(record + (ptrdiff_t)real * size, size),
                                       mesh->wide ? SILT_FLOAT64 : SILT_FLOAT32);
    to->alive[row] = 1;
    for (int a = 0; a < 3; a++) {
        to->momentum[simulation->frame.directions[a]][row] = reals[PIC_RECORD_MOMENTUM + a];
        if (a < lacking)
            continue;
        to->cell[a - lacking][row] = pic_cell_along(&mesh->axes[a], pic_record_cell(store, record));
        to->fraction[a - lacking][row] = reals[a];
    }
}

static void clear_state(const pic_simulation *simulation, size_t rows,
                        const pic_species_state *to) {
    memset(to->alive, 0, rows);
    for (int a = 0; a < 3; a++)
        memset(to->momentum[a], 0, rows * sizeof(double));
    for (int a = 0; a < simulation->mesh.dimensions; a++) {
        memset(to->cell[a], 0, rows * sizeof(int32_t));
        memset(to->fraction[a], 0, rows * sizeof(double));
    }
}

static silt_status fetch_store(pic_simulation *simulation, const pic_store *from, pic_store *to,
                               silt_arena *arena) {
    const size_t slots = (size_t)from->pool_pages * PIC_PAGE;
    const void *const sources[] = {from->records, from->rows, from->now.counts, from->now.first,
                                   from->now.pages};
    const size_t sizes[] = {slots * (size_t)from->record_size, slots * sizeof(uint32_t),
                            from->tiles * sizeof(uint32_t), (from->tiles + 1ULL) * sizeof(uint32_t),
                            from->pool_pages * sizeof(uint32_t)};
    void *copies[5];
    for (int part = 0; part < 5; part++) {
        copies[part] = silt_arena_take(arena, 1, sizes[part]);
        if (copies[part])
            SILT_TRY(pic_copy(simulation, copies[part], sources[part], sizes[part]));
    }
    *to = *from;
    to->records = copies[0];
    to->rows = copies[1];
    to->now = (pic_paging){copies[2], copies[3], copies[4], NULL};
    return SILT_OK;
}

silt_status pic_species_save(pic_simulation *simulation, int species, const pic_species_state *to,
                             silt_report *report) {
    const pic_population *population = &simulation->populations[species];
    pic_store store = population->store;
    silt_arena arena = {0};
    void *memory = NULL;
    silt_status status = SILT_OK;
    simulation->queue.report = report;
    if (population->rows == 0)
        return SILT_OK;
    if (simulation->backend->id == SILT_BACKEND_GPU) {
        SILT_TRY(fetch_store(simulation, &population->store, &store, &arena));
        SILT_TRY(pic_allocate_on_host(simulation, arena.used, &memory));
        arena = (silt_arena){memory, 0};
        status = fetch_store(simulation, &population->store, &store, &arena);
    }
    clear_state(simulation, (size_t)population->rows, to);
    for (uint32_t tile = 0; tile < store.tiles && status == SILT_OK; tile++)
        for (uint32_t index = 0; index < store.now.counts[tile]; index++)
            read_record(simulation, &store, pic_slot(&store.now, tile, index), to);
    free(memory);
    if (status != SILT_OK || !population->sweep.turn)
        return status;
    return pic_copy(simulation, to->turn, population->sweep.turn,
                    (size_t)population->rows * sizeof(double));
}

/* Stencils that are added a row at a time: those of currents, and of listed faint rows. */
#include "deposit/cpu/loops/batch.h"
#include "deposit/cpu/loops/cell.h"
#include "deposit/numerics/current.h"

#define SILT_TYPED_HEADER "deposit/cpu/scalar/current_typed.h"
#include "runtime/both_precisions.h"

void SILT_SCALAR(silt_wide_terms)(const silt_cpu_reduction *work, const silt_cpu_source *source,
                                  int64_t index, double *wide) {
    silt_raw_row raw = silt_rows_load(source->rows, index);
    uint64_t terms[SILT_GROUP];
    silt_type type = work->rows.term_type;
    silt_rows_terms(source->rows, &raw, terms);
    if (type == SILT_FLOAT32 && isnan(silt_bits_float((uint32_t)terms[0]))) {
        if (source->are_records)
            raw =
                silt_rows_load(&work->rows, silt_marked_row(terms[0], source->chunk_firsts[index]));
        silt_rows_products(&work->rows, &raw, terms);
        type = SILT_FLOAT64;
    }
    for (int c = 0; c < SILT_GROUP; c++)
        wide[c] = silt_decode_real(terms[c], type);
}

static silt_faint_row locate(const silt_cpu_source *source, int64_t index, uint32_t components,
                             const silt_cpu_tile *tile) {
    const silt_geometry *geometry = silt_cpu_geometry(tile->work);
    const silt_raw_row raw = silt_rows_load(source->rows, index);
    silt_coordinate coordinates[3] = {{0, 0}, {0, 0}, {0, 0}};
    silt_locate(geometry, raw.keys, source->rows->key_type, coordinates);
    const int32_t within =
        silt_coordinates_region(geometry, coordinates) - silt_cpu_first_region(tile);
    silt_faint_row faint = {
        .offsets = {coordinates[0].offset, coordinates[1].offset, coordinates[2].offset},
        .slot = tile->piece.slot,
        .node = (uint32_t)(within * tile->work->region_nodes +
                           silt_coordinates_node(geometry->width, coordinates)),
        .components = components};
    SILT_SCALAR(silt_wide_terms)(tile->work, source, index, faint.terms);
    return faint;
}

void SILT_SCALAR(silt_list_row)(const silt_cpu_source *source, int64_t index, uint32_t components,
                                const silt_cpu_tile *tile) {
    silt_faint_list *list = tile->faint;
    if (list->count < list->most)
        list->rows[list->count] = locate(source, index, components, tile);
    list->count++;
}

void SILT_SCALAR(silt_particle_stencil)(const silt_cpu_reduction *work, const silt_faint_row *row,
                                        silt_stencil *made) {
    const silt_geometry *geometry = silt_cpu_geometry(work);
    const silt_pass *pass = &work->pass;
    const int extent = silt_region_extent(geometry->width);
    double weights[3][SILT_MAX_WIDTH];
    int widths[3], count = 0;
    for (int axis = 0; axis < 3; axis++) {
        silt_axis_weights_f64(geometry, axis, row->offsets[axis], weights[axis]);
        widths[axis] = silt_has_axis(geometry, axis) ? geometry->width : 1;
    }
    for (uint32_t left = row->components; left; left &= left - 1) {
        const int c = __builtin_ctz(left);
        for (int i = 0; i < widths[0]; i++)
            for (int j = 0; j < widths[1]; j++)
                for (int k = 0; k < widths[2]; k++) {
                    const int32_t node = (int32_t)row->node + (i * extent + j) * extent + k;
                    made->cells[count] = node * pass->components + c - pass->first;
                    made->contributions[count++] =
                        weights[0][i] * weights[1][j] * (weights[2][k] * row->terms[c]);
                }
    }
    made->count = count;
}

void SILT_SCALAR(silt_bin_stencil)(const silt_cpu_reduction *work, const silt_faint_row *row,
                                   silt_stencil *made) {
    made->count = 0;
    for (uint32_t left = row->components; left; left &= left - 1) {
        const int c = __builtin_ctz(left);
        made->cells[made->count] =
            (int32_t)row->node * work->pass.components + c - work->pass.first;
        made->contributions[made->count++] = row->terms[c];
    }
}

void SILT_SCALAR(silt_current_stencil)(const silt_cpu_reduction *work, const silt_faint_row *row,
                                       silt_stencil *made) {
    const silt_coordinate coordinates[3] = {
        {0, row->offsets[0]}, {0, row->offsets[1]}, {0, row->offsets[2]}};
    uint64_t terms[SILT_GROUP];
    memcpy(terms, row->terms, sizeof terms);
    spread_current_f64(work, coordinates, terms, SILT_FLOAT64, (int32_t)row->node, row->components,
                       row->terms, made);
}

void SILT_SCALAR(silt_add_paths)(const silt_cpu_source *source, const silt_batch *batch,
                                 const silt_cpu_tile *tile) {
    const silt_kind kind = tile->work->job->kind;
    for (int i = 0; i < batch->count; i++) {
        if (batch->verdicts[i] != SILT_USED)
            continue;
        const uint32_t faint = silt_kind_is_narrow(kind) ? add_current_f32(tile, batch, i)
                                                         : add_current_f64(tile, batch, i);
        if (faint != 0 && tile->kind == kind) {
            SILT_SCALAR(silt_list_row)(source, batch->first + i, faint, tile);
        } else if (faint != 0) {
            const silt_faint_row located = locate(source, batch->first + i, faint, tile);
            silt_stencil made;
            SILT_SCALAR(silt_current_stencil)(tile->work, &located, &made);
            for (int k = 0; k < made.count; k++)
                silt_relative_add(tile->kind, tile, made.cells[k], made.contributions[k]);
        }
    }
}

typedef enum step { FIND_PEAKS, ADD, DELIVER } step;

/* Unlike a tile that is filled, this leaves `peaks` as magnitudes. */
SILT_INLINE void take_step(step now, const silt_job *job, const silt_cpu_tile *tile, char *partials,
                           int64_t cell, double contribution) {
    const silt_kind kind = tile->thirds ? SILT_RELATIVE_3 : SILT_RELATIVE_2;
    int64_t *words = tile->totals + 2 * cell, none = 0;
    int64_t *third = tile->thirds ? tile->thirds + cell : &none;
    const uint32_t exponent = silt_peak_exponent(tile->peaks[cell]);
    if (now == FIND_PEAKS) {
        silt_relative_add(SILT_PEAK, tile, cell, contribution);
        words[0] = words[1] = 0;
    } else if (now == ADD) {
        int32_t parts[SILT_MAX_WORDS];
        silt_split_quanta(silt_in_quanta_f64(contribution, exponent), SILT_MAX_WORDS, parts);
        words[0] += parts[0];
        words[1] += parts[1];
        *third += parts[2];
    } else if (tile->peaks[cell] != 0) {
        const int size = silt_partial_size(job->kind);
        const silt_total total = {{words[0], words[1], *third}};
        bool overflow = false;
        const uint64_t sum = silt_total_finish(kind, total, exponent, job->scale, &overflow);
        char *partial = partials + cell * size;
        silt_store(partial, size,
                   silt_add_faint_sum(silt_load(partial, size), size, silt_bits_double(sum)));
        tile->peaks[cell] = 0;
        *third = 0;
    }
}

static void take_steps(step now, const silt_cpu_tile *tile, int64_t count) {
    const silt_job *job = tile->work->job;
    char *partials = tile->work->pass.partials +
                     tile->home * silt_cpu_tile_cells(tile) * silt_partial_size(job->kind);
    SILT_UNROLL
    for (int known = FIND_PEAKS; known <= DELIVER; known++)
        for (int64_t k = 0; k < count && (step)known == now; k++)
            take_step((step)known, job, tile, partials, tile->listed_cells[k], tile->listed[k]);
}

/* The contributions are worked out once if the tile has room for them all, and else in each step.
 */
void SILT_SCALAR(silt_cpu_add_listed)(const silt_faint_list *lists, int32_t list_count,
                                      int32_t slot, silt_range nodes, const silt_cpu_tile *tile) {
    const int components = tile->work->pass.components;
    const silt_range cells = {nodes.begin * components, nodes.end * components};
    const int64_t reach = tile->work->reach;
    int64_t held = 0;
    bool holds_all = false;
    for (step now = FIND_PEAKS; now <= DELIVER; now++) {
        const int32_t unheld_lists = holds_all ? 0 : list_count;
        held = holds_all ? held : 0;
        holds_all = true;
        for (const silt_faint_list *list = lists; list < lists + unheld_lists; list++)
            for (const silt_faint_row *row = list->rows; row < list->rows + list->count; row++) {
                if (row->slot != slot || row->node >= nodes.end || row->node + reach < nodes.begin)
                    continue;
                silt_stencil made;
                tile->work->op->faint_stencil(tile->work, row, &made);
                if (held + made.count > silt_cpu_tile_cells(tile)) {
                    take_steps(now, tile, held);
                    held = 0;
                    holds_all = false;
                }
                for (int k = 0; k < made.count; k++) {
                    tile->listed_cells[held] = made.cells[k];
                    tile->listed[held] = made.contributions[k];
                    held += made.cells[k] >= cells.begin && made.cells[k] < cells.end;
                }
            }
        take_steps(now, tile, held);
    }
}

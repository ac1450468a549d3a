/* Deposits a piece's particles into a thread's tile. */
#include "cpu/batch.h"
#include "cpu/cell.h"
#include "cpu/cpu.h"
#include "numerics/current.h"
#include "numerics/forms.h"
#include "numerics/shapes.h"

#define SILT_TYPED_HEADER "cpu/spread_typed.h"
#include "numerics/both_precisions.h"

#define SILT_TYPED_HEADER "cpu/current_typed.h"
#include "numerics/both_precisions.h"

/* A width or a component count of 0 is read from the job. */
SILT_INLINE void fill_as(silt_form form, bool moves, silt_kind kind, int width, int components,
                         const silt_job *any, const silt_cpu_tile *tile) {
    silt_job job = *any;
    silt_assume_form(&job, form);
    job.motion.moves = moves;
    silt_assume_kind(&job, kind);
    silt_assume_width(&job, form, width);
    if (components == 0)
        components = tile->pass->components;
    const int32_t first_region = tile->piece.tile << tile->schedule->tiling.shift;
    const int64_t begin = tile->piece.begin, end = tile->piece.end;
    silt_cpu_batch batch = {.usual = {0}};
    for (int64_t index = begin; index < end; index++) {
        const silt_row row = silt_cpu_batch_read(&job, any, index, begin, end, &batch);
        if (row.verdict != SILT_USED)
            continue;
        const int32_t region = silt_row_region(&job.geometry, &row);
        const int32_t node = (region - first_region) * silt_region_nodes(&job.geometry) +
                             silt_row_node(&job.geometry, &row);
        if (!moves && (kind == SILT_COUNTER || kind == SILT_EXTREME))
            for (int c = 0; c < components; c++)
                silt_cpu_add_term(&job, tile->words + (ptrdiff_t)node * components + c,
                                  row.terms[tile->pass->first + c], 0);
        else if (moves && silt_kind_is_narrow(kind))
            spread_current_f32(&job, tile, &row, region, node);
        else if (moves)
            spread_current_f64(&job, tile, &row, region, node);
        else if (silt_kind_is_narrow(kind))
            spread_f32(&job, tile, components, &row, region, node);
        else
            spread_f64(&job, tile, components, &row, region, node);
    }
}

SILT_INLINE void fill_plain(int width, const silt_job *job, const silt_cpu_tile *tile) {
    if (tile->pass->components == 1)
        fill_as(SILT_PLAIN_GRID, false, SILT_FIXED_1, width, 1, job, tile);
    else if (tile->pass->components == 2)
        fill_as(SILT_PLAIN_GRID, false, SILT_FIXED_1, width, 2, job, tile);
    else
        fill_as(SILT_PLAIN_GRID, false, SILT_FIXED_1, width, 3, job, tile);
}

SILT_INLINE void fill_body(bool specialise, const silt_job *job, const silt_cpu_tile *tile) {
    const bool common = specialise && silt_is_common_deposit(job, tile->pass->components);
    if (job->motion.moves)
        fill_as(SILT_ANY_GRID, true, job->kind, 0, 0, job, tile);
    else if (common && job->geometry.width == 2)
        fill_plain(2, job, tile);
    else if (common && job->geometry.width == 3)
        fill_plain(3, job, tile);
    else if (common)
        fill_plain(4, job, tile);
    else if (specialise && job->kind == SILT_FIXED_1)
        fill_as(SILT_ANY_GRID, false, SILT_FIXED_1, 0, 0, job, tile);
    else if (specialise && job->kind == SILT_FIXED_2)
        fill_as(SILT_ANY_GRID, false, SILT_FIXED_2, 0, 0, job, tile);
    else
        fill_as(SILT_ANY_GRID, false, job->kind, 0, 0, job, tile);
}

SILT_CPU_VERSIONS(fill, (const silt_job *job, const silt_cpu_tile *tile), (job, tile))

void silt_cpu_fill_grid_tile(const silt_job *job, const silt_cpu_tile *tile) { fill(job, tile); }

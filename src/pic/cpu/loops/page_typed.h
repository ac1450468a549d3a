/* See page.c. */

/* A page's stencils and paths along one axis. */
typedef struct AXIS {
    SILT_REAL on_nodes[SILT_MAX_PATH_WIDTH][PAGE_ROW], between[SILT_MAX_PATH_WIDTH][PAGE_ROW];
    /* Of the path; for charge, `mean` and `flux` both have the weights. */
    SILT_REAL mean[SILT_MAX_PATH_NODES][PAGE_ROW], change[SILT_MAX_PATH_NODES][PAGE_ROW];
    SILT_REAL flux[SILT_MAX_PATH_WIDTH][PAGE_ROW];
    int32_t cell[PIC_PAGE], first[PIC_PAGE]; /* from the patch's origin */
    int32_t shifts[PIC_PAGE]; /* 1 if the path has a node more than a stencil, else 0 */
} AXIS;

typedef struct PAGE {
    SILT_REAL records[PIC_RECORD_REALS][PAGE_ROW] SILT_ALIGNED;
    SILT_REAL fields[PLANES][PAGE_ROW];
    SILT_REAL step[3][PAGE_ROW], velocity[3][PAGE_ROW], charge[PIC_PAGE];
    AXIS axes[3];
    /* On a cylindrical grid; see pic_polar_of and pic_weigh_by_radius. */
    SILT_REAL angles[PIC_PAGE], cosines[PIC_PAGE], sines[PIC_PAGE], radii[PIC_PAGE];
    SILT_REAL by_radius[SILT_MAX_PATH_WIDTH][PAGE_ROW];
    int32_t leaves[PIC_PAGE]; /* its tile, or the grid */
    int count;
} PAGE;

#include "pic/cpu/loops/lines_typed.h"
#include "pic/cpu/loops/modes_typed.h"
#include "pic/cpu/loops/push_typed.h"

/* pic_move, for a particle that stays within a cell of where it was and meets no edge. */
SILT_INLINE void SILT_TYPED(move_as)(int width, bool staggered, const pic_sweeping *work, int a,
                                     PAGE *page) {
    const pic_mesh spline = {.dimensions = 3, .width = width, .staggered = staggered};
    const pic_axis *axis = &work->mesh->axes[a];
    const SILT_REAL steps_a_cell = (SILT_REAL)axis->light_steps_a_cell;
    const int32_t least = -silt_min32(work->patch.origin[a], 0);
    const uint32_t cells =
        (uint32_t)(silt_min32(1 << axis->tile_shift, axis->cells - work->patch.origin[a]) - least);
    const int count = page->count;
    AXIS *own = &page->axes[a];
    SILT_INDEPENDENT
    for (int p = 0; p < count; p++) {
        const SILT_REAL reach = page->records[a][p] + page->step[a][p], whole = SILT_FLOOR(reach);
        const int32_t cell = own->cell[p] + (int32_t)whole;
        const PIC_STENCIL to = SILT_TYPED(pic_stencil_at)(&spline, 2, cell, reach - whole);
        page->records[a][p] = reach - whole;
        page->leaves[p] |= (uint32_t)(cell - least) < cells ? 0 : -1;
        own->cell[p] = cell;
        if (!staggered) {
            own->first[p] = to.first;
            SILT_UNROLL
            for (int k = 0; k < width; k++)
                own->mean[k][p] = own->flux[k][p] = to.on_nodes[k];
            continue;
        }
        SILT_REAL from[SILT_MAX_WIDTH];
        SILT_UNROLL
        for (int k = 0; k < width; k++)
            from[k] = own->on_nodes[k][p];
        const int shift = to.first - own->first[p];
        const SILT_PATH path = SILT_TYPED(silt_path_along)(width, from, to.on_nodes, shift,
                                                           page->charge[p] * steps_a_cell);
        own->first[p] = silt_min32(own->first[p], to.first);
        own->shifts[p] = shift != 0;
        SILT_UNROLL
        for (int k = 0; k <= width; k++) {
            own->mean[k][p] = path.mean[k];
            own->change[k][p] = path.change[k];
            if (k < width)
                own->flux[k][p] = path.flux[k];
        }
    }
}

SILT_INLINE void SILT_TYPED(move_by_width)(bool staggered, const pic_sweeping *work, int a,
                                           PAGE *page) {
    if (work->mesh->width == 2)
        SILT_TYPED(move_as)(2, staggered, work, a, page);
    else if (work->mesh->width == 3)
        SILT_TYPED(move_as)(3, staggered, work, a, page);
    else
        SILT_TYPED(move_as)(4, staggered, work, a, page);
}

SILT_INLINE void SILT_TYPED(move)(const pic_sweeping *work, int a, PAGE *page) {
    AXIS *own = &page->axes[a];
    if (work->mesh->cylindrical && a == 0)
        memcpy(page->records[0], page->angles, (size_t)page->count * sizeof *page->angles);
    else if (!pic_has_axis(work->mesh, a))
        for (int p = 0; p < page->count; p++) {
            const SILT_PATH path =
                SILT_TYPED(silt_path_out_of_plane)(page->charge[p] * page->velocity[a][p]);
            page->records[a][p] -= SILT_FLOOR(page->records[a][p]);
            own->mean[0][p] = path.mean[0];
            own->change[0][p] = path.change[0];
            own->flux[0][p] = path.flux[0];
            own->shifts[p] = 0;
        }
    else if (work->mesh->staggered)
        SILT_TYPED(move_by_width)(true, work, a, page);
    else
        SILT_TYPED(move_by_width)(false, work, a, page);
}

static void SILT_TYPED(read_records)(const pic_sweeping *work, const PIC_RECORD *records,
                                     PAGE *page) {
    const SILT_REAL share = (SILT_REAL)work->sweep->charge_share;
    const pic_mesh mesh = *work->mesh;
    const pic_patch patch = work->patch;
    const int count = page->count;
    SILT_TYPED(by_plane)(count, (const SILT_REAL *)records, page->records);
    for (int p = 0; p < count; p++) {
        const uint32_t cell = SILT_TYPED(cell_in)(page->records[PIC_RECORD_CELL][p]);
        page->charge[p] = share * page->records[PIC_RECORD_WEIGHT][p] * (SILT_REAL)PIC_FULL_SCALE;
        page->leaves[p] = 0;
        SILT_UNROLL
        for (int a = 0; a < 3; a++)
            page->axes[a].cell[p] = pic_cell_along(&mesh.axes[a], cell) - patch.origin[a];
    }
}

/* Those that leave are moved again, by the rules of the grid's edges, from their old records. */
SILT_INLINE void SILT_TYPED(write_records)(pic_sweeping *work, PIC_RECORD *records,
                                           uint32_t first_index, PAGE *page) {
    const pic_mesh mesh = *work->mesh;
    const pic_patch patch = work->patch;
    const int count = page->count;
    uint8_t places[PIC_PAGE];
    PIC_RECORD leavers[PIC_PAGE];
    int leaving = 0;
    for (int p = 0; p < count; p++) {
        uint32_t cell = 0;
        SILT_UNROLL
        for (int a = 0; a < 3; a++)
            cell |= pic_packed_along(&mesh.axes[a], page->axes[a].cell[p] + patch.origin[a]);
        page->records[PIC_RECORD_CELL][p] = SILT_TYPED(cell_out)(cell);
    }
#pragma GCC unroll 4
    for (int p = 0; p < count; p++) {
        places[leaving] = (uint8_t)p;
        leaving -= page->leaves[p];
    }
    for (int k = 0; k < leaving; k++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): `leaves` are 0 or -1 */
        const int p = places[k];
        const SILT_REAL step[3] = {page->step[0][p], page->step[1][p], page->step[2][p]};
        PIC_STENCIL unused[3];
        leavers[k] = records[p];
        if (mesh.cylindrical)
            leavers[k].fraction[0] = page->angles[p];
        for (int a = 0; a < 3; a++)
            leavers[k].momentum[a] = page->records[PIC_RECORD_MOMENTUM + a][p];
        SILT_TYPED(pic_move)(&mesh, &patch, step, &leavers[k], unused);
        if (!pic_is_in_tile(&mesh, work->store, leavers[k].cell, work->stretch.tile))
            work->leavers[work->leaver_count++] = first_index + (uint32_t)p;
    }
    (SILT_TYPED(silt_transpose_as))(PIC_RECORD_REALS, PAGE_ROW, count,
                                    (const SILT_REAL *)page->records, (SILT_REAL *)records);
    for (int k = 0; k < leaving; k++)
        records[places[k]] = leavers[k];
}

/* pic_report's `centred`, and the weights for the charge where it is. */
static void SILT_TYPED(observe)(const pic_sweeping *work, uint32_t first_index, PAGE *page) {
    const int64_t first = (int64_t)work->store->now.before[work->stretch.tile] + first_index;
    SILT_REAL *centred = work->sweep->centred;
    for (int a = 0; a < 3; a++) {
        AXIS *own = &page->axes[a];
        const size_t bytes =
            (size_t)(pic_has_axis(work->mesh, a) ? work->mesh->width : 1) * sizeof *own->mean;
        memcpy(own->mean, own->on_nodes, bytes);
        memcpy(own->flux, own->on_nodes, bytes);
        for (int p = 0; centred && p < page->count; p++)
            centred[3 * (first + p) + a] = page->records[PIC_RECORD_MOMENTUM + a][p];
    }
}

static bool SILT_TYPED(sweep_page)(pic_sweeping *work, silt_range indices) {
    const pic_sweep *sweep = work->sweep;
    const pic_paging *paging = &work->store->now;
    const uint32_t tile = work->stretch.tile, first = (uint32_t)indices.begin;
    const uint32_t next = indices.end < work->stretch.end ? (uint32_t)indices.end : first;
    PIC_RECORD *pool = (PIC_RECORD *)work->store->pool.records,
               *records = pool + pic_slot(paging, tile, first);
    const bool cylindrical = work->mesh->cylindrical;
    PAGE page;
    ARCS arcs;
    page.count = (int)(indices.end - indices.begin);
    SILT_TYPED(read_records)(work, records, &page);
    for (int a = 0; a < 3; a++)
        SILT_TYPED(weigh)(work->mesh, a, &page);
    if (cylindrical)
        SILT_TYPED(find_polar)(work, &page);
    if (sweep->kick != 0) {
        SILT_TYPED(gather)(work, pool + pic_slot(paging, tile, next), &page);
        if (sweep->varying_count > 0)
            SILT_TYPED(add_external_fields)(work, records - pool, &page);
        if (!SILT_TYPED(push)(work, &page))
            return false;
    }
    if (cylindrical && sweep->action == PIC_ADVANCE &&
        !SILT_TYPED(step_round_axis)(work, &page, &arcs))
        return false;
    if (sweep->action == PIC_OBSERVE)
        SILT_TYPED(observe)(work, first, &page);
    for (int a = 0; a < 3 && sweep->action == PIC_ADVANCE; a++)
        SILT_TYPED(move)(work, a, &page);
    if (sweep->deposits && cylindrical)
        SILT_TYPED(deposit_terms)(work, &arcs, &page);
    for (int component = 0;
         sweep->deposits && !cylindrical && component < (work->patch.currents ? 3 : 1); component++)
        SILT_TYPED(deposit)(work, component, &page);
    if (sweep->action == PIC_ADVANCE)
        SILT_TYPED(write_records)(work, records, first, &page);
    return true;
}

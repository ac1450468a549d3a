/* A thread's share of a sweep, tile by tile. */
#include "deposit/cpu/loops/cell.h"
#include "deposit/cpu/loops/vectors.h"
#include "pic/cpu/loops.h"

/* Rounding moves a flux by about 2^-22 of this; see TOGETHER in page.c. */
#define MOST_LIGHT_STEPS_A_CELL 0x1p16

/* With fewer particles, preparing a tile for whole pages costs more than it saves. */
enum { LEAST_PAGED = 64 };

/* Pages take the usual step: with a solver, and with one charge for all and no phase. */
static bool goes_by_pages(const pic_mesh *mesh, const pic_sweep *sweep) {
    bool usual = sweep->action == PIC_ADVANCE && sweep->deposits &&
                 pic_sweep_gathers(mesh, sweep) && !sweep->phase && !sweep->charges;
    for (int a = 0; a < 3; a++)
        usual &= !mesh->staggered || mesh->axes[a].light_steps_a_cell <= MOST_LIGHT_STEPS_A_CELL;
    return usual && SILT_SPECIALISES;
}

static void clear_front(const pic_sweeping *work) {
    const int cells = pic_sheet_cells(work->mesh);
    void *front = work->front;
    if (work->mesh->wide)
        for (int cell = 0; cell < cells; cell++)
            ((silt_front_f64 *)front)[cell] = SILT_FRONT_ZEROS;
    else
        for (int cell = 0; cell < cells; cell++)
            ((silt_front_f32 *)front)[cell] = SILT_FRONT_ZERO;
}

SILT_INLINE void order_by_node_as(int size, const pic_sweeping *work) {
    const int64_t nodes = pic_field_nodes(work->mesh);
    const char *planes = work->patch.fields;
    char *by_node = work->by_node;
    SILT_INDEPENDENT
    for (int64_t node = 0; node < nodes; node++) {
        SILT_UNROLL
        for (int64_t plane = 0; plane < 8; plane++)
            silt_store(by_node + (8 * node + plane) * size, size,
                       plane < 6 ? silt_load(planes + (plane * nodes + node) * size, size) : 0);
    }
}

/* Adds a component's sheets to the patch's sums, and leaves them clear. */
SILT_INLINE void collect_sheets_as(int words, const pic_sweeping *work, int component) {
    const pic_mesh *mesh = work->mesh;
    const pic_sheets sheets = pic_sheets_of(mesh, component);
    const int64_t nodes = pic_sum_nodes(mesh);
    const int64_t strides[3] = {(int64_t)mesh->axes[1].sum_extent * mesh->axes[2].sum_extent,
                                mesh->axes[2].sum_extent, 1};
    const int64_t along = strides[sheets.axes[0]], middle = strides[sheets.axes[1]],
                  last = strides[sheets.axes[2]];
    const int planes = mesh->axes[sheets.axes[0]].sum_extent,
              rows = mesh->axes[sheets.axes[1]].sum_extent,
              stencils = mesh->axes[sheets.axes[2]].sum_extent - sheets.nodes[2] + 1;
    const int64_t *totals = work->has_totals ? work->totals : NULL;
    int64_t *sums = (int64_t *)work->patch.sums + component * nodes * words;
    void *front = work->front;
    for (int64_t i = 0; i < planes; i++)
        for (int64_t stencil = 0; stencil < stencils; stencil++)
            for (int64_t k = 0; k < sheets.nodes[2]; k++) {
                int64_t cell =
                    sheets.first + i * sheets.strides[0] + stencil * sheets.strides[2] + k;
                int64_t *sum = sums + i * along + (stencil + k) * last;
                for (int j = 0; j < rows; j++, cell += sheets.strides[1], sum += middle) {
                    const silt_total total = silt_front_take(words, front, cell);
                    SILT_UNROLL
                    for (int w = 0; w < words; w++)
                        sum[w * nodes] += total.words[w] + (totals ? totals[cell * words + w] : 0);
                }
            }
}

static void advance_by_pages(pic_sweeping *work) {
    const pic_stretch *stretch = &work->stretch;
    const bool wide = work->mesh->wide;
    if (wide)
        order_by_node_as(8, work);
    else
        order_by_node_as(4, work);
    work->has_totals = false;
    for (int64_t index = stretch->begin; index < stretch->end; index += PIC_PAGE) {
        const silt_range page = {index, silt_min(index + PIC_PAGE, stretch->end)};
        if (work->leaver_count + PIC_PAGE > PIC_MOST_LEAVERS)
            SILT_SCALAR(pic_cpu_post_leavers)(work);
        if (!SILT_VERSIONED(pic_cpu_advance_page)(work, page))
            SILT_SCALAR(pic_cpu_visit)(work, page);
    }
    SILT_SCALAR(pic_cpu_post_leavers)(work);
    for (int component = 0; component < pic_sheet_components(work->mesh); component++)
        if (wide)
            collect_sheets_as(2, work, component);
        else
            collect_sheets_as(1, work, component);
}

static void sweep_share(pic_sweeping *work) {
    const pic_mesh *mesh = work->mesh;
    const pic_stretch *stretch = &work->stretch;
    const bool by_pages = goes_by_pages(mesh, work->sweep);
    const size_t words =
        (size_t)pic_sum_planes(mesh, work->patch.currents) * (size_t)pic_sum_nodes(mesh);
    if (by_pages)
        clear_front(work);
    while (pic_stretch_next(work->store, &work->stretch)) {
        pic_patch_move(mesh, stretch->tile, &work->patch);
        if (pic_sweep_gathers(mesh, work->sweep))
            SILT_SCALAR(pic_cpu_load_patch)(work);
        if (work->sweep->deposits)
            memset(work->patch.sums, 0, words * sizeof(int64_t));
        if (by_pages && stretch->end >= stretch->begin + LEAST_PAGED)
            advance_by_pages(work);
        else
            SILT_SCALAR(pic_cpu_visit)(work, (silt_range){stretch->begin, stretch->end});
        if (work->sweep->deposits)
            SILT_SCALAR(pic_cpu_flush_patch)(work);
    }
}

const pic_cpu_loops SILT_VERSIONED(pic_cpu_loops) = {sweep_share};

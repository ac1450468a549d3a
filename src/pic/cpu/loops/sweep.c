/* A thread's share of a sweep, tile by tile. */
#include "deposit/cpu/loops/cell.h"
#include "deposit/cpu/loops/vectors.h"
#include "pic/cpu/loops.h"

/* Rounding moves a flux by about 2^-22 of this, which must leave it near its full scale. */
#define MOST_LIGHT_STEPS_A_CELL 0x1p16

/* With fewer particles, preparing a tile for whole pages costs more than it saves. */
enum { LEAST_PAGED = 64 };

/* Pages take the usual step and the history's look: with a solver, one charge for all and no phase.
 */
static bool goes_by_pages(const pic_mesh *mesh, const pic_sweep *sweep) {
    bool usual =
        mesh->width > 0 && !sweep->charges &&
        (sweep->action == PIC_ADVANCE ? sweep->deposits && sweep->kick != 0 && !sweep->phase
                                      : sweep->action == PIC_OBSERVE && !sweep->attributes);
    for (int a = 0; a < 3; a++)
        usual &= !sweep->position[a] && !sweep->momentum[a];
    for (int a = 0; a < 3; a++)
        usual &= !mesh->staggered || mesh->axes[a].light_steps_a_cell <= MOST_LIGHT_STEPS_A_CELL;
    return usual && SILT_SPECIALISES;
}

static void clear_front(const pic_sweeping *work) {
    const int cells = pic_front_cells(work->mesh, work->patch.currents);
    int64_t *front = work->front;
    for (int cell = 0; cell < cells; cell++)
        front[cell] = PIC_EMPTY_CELL;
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

/* Adds a component's lines to the patch's sums, and leaves them clear. Few of those at the margins
 * have been added to. */
SILT_INLINE void collect_lines_as(int words, const pic_sweeping *work, int component) {
    const pic_mesh *mesh = work->mesh;
    const pic_lines lines = pic_lines_of(mesh, work->patch.currents, component);
    const int64_t nodes = pic_sum_nodes(mesh);
    const int64_t strides[3] = {(int64_t)mesh->axes[1].sum_extent * mesh->axes[2].sum_extent,
                                mesh->axes[2].sum_extent, 1};
    const int64_t along = strides[lines.axes[0]], middle = strides[lines.axes[1]],
                  last = strides[lines.axes[2]];
    const int planes = mesh->axes[lines.axes[0]].sum_extent,
              rows = mesh->axes[lines.axes[1]].sum_extent,
              starts = mesh->axes[lines.axes[2]].sum_extent;
    int64_t *sums = (int64_t *)work->patch.sums + component * nodes * words;
    for (int64_t i = 0; i < planes; i++)
        for (int64_t start = 0; start < starts; start += mesh->cylindrical ? PIC_LINE : 1)
            for (int64_t j = 0; j < rows; j++) {
                int64_t *cells = work->front + lines.first + i * lines.strides[0] +
                                 start * lines.strides[2] + j * PIC_LINE;
                int64_t *sum = sums + i * along + j * middle + start * last, changed = 0;
                SILT_UNROLL
                for (int k = 0; k < PIC_LINE; k++)
                    changed |= cells[k] ^ PIC_EMPTY_CELL;
                for (int k = 0; changed && k < PIC_LINE && start + k < starts; k++, sum += last) {
                    const int64_t total = (int64_t)((uint64_t)cells[k] - PIC_EMPTY_CELL);
                    cells[k] = PIC_EMPTY_CELL;
                    sum[0] += words == 1 ? total : total >> SILT_WORD_BITS;
                    if (words == 2)
                        sum[nodes] += total & ((1 << SILT_WORD_BITS) - 1);
                }
            }
}

static void collect_front(pic_sweeping *work) {
    const int components = !work->sweep->deposits ? 0 : work->patch.currents ? 3 : 1;
    for (int component = 0; component < components; component++)
        if (work->mesh->wide)
            collect_lines_as(2, work, component);
        else
            collect_lines_as(1, work, component);
    work->is_front_full = false;
}

static void sweep_by_pages(pic_sweeping *work) {
    const pic_stretch *stretch = &work->stretch;
    const bool wide = work->mesh->wide;
    if (work->sweep->kick != 0 && wide)
        order_by_node_as(8, work);
    else if (work->sweep->kick != 0)
        order_by_node_as(4, work);
    for (int64_t index = stretch->begin; index < stretch->end; index += PIC_PAGE) {
        const silt_range page = {index, silt_min(index + PIC_PAGE, stretch->end)};
        if (work->leaver_count + PIC_PAGE > PIC_MOST_LEAVERS)
            SILT_SCALAR(pic_cpu_post_leavers)(work);
        if (!SILT_VERSIONED(pic_cpu_sweep_page)(work, page))
            SILT_SCALAR(pic_cpu_visit)(work, page);
        if (work->is_front_full || page.end == stretch->end)
            collect_front(work);
    }
    SILT_SCALAR(pic_cpu_post_leavers)(work);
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
            sweep_by_pages(work);
        else
            SILT_SCALAR(pic_cpu_visit)(work, (silt_range){stretch->begin, stretch->end});
        if (work->sweep->deposits)
            SILT_SCALAR(pic_cpu_flush_patch)(work);
    }
}

const pic_cpu_loops SILT_VERSIONED(pic_cpu_loops) = {sweep_share};

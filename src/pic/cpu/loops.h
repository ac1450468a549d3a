/* A simulation's hot loops on the CPU, which are compiled for each silt_cpu_version. */
#ifndef SILT_PIC_CPU_LOOPS_H
#define SILT_PIC_CPU_LOOPS_H

#include <omp.h>

#include "deposit/cpu/cpu.h"
#include "pic/kernels.h"

enum { PIC_LINE = 4 };

/* A particle's terms for one component are lines of up to PIC_LINE nodes, each of which is added as
 * one vector. So that lines never overlap in part, a thread keeps them apart by their first node,
 * in a front that it adds up at the end of a tile. */
typedef struct pic_lines {
    int axes[3];    /* of the component, across, and of the lines */
    int strides[3]; /* in the front's cells */
    int first;
} pic_lines;

/* A front's cell holds this plus its sum, in units of the sum's last word. So it stays positive
 * until it is half full, and then still has room for a page of terms, which are at most 2^53. */
#define PIC_EMPTY_CELL (INT64_C(1) << 62)

/* Charge has a single component. On a cylindrical grid, all lines run along the terms. */
SILT_INLINE pic_lines pic_lines_of(const pic_mesh *mesh, bool currents, int component) {
    const int along = currents ? component : 2, next = (along + 1) % 3, last = (along + 2) % 3;
    const bool swaps = !pic_has_axis(mesh, last);
    pic_lines lines = {{along, swaps ? last : next, swaps ? next : last}, {0, PIC_LINE, 0}, 0};
    for (int k = 0; k < 3 && mesh->cylindrical; k++)
        lines.axes[k] = (k + 1) % 3;
    lines.strides[2] = PIC_LINE * mesh->axes[lines.axes[1]].sum_extent;
    lines.strides[0] = lines.strides[2] * mesh->axes[lines.axes[2]].sum_extent;
    if (mesh->cylindrical) { /* and the nodes of a line's terms lie together */
        lines.strides[0] = lines.strides[2];
        lines.strides[2] *= mesh->axes[1].sum_extent;
    }
    lines.first = component * PIC_LINE * pic_sum_nodes(mesh);
    return lines;
}

SILT_INLINE int pic_front_cells(const pic_mesh *mesh, bool currents) {
    return (currents ? 3 : 1) * PIC_LINE * pic_sum_nodes(mesh);
}

enum { PIC_MOST_LEAVERS = 4 * PIC_PAGE };

/* For the rows of the totals, by a hash of their place. */
enum { PIC_LOCKS = 128 };

typedef struct __attribute__((aligned(SILT_CACHE_LINE))) pic_lock {
    omp_lock_t lock;
} pic_lock;

/* One thread's part in a sweep. */
typedef struct pic_sweeping {
    const pic_mesh *mesh;
    const pic_store *store;
    const pic_sweep *sweep;
    pic_lock *locks;
    pic_patch patch;
    pic_stretch stretch;
    void *by_node;  /* the patch's fields, 8 reals a node */
    int64_t *front; /* see pic_lines */
    bool is_front_full;
    /* Particles that wait to be posted together, so that threads seldom meet at the outbox. */
    uint32_t leavers[PIC_MOST_LEAVERS];
    uint32_t leaver_count;
} pic_sweeping;

typedef void pic_cpu_share_loop(pic_sweeping *work);

typedef struct pic_cpu_loops {
    pic_cpu_share_loop *sweep;
} pic_cpu_loops;

extern const pic_cpu_loops pic_cpu_loops_base, pic_cpu_loops_avx2, pic_cpu_loops_avx512;

#ifdef SILT_CPU_VERSION
pic_cpu_share_loop SILT_SCALAR(pic_cpu_load_patch), SILT_SCALAR(pic_cpu_flush_patch),
    SILT_SCALAR(pic_cpu_post_leavers);

/* Both take indices within the stretch's tile. The second takes those of one page, and does nothing
 * if it returns false. */
void SILT_SCALAR(pic_cpu_visit)(const pic_sweeping *work, silt_range indices);
bool SILT_VERSIONED(pic_cpu_sweep_page)(pic_sweeping *work, silt_range indices);
#endif

#endif

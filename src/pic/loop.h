/* Loops whose iterations are independent, written once for the CPU and the GPU.
 *
 *   PIC_LOOP(scale, scaling) { ... mesh, with, index ... }
 *
 * defines `bool scale(simulation, range, scaling with)`, which queues the body for each index of
 * the range. A file that has loops is compiled twice: as C, and as HIP with hip/pic/loops.h. It
 * keeps what only the host does within `#if PIC_HOST`.
 *
 * A PIC_HOT_LOOP is the same, but compiled once for each precision. That is for those that go over
 * all nodes or particles in each step. */
#ifndef SILT_PIC_LOOP_H
#define SILT_PIC_LOOP_H

#include "runtime/queue.h"
#include "pic/mesh.h"

SILT_INLINE uint32_t pic_range_length(pic_range range) {
    return range.limit && *range.limit < range.count ? *range.limit : range.count;
}

typedef silt_status pic_gpu_loop(const silt_queue *queue, const pic_mesh *mesh, pic_range range,
                                 const void *with);

/* NOLINTBEGIN(bugprone-macro-parentheses): a type takes none */
#define PIC_LOOP_BODY(name, Arguments)                                                             \
    SILT_INLINE void name##_at(__attribute__((unused)) const pic_mesh *mesh,                       \
                               __attribute__((unused)) const Arguments *with,                      \
                               __attribute__((unused)) uint32_t index)

#ifdef __cplusplus
#define PIC_HOST 0
#else
#define PIC_HOST 1

#include "pic/simulation.h"

typedef void pic_cpu_loop(const pic_mesh *mesh, silt_range range, const void *with);

bool pic_run_loop(pic_simulation *simulation, pic_range range, const void *with,
                  pic_cpu_loop *on_cpu, pic_gpu_loop *on_gpu);

static inline pic_range pic_up_to(int64_t count) { return (pic_range){(uint32_t)count, NULL, 1}; }

/* The rank's own nodes, for pic_node_of. */
static inline pic_range pic_nodes(const pic_simulation *simulation) {
    const pic_axis *axes = simulation->mesh.axes;
    return pic_up_to((int64_t)axes[0].nodes * axes[1].nodes * axes[2].nodes);
}

static inline pic_range pic_current_nodes(const pic_simulation *simulation) {
    const pic_axis *axes = simulation->mesh.axes;
    return pic_up_to((int64_t)pic_current_nodes_along(&axes[0]) *
                     pic_current_nodes_along(&axes[1]) * pic_current_nodes_along(&axes[2]));
}

#ifdef SILT_HAS_GPU
#define PIC_ON_GPU(name) pic_##name##_on_gpu
#else
#define PIC_ON_GPU(name) NULL
#endif

/* The copies stay in registers, and the branch makes the precision a constant. */
#define PIC_CPU_LOOP(name, Arguments, is_hot)                                                      \
    PIC_LOOP_BODY(name, Arguments);                                                                \
    pic_gpu_loop pic_##name##_on_gpu;                                                              \
    static void name##_on_cpu(const pic_mesh *given, silt_range range, const void *arguments) {    \
        const pic_mesh mesh = *given;                                                              \
        const Arguments with = *(const Arguments *)arguments;                                      \
        for (int64_t index = range.begin; (is_hot) && mesh.wide && index < range.end; index++)     \
            name##_at(&mesh, &with, (uint32_t)index);                                              \
        for (int64_t index = range.begin; !((is_hot) && mesh.wide) && index < range.end; index++)  \
            name##_at(&mesh, &with, (uint32_t)index);                                              \
    }                                                                                              \
    static bool name(pic_simulation *simulation, pic_range range, Arguments with) {                \
        return pic_run_loop(simulation, range, &with, name##_on_cpu, PIC_ON_GPU(name));            \
    }                                                                                              \
    PIC_LOOP_BODY(name, Arguments)

#define PIC_LOOP(name, Arguments) PIC_CPU_LOOP(name, Arguments, false)
#define PIC_HOT_LOOP(name, Arguments) PIC_CPU_LOOP(name, Arguments, true)
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

#endif

// The GPU's side of PIC_LOOP; see pic/loop.h. The build includes the files with loops after this.
#ifndef SILT_HIP_PIC_LOOPS_H
#define SILT_HIP_PIC_LOOPS_H

#include "runtime/block.h"
#include "pic/loop.h"

namespace silt {

// A range with a limit seldom comes near its count, and idle blocks cost a small step time.
inline Shape loop_shape(const silt_queue *queue, pic_range range) {
    return row_shape(queue, range.limit ? range.count / 16 : range.count);
}

} // namespace silt

#define PIC_KERNEL(name, Arguments, is_hot)                                                        \
    PIC_LOOP_BODY(name, Arguments);                                                                \
    template <int RealSize> /* 0 leaves it to run time */                                          \
    static __global__ void __launch_bounds__(silt::ROW_BLOCK)                                      \
        name##_kernel(pic_mesh mesh, pic_range range, Arguments with) {                            \
        silt::await_earlier_work();                                                                \
        if (RealSize > 0)                                                                          \
            mesh.wide = RealSize == 8;                                                             \
        const int64_t length = pic_range_length(range);                                            \
        for (int64_t index = silt::grid_thread(); index < length; index += silt::grid_threads())   \
            name##_at(&mesh, &with, (uint32_t)index);                                              \
    }                                                                                              \
    extern "C" silt_status pic_##name##_on_gpu(const silt_queue *queue, const pic_mesh *mesh,      \
                                               pic_range range, const void *with) {                \
        return silt::launch(queue,                                                                 \
                            mesh->wide                 ? name##_kernel < (is_hot) ? 8 : 0 >        \
                            : name##_kernel < (is_hot) ? 4                                         \
                                                       : 0 >,                                      \
                            silt::loop_shape(queue, range), *mesh, range,                          \
                            *static_cast<const Arguments *>(with));                                \
    }                                                                                              \
    PIC_LOOP_BODY(name, Arguments)

#define PIC_LOOP(name, Arguments) PIC_KERNEL(name, Arguments, false)
#define PIC_HOT_LOOP(name, Arguments) PIC_KERNEL(name, Arguments, true)

#endif

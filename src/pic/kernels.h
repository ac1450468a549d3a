/* The kernels that the CPU and the GPU each write in their own way. All others are PIC_LOOPs. */
#ifndef SILT_PIC_KERNELS_H
#define SILT_PIC_KERNELS_H

#include "runtime/queue.h"
#include "pic/particles/walls.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A real FFT of a packed array, not normalised. The inverse may spoil the spectrum. */
typedef struct pic_fft {
    silt_status (*plan)(const silt_queue *queue, const int cells[3], void **plan);
    silt_status (*transform)(const silt_queue *queue, void *plan, double *real, double *spectrum,
                             bool inverse);
    void (*destroy)(void *plan); /* takes NULL */
} pic_fft;

typedef struct pic_kernels {
    /* Calls pic_shape_tiles for each axis of a mesh that has fields. */
    void (*shape_tiles)(const silt_queue *queue, pic_mesh *mesh);
    size_t (*sweep_scratch)(const silt_queue *queue, const pic_mesh *mesh);
    silt_status (*sweep)(const silt_queue *queue, const pic_mesh *mesh, const pic_store *store,
                         const pic_sweep *sweep, void *scratch);
    /* Gives each tile of the pic_scanned_lists the sum of the entries before it. It also clears
     * `listed`, and calls pic_close_outbox. A GPU takes `unattended` for pic_migrate. */
    silt_status (*scan_tiles)(const silt_queue *queue, const pic_mesh *mesh, const pic_store *store,
                              const pic_crossing *unattended);
    const pic_fft *fft; /* NULL: FFTW is used, on copies */
} pic_kernels;

const pic_kernels *pic_cpu_kernels(void);
const pic_kernels *pic_gpu_kernels(void);

#ifdef __cplusplus
}
#endif
#endif

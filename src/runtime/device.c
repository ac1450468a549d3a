#include "runtime/device.h"

#include <omp.h>
#include <unistd.h>

#include "runtime/names.h"
#include "runtime/ranks.h"

enum { ALIGNMENT = 256 };

/* The context releases newest first, so the block is a stack. */
struct kept_scratch {
    char *block;
    size_t bytes, used;
    silt_workspace *workspace;
};

typedef struct kept_array {
    struct kept_scratch *within;
    size_t start;
} kept_array;

silt_queue device_queue(context *ctx, const device *on) {
    silt_queue queue = on->queue;
    queue.report = context_report(ctx);
    return queue;
}

bool device_attach(context *ctx, const device *on) {
    return on->queue.device == 0 ||
           silt_gpu_select(on->queue.device, context_report(ctx)) == SILT_OK ||
           FAIL(ctx, "cannot use GPU %d: %s; try --backend cpu", on->queue.device,
                ctx->report.message);
}

typedef struct gpu_place {
    char machine[256];
    int on_bus[3];
} gpu_place;

/* A launcher may show each rank all of a machine's GPUs, or only its own. So ranks compare where
 * theirs lie, to know how many share its memory. */
static bool share_gpu(context *ctx, const gpu_place *own, device *opened) {
    const gpu_place *all = ranks_gather(ctx, own, sizeof *own);
    silt_device_info info = {.size = sizeof info};
    TRY(all);
    for (int rank = 0; rank < ranks_count(); rank++) {
        const int away = rank - ranks_self();
        if (memcmp(&all[rank], own, sizeof *own) != 0)
            continue;
        opened->sharing++;
        opened->to_former = away < 0 ? away : opened->to_former;
        opened->to_next = opened->to_next > 0 ? opened->to_next : (int)silt_max(away, 0);
    }
    if (silt_gpu_describe(opened->queue.device, &info, context_report(ctx)) != SILT_OK)
        return FAIL(ctx, "cannot use the GPU: %s; try --backend cpu", ctx->report.message);
    opened->description = context_format(ctx, "gpu (%s)", info.name);
    return true;
}

void device_take_turn(const device *on) {
    char token;
    if (on->to_former == 0)
        return;
    ranks_receive(RANKS_HOST, ranks_self() + on->to_former, &token, 1);
    ranks_wait(RANKS_HOST);
}

bool device_pass_turn(context *ctx, const device *on, bool is_long) {
    if (on->to_next == 0)
        return true;
    TRY(!is_long || device_wait(ctx, on));
    ranks_send(RANKS_HOST, ranks_self() + on->to_next, "", 1);
    ranks_wait(RANKS_HOST);
    return true;
}

bool device_free_bytes(context *ctx, const device *on, double *bytes) {
    silt_device_info info = {.size = sizeof info};
    TRY(!on->gpu ||
        context_check(ctx, silt_gpu_describe(on->queue.device, &info, context_report(ctx))));
    *bytes = on->gpu ? (double)info.free_bytes / on->sharing : INFINITY;
    return true;
}

bool device_open(context *ctx, silt_backend wanted, device *opened) {
    const int gpus = wanted == SILT_BACKEND_CPU ? 0 : silt_device_count(context_report(ctx));
    const int threads = omp_get_max_threads(), own = gpus > 0 ? ranks_on_machine().self % gpus : 0;
    gpu_place place = {{0}, {0}};
    (void)gethostname(place.machine, sizeof place.machine - 1);
    const bool runs = gpus > 0 && silt_gpu_try(own, place.on_bus, context_report(ctx)) == SILT_OK;
    int64_t with_gpu = runs;
    if (wanted == SILT_BACKEND_GPU && !runs)
        return REFUSE(ctx, "--backend gpu: no GPU can be used (%s); use --backend cpu",
                      ctx->report.message);
    if (gpus > 0 && !runs)
        context_warn(ctx, "running on the CPU, since %s", ctx->report.message);
    TRY(ranks_reduce(ctx, &with_gpu, 1, RANKS_SUM_INTEGERS));
    if (with_gpu > 0 && with_gpu < ranks_count())
        context_warn(ctx, "only %d of the %d ranks can use a GPU, so all run on the CPU",
                     (int)with_gpu, ranks_count());
    const bool gpu = with_gpu == ranks_count();
    *opened = (device){
        .queue = {.runtime = gpu ? silt_gpu_runtime() : silt_cpu_runtime(),
                  .report = &ctx->report,
                  .device = gpu ? own : 0},
        .gpu = gpu,
        .description = context_format(ctx, "cpu (%d thread%s)", threads, threads > 1 ? "s" : "")};
    return (!gpu || share_gpu(ctx, &place, opened)) &&
           context_check(ctx, opened->queue.runtime->open(&opened->queue));
}

silt_options device_options(const device *on) {
    return SILT_OPTIONS(.backend = on->gpu ? SILT_BACKEND_GPU : SILT_BACKEND_CPU,
                        .memory = on->gpu ? SILT_DEVICE : SILT_HOST,
                        .workspace = on->kept ? on->kept->workspace : NULL);
}

static void drop_scratch(void *data) {
    device *on = data;
    silt_workspace_destroy(on->kept->workspace);
    on->kept = NULL;
}

bool device_keep_scratch(context *ctx, device *on, double bytes) {
    struct kept_scratch *kept = context_allocate(ctx, 1, sizeof *kept);
    kept->bytes = (size_t)bytes;
    kept->block = device_allocate(ctx, on, (int64_t)bytes, 1);
    TRY(kept->block &&
        context_check(ctx, silt_workspace_create(&kept->workspace, context_report(ctx))));
    on->kept = kept;
    context_defer(ctx, drop_scratch, on);
    return true;
}

static void give_back(void *data) {
    const kept_array *array = data;
    array->within->used = array->start;
}

static void *take_kept(context *ctx, struct kept_scratch *kept, size_t bytes) {
    kept_array *array = context_allocate(ctx, 1, sizeof *array);
    *array = (kept_array){kept, kept->used};
    context_defer(ctx, give_back, array);
    kept->used += (bytes / ALIGNMENT + 1) * ALIGNMENT;
    return kept->block + array->start;
}

void *device_allocate(context *ctx, const device *on, int64_t count, size_t size) {
    if (on->kept && on->kept->used + (size_t)count * size < on->kept->bytes)
        return take_kept(ctx, on->kept, (size_t)count * size);
    if (!on->gpu)
        return context_allocate_array(ctx, count, size);
    void *memory = NULL;
    if (!device_resize(ctx, on, &memory, 0, (size_t)count * size))
        return NULL;
    context_defer(ctx, on->queue.runtime->release, memory);
    return memory;
}

/* Never empty, because the library takes a NULL array as absent. */
bool device_resize(context *ctx, const device *on, void **memory, size_t kept, size_t bytes) {
    const silt_queue queue = device_queue(ctx, on);
    void *former = *memory;
    if (kept == 0)
        queue.runtime->release(former);
    *memory = NULL;
    const bool done =
        context_check(ctx, queue.runtime->allocate(&queue, bytes ? bytes : 1, memory)) &&
        device_copy(ctx, on, *memory, former, kept);
    if (kept > 0)
        queue.runtime->release(former);
    return done;
}

void device_free_early(context *ctx, const device *on, const void *array) {
    if (!on->kept)
        context_free_early(ctx, array);
}

bool device_clear(context *ctx, const device *on, void *memory, size_t bytes) {
    const silt_queue queue = device_queue(ctx, on);
    return bytes == 0 || context_check(ctx, queue.runtime->clear(&queue, memory, bytes));
}

bool device_copy(context *ctx, const device *on, void *to, const void *from, size_t bytes) {
    const silt_queue queue = device_queue(ctx, on);
    return to == from || bytes == 0 || context_check(ctx, silt_copy(&queue, to, from, bytes));
}

bool device_queue_copy(context *ctx, const device *on, void *to, const void *from, size_t bytes) {
    const silt_queue queue = device_queue(ctx, on);
    return to == from || bytes == 0 ||
           context_check(ctx, queue.runtime->start_copy(&queue, to, from, bytes));
}

bool device_wait(context *ctx, const device *on) {
    const silt_queue queue = device_queue(ctx, on);
    return context_check(ctx, queue.runtime->wait(&queue));
}

void *device_upload(context *ctx, const device *on, void *host, int64_t count, size_t size) {
    void *copy = on->gpu ? device_allocate(ctx, on, count, size) : host;
    return copy && device_copy(ctx, on, copy, host, (size_t)count * size) ? copy : NULL;
}

void *device_download(context *ctx, const device *on, void *array, int64_t count, size_t size) {
    void *copy = on->gpu ? context_allocate_array(ctx, count, size) : array;
    return copy && device_copy(ctx, on, copy, array, (size_t)count * size) ? copy : NULL;
}

bool device_open_transfers(context *ctx, const device *on, size_t bytes, device *transfers,
                           void **pinned) {
    silt_queue *queue = &transfers->queue;
    *transfers = *on;
    *queue = device_queue(ctx, on);
    *pinned = NULL;
    return context_check(ctx, queue->runtime->open_transfers(queue, bytes ? bytes : 1, pinned));
}

void device_close_transfers(const device *transfers, void *pinned) {
    if (transfers->queue.runtime)
        transfers->queue.runtime->close_transfers(&transfers->queue, pinned);
}

bool device_follow(context *ctx, const device *on, const device *other) {
    const silt_queue queue = device_queue(ctx, on);
    return context_check(ctx, queue.runtime->follow(&queue, &other->queue));
}

static void close_transfers(void *data) {
    const copy_buffer *buffer = data;
    device_close_transfers(&buffer->transfers, buffer->host);
}

bool copy_buffer_create(context *ctx, const device *on, size_t bytes, copy_buffer *made) {
    *made = (copy_buffer){.bytes = bytes, .transfers = *on};
    TRY(made->host = made->device = device_allocate(ctx, on, (int64_t)bytes, 1));
    if (!on->gpu)
        return true;
    context_defer(ctx, close_transfers, made);
    return device_open_transfers(ctx, on, bytes, &made->transfers, &made->host);
}

bool copy_buffer_start(context *ctx, const copy_buffer *buffer) {
    const silt_queue queue = device_queue(ctx, &buffer->transfers);
    return buffer->host == buffer->device ||
           context_check(
               ctx, queue.runtime->start_copy(&queue, buffer->device, buffer->host, buffer->bytes));
}

/* Messages between arrays on the ranks' devices. Where MPI cannot reach those, their bytes pass
 * through pinned memory on the host. */
#include "pic/loop.h"

#if PIC_HOST

/* The number of particles that cross varies, so a buffer grows by more than it must. */
static bool must_grow(pic_buffer *buffer, size_t bytes) {
    if (buffer->data && bytes <= buffer->bytes)
        return false;
    buffer->bytes = buffer->data ? bytes + bytes / 2 : bytes;
    return true;
}

void *pic_buffer_room(pic_simulation *simulation, pic_buffer *buffer, size_t bytes) {
    return !must_grow(buffer, bytes) || device_resize(simulation->ctx, &simulation->device,
                                                      &buffer->data, 0, buffer->bytes)
               ? buffer->data
               : NULL;
}

static bool is_staged(const pic_simulation *simulation, const pic_message *message) {
    return message->to != ranks_self() && ranks_stage_messages(simulation->device.gpu);
}

/* All of a lane's copies share one wait, since ranks that share a GPU take turns at each. */
static bool stage(pic_simulation *simulation, pic_link *link) {
    size_t bytes = 0;
    for (const pic_message *next = link->messages; next < link->messages + link->count; next++)
        bytes += is_staged(simulation, next) ? next->out.bytes + next->in.bytes : 0;
    TRY(!must_grow(&link->staged, bytes) ||
        device_pin(simulation->ctx, &simulation->device, &link->staged.data, link->staged.bytes));
    char *place = link->staged.data;
    for (pic_message *next = link->messages; next < link->messages + link->count; next++) {
        next->sent = next->out.data;
        next->received = next->in.data;
        if (is_staged(simulation, next)) {
            next->sent = place;
            next->received = place + next->out.bytes;
            place += next->out.bytes + next->in.bytes;
        }
        TRY(pic_queue_copy(simulation, next->to == ranks_self() ? next->in.data : next->sent,
                           next->out.data, next->out.bytes));
    }
    return device_wait(simulation->ctx, &simulation->device); /* MPI knows nothing of kernels */
}

bool pic_post(pic_simulation *simulation, ranks_lane lane) {
    pic_link *link = &simulation->links[lane];
    TRY(stage(simulation, link));
    for (const pic_message *next = link->messages; next < link->messages + link->count; next++) {
        if (next->to == ranks_self())
            continue;
        ranks_receive(lane, next->from, next->received, next->in.bytes);
        ranks_send(lane, next->to, next->sent, next->out.bytes);
    }
    return true;
}

bool pic_await(pic_simulation *simulation, ranks_lane lane) {
    const pic_link *link = &simulation->links[lane];
    ranks_wait(lane);
    for (const pic_message *next = link->messages; next < link->messages + link->count; next++)
        TRY(pic_queue_copy(simulation, next->in.data, next->received, next->in.bytes));
    return true;
}

void pic_release_buffer(const pic_simulation *simulation, pic_buffer *buffer) {
    simulation->device.queue.runtime->release(buffer->data);
    *buffer = (pic_buffer){0};
}

void pic_release_link(pic_simulation *simulation, ranks_lane lane) {
    pic_link *link = &simulation->links[lane];
    pic_release_buffer(simulation, &link->out);
    pic_release_buffer(simulation, &link->in);
    device_unpin(&simulation->device, link->staged.data);
    link->staged = (pic_buffer){0};
}

#endif

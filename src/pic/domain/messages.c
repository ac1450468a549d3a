/* Messages between arrays on the ranks' devices. Where MPI cannot reach those, their bytes pass
 * through pinned memory on the host. Each lane has a queue of its own, so that a GPU goes on with
 * its kernels while they travel. */
#include "pic/loop.h"

#if PIC_HOST

static bool is_staged(const pic_simulation *simulation, const pic_message *message) {
    return message->to != ranks_self() && ranks_stage_messages(simulation->device.gpu);
}

static bool open_link(pic_simulation *simulation, pic_link *link) {
    size_t bytes = 0;
    for (const pic_message *next = link->messages; next < link->messages + link->count; next++)
        bytes += is_staged(simulation, next) ? next->out.bytes + next->in.bytes : 0;
    if (link->staged.data && bytes <= link->staged.bytes)
        return true;
    link->staged.bytes = link->staged.data ? bytes + bytes / 2 : bytes;
    device_close_transfers(&link->transfers, link->staged.data);
    return device_open_transfers(simulation->ctx, &simulation->device, link->staged.bytes,
                                 &link->transfers, &link->staged.data);
}

static bool hand_to_mpi(pic_simulation *simulation, ranks_lane lane) {
    const pic_link *link = &simulation->links[lane];
    TRY(device_wait(simulation->ctx, &link->transfers)); /* MPI knows nothing of kernels */
    for (const pic_message *next = link->messages; next < link->messages + link->count; next++) {
        if (next->to == ranks_self())
            continue;
        ranks_receive(lane, next->from, next->received, next->in.bytes);
        ranks_send(lane, next->to, next->sent, next->out.bytes);
    }
    return true;
}

/* A GPU has yet to pack them. The host queues more work first, and turns to MPI later. */
bool pic_post(pic_simulation *simulation, ranks_lane lane) {
    pic_link *link = &simulation->links[lane];
    TRY(open_link(simulation, link) &&
        device_follow(simulation->ctx, &link->transfers, &simulation->device));
    char *place = link->staged.data;
    for (pic_message *next = link->messages; next < link->messages + link->count; next++) {
        next->sent = next->out.data;
        next->received = next->in.data;
        if (is_staged(simulation, next)) {
            next->sent = place;
            next->received = place + next->out.bytes;
            place += next->out.bytes + next->in.bytes;
        }
        TRY(device_queue_copy(simulation->ctx, &link->transfers,
                              next->to == ranks_self() ? next->in.data : next->sent, next->out.data,
                              next->out.bytes));
    }
    link->is_posted = true;
    return simulation->device.gpu || hand_to_mpi(simulation, lane);
}

bool pic_transfer(pic_simulation *simulation, ranks_lane lane) {
    pic_link *link = &simulation->links[lane];
    if (!link->is_posted)
        return true;
    link->is_posted = false;
    TRY(!simulation->device.gpu || hand_to_mpi(simulation, lane));
    ranks_wait(lane);
    for (const pic_message *next = link->messages; next < link->messages + link->count; next++)
        TRY(device_queue_copy(simulation->ctx, &link->transfers, next->in.data, next->received,
                              next->in.bytes));
    return true;
}

bool pic_await(pic_simulation *simulation, ranks_lane lane) {
    return pic_transfer(simulation, lane) &&
           device_follow(simulation->ctx, &simulation->device, &simulation->links[lane].transfers);
}

void pic_release_link(pic_simulation *simulation, ranks_lane lane) {
    pic_link *link = &simulation->links[lane];
    device_close_transfers(&link->transfers, link->staged.data);
    pic_release_buffer(simulation, &link->out);
    pic_release_buffer(simulation, &link->in);
    *link = (pic_link){.messages = link->messages};
}

#endif

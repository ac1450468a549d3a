#include "app/output/background.h"

#include <pthread.h>
#include <stdatomic.h>

struct background {
    output_folder *folder;
    snapshot contents;
    context held, own; /* the snapshot's memory, and the thread's error */
    pthread_t thread;
    bool running;
    atomic_bool failed;
};

static void *write_file(void *data) {
    background *writer = data;
    h5_start(); /* HDF5 prints its errors unless each thread forbids it */
    if (!output_write(&writer->own, writer->folder, &writer->contents)) {
        writer->failed = true;
        return NULL;
    }
    context_release_to(&writer->own, NULL);
    context_release_to(&writer->held, NULL);
    return NULL;
}

static void join(background *writer) {
    if (writer->running)
        pthread_join(writer->thread, NULL);
    writer->running = false;
}

static void close_writer(void *data) {
    background *writer = data;
    join(writer);
    context_discard(&writer->own);
    context_discard(&writer->held);
}

background *background_open(context *ctx, output_folder *folder) {
    background *made = context_allocate(ctx, 1, sizeof *made);
    made->folder = folder;
    context_defer(ctx, close_writer, made);
    return made;
}

bool background_start(context *ctx, background *writer, const struct cleanup *mark,
                      const snapshot *contents) {
    context_hand_over(ctx, mark, &writer->held);
    writer->contents = *contents;
    writer->running = pthread_create(&writer->thread, NULL, write_file, writer) == 0;
    if (writer->running)
        return true;
    write_file(writer);
    return background_finish(ctx, writer);
}

bool background_finish(context *ctx, background *writer) {
    return !background_unwritten(writer) || context_take_error(ctx, &writer->own);
}

bool background_failed(const background *writer) { return writer->failed; }

const snapshot *background_unwritten(background *writer) {
    join(writer);
    return writer->failed ? &writer->contents : NULL;
}

#include "app/run/feed.h"

#include <omp.h>
#include <pthread.h>

#include "runtime/context.h"

/* Pinned memory is slow to get, so a GPU takes a batch in several small slots. */
enum { CPU_SLOTS = 2, GPU_SLOTS = 4, GPU_SLOT_BYTES = 16 << 20, ALIGNMENT = 256 };

typedef struct slot {
    row_range rows;
    bool failed;
    copy_buffer buffer;
    void **on_host, **on_backend; /* one an array */
} slot;

struct feed {
    const device *on;
    source *from;
    feed_times *times;
    row_range rows;
    int64_t batch_rows, slot_rows, taken_rows;
    int slot_count;
    slot slots[GPU_SLOTS];

    pthread_t thread;
    bool running;
    context reader;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    int64_t filled, emptied;
    bool stopping;
};

static int64_t slot_rows(const device *on, const source *from, int64_t batch_rows) {
    const int64_t row_bytes = silt_max((int64_t)source_row_bytes(from), 1);
    return on->gpu ? silt_min(silt_divide_up(batch_rows, 2), GPU_SLOT_BYTES / row_bytes + 1)
                   : batch_rows;
}

double feed_bytes(const device *on, const source *from, int64_t batch_rows) {
    return (double)slot_rows(on, from, batch_rows) * (double)source_row_bytes(from) *
           (on->gpu ? GPU_SLOTS : CPU_SLOTS);
}

static void forget_column(void *stored) { ((column *)stored)->device = NULL; }

static void *allocate_on(context *ctx, const void *on, int64_t count, size_t size) {
    return device_allocate(ctx, on, count, size);
}

bool feed_allocate_columns(context *ctx, const device *on, source *from, int64_t batch_rows) {
    for (column *next = from->columns; next < from->columns + from->column_count; next++)
        if (next->used)
            context_defer(ctx, forget_column, next);
    return source_allocate_columns(ctx, from, batch_rows, true, allocate_on, on);
}

static void announce(feed *of, int64_t *counter) {
    pthread_mutex_lock(&of->lock);
    ++*counter;
    pthread_cond_broadcast(&of->changed);
    pthread_mutex_unlock(&of->lock);
}

/* NULL once the feed is stopping. */
static slot *wait_for_empty_slot(feed *of) {
    pthread_mutex_lock(&of->lock);
    while (!of->stopping && of->filled - of->emptied == of->slot_count)
        pthread_cond_wait(&of->changed, &of->lock);
    slot *next = of->stopping ? NULL : &of->slots[of->filled % of->slot_count];
    pthread_mutex_unlock(&of->lock);
    return next;
}

static slot *wait_for_full_slot(feed *of) {
    pthread_mutex_lock(&of->lock);
    while (of->filled == of->emptied)
        pthread_cond_wait(&of->changed, &of->lock);
    pthread_mutex_unlock(&of->lock);
    return &of->slots[of->emptied % of->slot_count];
}

static void *read_ahead(void *data) {
    feed *of = data;
    bool failed = false;
    for (int64_t done = 0; done < of->rows.count && !failed;) {
        slot *next = wait_for_empty_slot(of);
        if (!next)
            break;
        const double started = omp_get_wtime();
        const int64_t left =
            silt_min(of->batch_rows - done % of->batch_rows, of->rows.count - done);
        next->rows = (row_range){of->rows.first + done, silt_min(of->slot_rows, left)};
        done += next->rows.count;
        failed = next->failed = !device_attach(&of->reader, of->on) ||
                                !source_read(&of->reader, of->from, next->rows, next->on_host) ||
                                !copy_buffer_start(&of->reader, &next->buffer);
        context_release_to(&of->reader, NULL);
        of->times->reading += omp_get_wtime() - started;
        announce(of, &of->filled);
    }
    return NULL;
}

static void stop(void *data) {
    feed *of = data;
    pthread_mutex_lock(&of->lock);
    of->stopping = true;
    pthread_cond_broadcast(&of->changed);
    pthread_mutex_unlock(&of->lock);
    if (of->running)
        pthread_join(of->thread, NULL);
    context_discard(&of->reader);
}

static size_t array_bytes(const feed *of, int array) {
    const source_array *stored = &of->from->arrays[array];
    const int64_t bytes = stored->used ? of->slot_rows * (int64_t)stored->row_bytes : 0;
    return (size_t)(silt_divide_up(bytes, ALIGNMENT) * ALIGNMENT);
}

static bool create_slot(context *ctx, const feed *of, slot *made) {
    const int arrays = of->from->array_count;
    size_t bytes = 0;
    for (int a = 0; a < arrays; a++)
        bytes += array_bytes(of, a);
    if (!copy_buffer_create(ctx, of->on, bytes, &made->buffer))
        return false;
    made->on_host = context_allocate(ctx, (size_t)arrays, sizeof(void *));
    made->on_backend = context_allocate(ctx, (size_t)arrays, sizeof(void *));
    for (int a = arrays - 1; a >= 0; a--) {
        bytes -= array_bytes(of, a);
        made->on_host[a] = of->from->arrays[a].used ? (char *)made->buffer.host + bytes : NULL;
        made->on_backend[a] = (char *)made->buffer.device + bytes;
    }
    return true;
}

feed *feed_start(context *ctx, const device *on, source *from, row_range rows, int64_t batch_rows,
                 feed_times *times) {
    const double started = omp_get_wtime();
    feed *made = context_allocate(ctx, 1, sizeof *made);
    *made = (feed){.on = on,
                   .from = from,
                   .times = times,
                   .rows = rows,
                   .batch_rows = batch_rows,
                   .slot_rows = slot_rows(on, from, batch_rows),
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .changed = PTHREAD_COND_INITIALIZER};
    while (made->slot_count < (on->gpu ? GPU_SLOTS : CPU_SLOTS) &&
           made->slot_count * made->slot_rows < rows.count)
        if (!create_slot(ctx, made, &made->slots[made->slot_count++]))
            return NULL;
    context_defer(ctx, stop, made); /* first: if this fails, it frees what the thread would use */
    const int error = pthread_create(&made->thread, NULL, read_ahead, made);
    if (error) {
        context_stop(ctx, SILT_ERROR_SYSTEM, "cannot start a thread to read %s: %s", from->label,
                     strerror(error));
        return NULL;
    }
    made->running = true;
    times->setting_up += omp_get_wtime() - started;
    return made;
}

static bool empty_slot(context *ctx, feed *of, const slot *full, int64_t at) {
    const source *from = of->from;
    double started = omp_get_wtime();
    if (!device_wait(ctx, &full->buffer.transfers))
        return false;
    of->times->copying += omp_get_wtime() - started;
    started = omp_get_wtime();
    for (int a = 0; a < from->array_count; a++) {
        const source_array *array = &from->arrays[a];
        if (array->in_place &&
            !device_copy(ctx, of->on, (char *)array->records + (size_t)at * array->row_bytes,
                         full->on_backend[a], (size_t)full->rows.count * array->row_bytes))
            return false;
    }
    for (int i = 0; i < from->column_count; i++) {
        if (!from->columns[i].used || from->arrays[from->places[i].array].in_place)
            continue;
        const stored_column to = stored_from_row(column_numbers(&from->columns[i], true), at);
        const stored_copy copy =
            source_column_copy(from, i, full->on_backend, full->rows.count, to);
        TRY(rows_copy_column(ctx, of->on, &copy));
    }
    const bool done = device_wait(ctx, of->on);
    of->times->unpacking += omp_get_wtime() - started;
    return done;
}

bool feed_next(context *ctx, feed *of) {
    const row_range batch = {of->rows.first + of->taken_rows,
                             silt_min(of->batch_rows, of->rows.count - of->taken_rows)};
    for (int64_t at = 0; at < batch.count;) {
        const double started = omp_get_wtime();
        const slot *full = wait_for_full_slot(of);
        of->times->waiting += omp_get_wtime() - started;
        if (full->failed)
            return context_take_error(ctx, &of->reader);
        if (!empty_slot(ctx, of, full, at))
            return false;
        at += full->rows.count;
        announce(of, &of->emptied);
    }
    of->taken_rows += batch.count;
    source_hold(of->from, batch);
    return true;
}

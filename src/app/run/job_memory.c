/* What a job needs, and whether it streams. Held whole, its columns and finished meshes last to the
 * end, and staged rows and scratch for one deposit. Streamed, every mesh is under way at once.
 * Several ranks all go by the greatest need and the least room, so that they choose alike. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime/names.h"
#include "app/run/job.h"

enum { LINE = 4096 };

/* Bytes, within the limits of a container, a batch job and `ulimit`. */
typedef struct host_memory {
    double most; /* that this process could ever have */
    double free; /* without pushing others out */
} host_memory;

/* Copies what follows `label` on the first line that holds it; empty if none does. */
static void read_after(const char *path, const char *label, char rest[LINE]) {
    char line[LINE];
    FILE *file = fopen(path, "r");
    *rest = '\0';
    while (file && !*rest && fgets(line, sizeof line, file)) {
        const char *found = strstr(line, label);
        if (found)
            snprintf(rest, LINE, "%.*s", (int)strcspn(found + strlen(label), "\n"),
                     found + strlen(label));
    }
    if (file)
        fclose(file);
}

static double read_number(const char *path, const char *label, double otherwise) {
    char text[LINE], *end = NULL;
    read_after(path, label, text);
    const double number = strtod(text, &end);
    return end > text ? number : otherwise;
}

/* The least limit of this process's control group and those above it. */
static double group_limit(const char *label, const char *root, const char *name) {
    char group[LINE], path[2 * LINE];
    double least = INFINITY;
    read_after("/proc/self/cgroup", label, group);
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        snprintf(path, sizeof path, "%s%s/%s", root, group, name);
        least = fmin(least, read_number(path, "", INFINITY));
    }
    return least;
}

static double left_under_limit(int resource, const char *label_of_use) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    return fmax(0,
                (double)limit.rlim_cur - 1024 * read_number("/proc/self/status", label_of_use, 0));
}

static host_memory machine_memory(void) {
    const double limits[] = {
        (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE),
        group_limit("0::", "/sys/fs/cgroup", "memory.max"),
        group_limit(":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
        left_under_limit(RLIMIT_AS, "VmSize:"), left_under_limit(RLIMIT_DATA, "VmData:")};
    double most = INFINITY;
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
        most = fmin(most, limits[i]);
    return (host_memory){
        most, fmin(most, 1024 * read_number("/proc/meminfo", "MemAvailable:", INFINITY))};
}

enum { LEAST_PIECE = 1 << 6, GREATEST_PIECE = 1 << 22 };

/* The estimates leave out the program itself, its threads and the libraries' buffers. */
#define USABLE_SHARE 0.8

typedef struct need {
    double host, gpu;
} need;

static double column_bytes(int64_t rows, int columns) {
    return (double)rows * columns * sizeof(double);
}

static double held_bytes(const source *from, int64_t rows) {
    return (double)rows * (double)source_held_bytes(from);
}

/* The writer copies out one component at a time. */
static double writing_bytes(const deposit *of) {
    if (of->config->grid->modes > 0) /* with all its terms, and a complex one whole */
        return deposit_result_bytes(of);
    return of->mesh.components > 1 ? deposit_result_bytes(of) / of->mesh.components : 0;
}

static bool settle_need(context *ctx, need *bytes, ranks_reduction how) {
    double both[] = {bytes->host, bytes->gpu};
    const bool settled = ranks_reduce(ctx, both, LENGTH_OF(both), how);
    *bytes = (need){both[0], both[1]};
    return settled;
}

static bool estimate_whole(context *ctx, const job *work, need *bytes) {
    const device *on = &work->device;
    const bool fed = job_feeds_gpu(work);
    double host_peak = 0, backend_peak = 0;
    *bytes = (need){work->extra_host_bytes, 0};
    for (int s = 0; s < work->settings->species_count; s++) {
        const source *from = &work->species[s].source;
        const int64_t rows = source_largest_share(from);
        const double buffers = fed ? feed_bytes(on, from, rows) : source_load_bytes(from);
        bytes->host += fed ? 0 : held_bytes(from, rows);
        bytes->gpu += config_simulates(work->settings) ? 0 : held_bytes(from, rows);
        host_peak =
            fmax(host_peak, buffers + column_bytes(source_load_rows(from), from->scratch_columns));
        backend_peak = fmax(backend_peak, fed ? buffers : 0);
    }
    for (int s = 0; s < work->output_count; s++)
        bytes->host += particle_output_bytes(&work->outputs[s]);
    for (int d = 0; d < work->settings->deposit_count; d++) {
        const deposit *next = &work->deposits[d];
        const int64_t rows = deposit_total_rows(next);
        double scratch = 0;
        if (!deposit_scratch_bytes(ctx, on, next, silt_min(rows, SILT_MAX_PARTICLES), &scratch))
            return false;
        const double grids = deposit_result_bytes(next) + deposit_divisor_bytes(next);
        bytes->host += grids;
        backend_peak = fmax(backend_peak,
                            deposit_staged_bytes(on, next, rows) + scratch + (on->gpu ? grids : 0));
        host_peak = fmax(host_peak, writing_bytes(next));
        if (ranks_several()) /* the rows meet on the host */
            host_peak = fmax(host_peak, deposit_staged_bytes(on, next, rows) + scratch);
    }
    backend_peak += work->extra_backend_bytes;
    bytes->gpu = on->gpu ? bytes->gpu + backend_peak : 0;
    bytes->host += on->gpu ? host_peak : fmax(host_peak, backend_peak);
    return settle_need(ctx, bytes, RANKS_MAX_REALS);
}

static int64_t largest_count(const job *work) {
    int64_t count = 0;
    for (int s = 0; s < work->settings->species_count; s++)
        count = silt_max(count, source_largest_share(&work->species[s].source));
    return count;
}

double job_staged_bytes(const job *work, int64_t rows) {
    double staged = 0;
    for (int d = 0; d < work->settings->deposit_count; d++)
        staged = fmax(staged, deposit_staged_bytes(&work->device, &work->deposits[d], rows));
    return staged;
}

static bool estimate_streamed(context *ctx, const job *work, int64_t piece, need *bytes) {
    const device *on = &work->device;
    const int64_t rows = silt_min(piece, largest_count(work));
    double meshes = 0, writing = 0, scratch = 0, on_host = 0, on_backend = 0;
    for (int d = 0; d < work->settings->deposit_count; d++) {
        const deposit *next = &work->deposits[d];
        double own = 0;
        if (!deposit_scratch_bytes(ctx, on, next, rows, &own))
            return false;
        scratch = fmax(scratch, own);
        meshes += deposit_result_bytes(next) + deposit_divisor_bytes(next);
        writing = fmax(writing, writing_bytes(next));
    }
    for (int s = 0; s < work->settings->species_count; s++) {
        const source *from = &work->species[s].source;
        const int64_t own = silt_min(piece, source_largest_share(from));
        const double buffers = feed_bytes(on, from, own);
        on_host = fmax(on_host, buffers + column_bytes(own, from->scratch_columns));
        on_backend = fmax(on_backend, held_bytes(from, own) + (on->gpu ? buffers : 0));
    }
    on_backend += job_staged_bytes(work, rows) + scratch;
    *bytes =
        (need){meshes + fmax(writing, on_host + (on->gpu && !ranks_several() ? 0 : on_backend)),
               on->gpu ? meshes + on_backend : 0};
    return settle_need(ctx, bytes, RANKS_MAX_REALS);
}

/* Roughly, and alike for every back end and thread count, so that they choose alike: a row as it is
 * read and held, and in float64 once when staged and once in the library's scratch. */
static double bytes_a_row(const job *work) {
    double held = 0, deposited = 0;
    for (int s = 0; s < work->settings->species_count; s++) {
        const source *from = &work->species[s].source;
        held = fmax(held, 2 * (double)source_row_bytes(from) + held_bytes(from, 1) +
                              column_bytes(1, from->scratch_columns));
    }
    for (int d = 0; d < work->settings->deposit_count; d++) {
        const deposit *next = &work->deposits[d];
        const int columns = next->config->grid->dimensions + 1 + next->config->components;
        deposited = fmax(deposited, column_bytes(2, columns) + deposit_exchanged_bytes(next, 1));
    }
    return held + deposited;
}

static bool fits(need bytes, need room) { return bytes.host <= room.host && bytes.gpu <= room.gpu; }

static void set_streaming(job *work, int64_t piece) {
    work->piece_rows = piece;
    for (int d = 0; d < work->settings->deposit_count; d++)
        work->deposits[d].streamed = piece > 0;
}

/* The largest piece that fits, or else the least. */
static bool choose_piece(context *ctx, job *work, need room, need *bytes) {
    const double half = fmin(room.host, room.gpu) / 2;
    int64_t piece = GREATEST_PIECE;
    set_streaming(work, piece);
    while (piece > LEAST_PIECE && (double)piece * bytes_a_row(work) > half)
        piece /= 2;
    for (;; piece /= 2) {
        if (!estimate_streamed(ctx, work, piece, bytes))
            return false;
        if (fits(*bytes, room) || piece == LEAST_PIECE)
            break;
    }
    work->piece_rows = piece;
    return true;
}

/* Each piece costs a pass over the grid, however few its rows. */
static void warn_of_small_pieces(context *ctx, const job *work) {
    enum { MANY = 64 };
    const int64_t piece = work->piece_rows;
    for (int d = 0; d < work->settings->deposit_count; d++)
        if (piece > 0 &&
            piece * MANY < silt_min(largest_count(work), work->deposits[d].mesh.samples))
            context_warn(ctx,
                         "beside the grids there is room for only %d particles at a time, which is "
                         "slow; allow more memory",
                         (int)piece);
}

static bool refuse_size(context *ctx, const job *work, need bytes, double limit, need most) {
    const char *advice = config_simulates(work->settings)
                             ? "use fewer particles or smaller grid.cells"
                         : work->output_count > 0
                             ? "set output.particles to false, so that the input can be streamed"
                             : "use smaller grid.cells, as grids are held whole";
    const double larger = fmax(bytes.host, bytes.gpu);
    const char *who = ranks_several() ? "a rank" : "it";
    if (larger > limit)
        return REFUSE(ctx,
                      "memory_limit: %s needs %s (%.0f bytes) and the limit is %s; raise it, or %s",
                      ranks_several() ? who : "the run", format_bytes(ctx, larger), ceil(larger),
                      format_bytes(ctx, limit), advice);
    if (bytes.host > most.host)
        return REFUSE(
            ctx, "the run is too large: %s needs %s of memory, and this machine has %s for it; %s",
            who, format_bytes(ctx, bytes.host), format_bytes(ctx, most.host), advice);
    return REFUSE(
        ctx,
        "the run is too large: %s needs %s of GPU memory, and %s is free; use --backend cpu, or %s",
        who, format_bytes(ctx, bytes.gpu), format_bytes(ctx, most.gpu), advice);
}

static double limit_of(const job *work) {
    return work->settings->memory_limit > 0 ? (double)work->settings->memory_limit : INFINITY;
}

/* The most that a rank can have, and the room that it may well use. */
static bool find_room(context *ctx, const job *work, need *most, need *room) {
    const host_memory machine = machine_memory();
    const double sharing = ranks_on_machine().count;
    most->host = machine.most / sharing;
    TRY(device_free_bytes(ctx, &work->device, &most->gpu));
    *room = (need){fmin(limit_of(work), USABLE_SHARE * machine.free / sharing),
                   fmin(limit_of(work), USABLE_SHARE * most->gpu)};
    return settle_need(ctx, most, RANKS_MIN_REALS) && settle_need(ctx, room, RANKS_MIN_REALS);
}

bool job_fits(context *ctx, const job *work, bool *does) {
    need most, room, whole;
    TRY(find_room(ctx, work, &most, &room) && estimate_whole(ctx, work, &whole));
    *does = fits(whole, most) && fmax(whole.host, whole.gpu) <= limit_of(work);
    return true;
}

bool job_check_memory(context *ctx, job *work) {
    const config *settings = work->settings;
    const double limit = limit_of(work);
    need most, room;
    TRY(find_room(ctx, work, &most, &room));
    const need allowed = {fmin(limit, most.host), fmin(limit, most.gpu)};
    need whole, bytes;
    if (!estimate_whole(ctx, work, &whole))
        return false;
    bytes = whole;
    if (!fits(whole, room) && config_only_deposits(settings)) {
        if (!choose_piece(ctx, work, room, &bytes))
            return false;
        /* Streamed sums are float64, so with few particles it is the whole that takes less. */
        if (!fits(bytes, room) && fmax(whole.host, whole.gpu) < fmax(bytes.host, bytes.gpu)) {
            set_streaming(work, 0);
            bytes = whole;
        }
    }
    work->host_bytes = bytes.host;
    work->gpu_bytes = bytes.gpu;
    work->whole_bytes = whole.host > room.host ? whole.host : whole.gpu;
    work->room_bytes = whole.host > room.host ? room.host : room.gpu;
    if (!fits(bytes, allowed))
        return refuse_size(ctx, work, bytes, limit, most);
    warn_of_small_pieces(ctx, work);
    return true;
}

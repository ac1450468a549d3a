/* A table's bytes: mapped, and first unpacked if they are gzip. */
#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "runtime/names.h"
#include "app/sources/table.h"

enum { BYTES_CHECKED_FOR_TEXT = 4096, BYTES_UNPACKED_AT_ONCE = 1 << 20 };

#define BYTES(text) text, sizeof(text) - 1
#define BY_YT "load it with yt or pynbody, and save its columns with h5py"
#define UNPACK "unpack it, or pack it with gzip"
#define ADIOS "ADIOS", "convert it with openpmd-pipe --infile FILE --outfile FILE.h5"

/* Particle files that Silt does not read, by their first bytes. */
static const struct foreign_format {
    const char *start;
    size_t length;
    const char *name, *advice;
} FOREIGN[] = {
    {BYTES("ADIOS"), ADIOS},
    {BYTES("\0\1\0\0"), "a binary Gadget snapshot", BY_YT},
    {BYTES("\0\0\1\0"), "a binary Gadget snapshot", BY_YT},
    {BYTES("\10\0\0\0HEAD"), "a binary Gadget snapshot", BY_YT},
    {BYTES("\0\0\0\10HEAD"), "a binary Gadget snapshot", BY_YT},
    {BYTES("SDDS"), "SDDS", "convert it with sdds2hdf, or with sdds2spreadsheet to a table"},
    {BYTES("\x93NUMPY"), "a NumPy .npy array", "save it with numpy.savetxt or h5py"},
    {BYTES("PAR1"), "Parquet", "convert it with pandas.read_parquet(FILE).to_csv"},
    {BYTES("ARROW1"), "Arrow", "convert it with pandas.read_feather(FILE).to_csv"},
    {BYTES("SIMPLE  ="), "FITS", "convert it with astropy.table.Table.read(FILE).write"},
    {BYTES("root\0"), "ROOT", "load it with uproot, and save its columns with h5py"},
    {BYTES("CDF\1"), "classic netCDF", "convert it with nccopy -k nc4"},
    {BYTES("CDF\2"), "classic netCDF", "convert it with nccopy -k nc4"},
    {BYTES("PK\3\4"), "a zip archive, such as .xlsx or .npz", "save its table as CSV"},
    {BYTES("\x89HDF"), "HDF5 that is packed or cut short", "unpack it, or copy it again"},
    {BYTES("BZh9"), "packed with bzip2", UNPACK},
    {BYTES("\375"
           "7zXZ"),
     "packed with xz", UNPACK},
    {BYTES("\x28\xB5\x2F\xFD"), "packed with zstd", UNPACK}};

static bool starts_with(const table *text, const char *start, size_t length) {
    return text->length >= length && memcmp(text->bytes, start, length) == 0;
}

static bool refuse_format(context *ctx, const char *name, const struct foreign_format *format) {
    return REFUSE(ctx, "%s is %s, which Silt does not read; %s", name, format->name,
                  format->advice);
}

bool source_check_file(context *ctx, const char *name) {
    struct stat status;
    if (stat(name, &status) != 0 || access(name, R_OK) != 0)
        return REFUSE(ctx, "cannot read %s: %s", name, strerror(errno));
    const char *suffix = strrchr(name, '.');
    if (suffix && strncasecmp(suffix, ".bp", 3) == 0 && !suffix[3 + strspn(suffix + 3, "345/")])
        return refuse_format(ctx, name, FOREIGN);
    return S_ISREG(status.st_mode) ||
           REFUSE(ctx, "%s is not a regular file; name one particle file", name);
}

static void unmap(void *mapped) {
    const table *text = mapped;
    if (text->length > 0)
        munmap(text->bytes, text->length);
}

/* It closes the descriptor. */
static bool map(context *ctx, const char *name, int descriptor, table *text) {
    struct stat status = {0};
    const size_t length = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    char *bytes = mmap(NULL, length, PROT_READ, MAP_PRIVATE, descriptor, 0);
    const int error = errno;
    close(descriptor);
    if (length == 0)
        return REFUSE(ctx, "%s is empty; a table without particles still needs its header", name);
    if (bytes == MAP_FAILED)
        return FAIL(ctx, "cannot read %s: %s", name, strerror(error));
    unmap(text);
    text->bytes = bytes;
    text->length = length;
    return true;
}

static void close_packed(void *file) { gzclose(file); }

static bool write_all(int descriptor, const char *bytes, ssize_t count) {
    for (ssize_t written = 0; count > 0; bytes += written, count -= written)
        if ((written = write(descriptor, bytes, (size_t)count)) <= 0)
            return false;
    return true;
}

/* Rows are read in any order, so the text goes to a temporary file that has no name. */
static bool unpack(context *ctx, const char *name, table *text) {
    const struct cleanup *mark = ctx->cleanups;
    char *path = context_format(ctx, "%s/silt-XXXXXX", temporary_folder());
    char *buffer = context_allocate(ctx, BYTES_UNPACKED_AT_ONCE, 1);
    gzFile packed = gzopen(name, "rb");
    if (!packed)
        return FAIL(ctx, "cannot read %s: %s", name, strerror(errno));
    context_defer(ctx, close_packed, packed);
    const int descriptor = mkstemp(path);
    bool written = descriptor >= 0 && unlink(path) == 0;
    for (int count; written && (count = gzread(packed, buffer, BYTES_UNPACKED_AT_ONCE)) > 0;)
        written = write_all(descriptor, buffer, count);
    int error = Z_OK;
    gzerror(packed, &error);
    if (!written)
        context_stop(ctx, SILT_ERROR_SYSTEM,
                     "cannot unpack %s in %s: %s; set TMPDIR to a folder with room for its text",
                     name, temporary_folder(), strerror(errno));
    else if (error != Z_OK)
        context_stop(ctx, SILT_ERROR_ARGUMENT, "%s is gzip that is cut short or damaged", name);
    context_release_to(ctx, mark);
    if (ctx->message && descriptor >= 0)
        close(descriptor);
    return !ctx->message && map(ctx, name, descriptor, text);
}

bool table_map(context *ctx, const char *name, table *text) {
    context_defer(ctx, unmap, text);
    const int descriptor = open(name, O_RDONLY);
    if (descriptor < 0)
        return REFUSE(ctx, "cannot read %s: %s", name, strerror(errno));
    TRY(map(ctx, name, descriptor, text) &&
        (!starts_with(text, BYTES("\x1F\x8B")) || unpack(ctx, name, text)));
    for (int i = 0; i < LENGTH_OF(FOREIGN); i++)
        if (starts_with(text, FOREIGN[i].start, FOREIGN[i].length))
            return refuse_format(ctx, name, &FOREIGN[i]);
    if (memchr(text->bytes, '\0', (size_t)silt_min((int64_t)text->length, BYTES_CHECKED_FOR_TEXT)))
        return REFUSE(ctx, "%s is neither HDF5 nor text; save a table as UTF-8", name);
    text->start =
        (table_place){text->bytes + (starts_with(text, BYTES("\xEF\xBB\xBF")) ? 3 : 0), 1};
    text->end = text->bytes + text->length;
    return true;
}

void table_let_go(const table *text, const char *start, const char *end) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t first = (size_t)(start - text->bytes) / page * page;
    madvise(text->bytes + first, (size_t)(end - text->bytes) - first, MADV_DONTNEED);
}

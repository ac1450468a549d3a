/* The way from an HDF5 file's root to one openPMD species. */
#include "io/openpmd_find.h"

#include <inttypes.h>
#include <stdlib.h>

#include "support/names.h"

static bool check_standard(context *ctx, const source_config *wanted, hid_t file) {
    const char *version = h5_read_string(ctx, file, "openPMD");
    const char *extension = h5_read_string(ctx, file, "openPMDextension");
    if (!version)
        return REFUSE(ctx,
                      "%s.file: %s has no openPMD attribute. Gadget-family and plain HDF5 "
                      "sources are " NOT_AVAILABLE "; use openPMD 1.x or a text table",
                      wanted->path, wanted->file.name);
    if (strncmp(version, "1.", 2) != 0 || (extension && strstr(extension, "BeamPhysics")))
        return REFUSE(ctx,
                      "%s.file: %s is openPMD %.20s. openPMD 2 and BeamPhysics sources "
                      "are " NOT_AVAILABLE "; use openPMD 1.x or a text table",
                      wanted->path, wanted->file.name, version);
    return true;
}

/* Names may be padded with zeros. -1 if it is not a number. */
static int64_t iteration_number(const char *name) {
    return name[strspn(name, "0123456789")] ? -1 : strtoll(name, NULL, 10);
}

static bool choose_iteration(context *ctx, const source_config *wanted, hid_t parent,
                             const char **chosen) {
    const int64_t asked = wanted->file.iteration;
    int count = 0;
    const char **names = h5_children(ctx, parent, &count);
    int64_t last = -1;
    *chosen = NULL;
    for (int i = 0; i < count; i++) {
        const int64_t number = iteration_number(names[i]);
        if (asked >= 0 ? number == asked : number > last) {
            *chosen = names[i];
            last = number;
        }
    }
    if (*chosen)
        return true;
    if (asked < 0 || count == 0)
        return REFUSE(ctx, "%s.file: %s holds no iterations, and so no particles", wanted->path,
                      wanted->file.name);
    return REFUSE(ctx, "%s.iteration: %s has no iteration %" PRId64 "; choose from %s",
                  wanted->path, wanted->file.name, asked, names_join(ctx, names));
}

static bool find_base(context *ctx, const source_config *wanted, hid_t file, const char **base) {
    const char *written = h5_read_string(ctx, file, "basePath");
    *base = written ? written : "/data/%T/";
    const char *marker = strstr(*base, "%T"), *iteration = NULL;
    if (!marker)
        return wanted->file.iteration < 0 ||
               REFUSE(ctx, "%s.iteration: %s has no numbered iterations; remove this key",
                      wanted->path, wanted->file.name);
    const char *parent = context_format(ctx, "%.*s", (int)(marker - *base), *base);
    if (!choose_iteration(ctx, wanted, h5_open(ctx, file, parent), &iteration))
        return false;
    *base = context_format(ctx, "%s%s%s", parent, iteration, marker + 2);
    return true;
}

static bool choose_species(context *ctx, const source_config *wanted, hid_t particles,
                           const char *base, hid_t *group) {
    const file_config *file = &wanted->file;
    int count = 0;
    const char **names = h5_children(ctx, particles, &count);
    if (count == 0)
        return REFUSE(ctx,
                      "%s.file: %s holds no particles in %s; choose a file or an iteration "
                      "that has some",
                      wanted->path, file->name, base);
    if (!file->species && count > 1)
        return REFUSE(ctx, "%s.species: this key is required, as %s holds several; choose from %s",
                      wanted->path, file->name, names_join(ctx, names));
    const char *name = file->species ? file->species : names[0];
    if (name_index(name, names) < 0)
        return REFUSE(ctx, "%s.species: %s has no species '%s'; %s", wanted->path, file->name, name,
                      names_advice(ctx, name, names));
    *group = h5_open(ctx, particles, name);
    return H5Iget_type(*group) == H5I_GROUP ||
           REFUSE(ctx, "%s: the species '%s' is not a group of records; the file is damaged",
                  file->name, name);
}

bool openpmd_find_species(context *ctx, const source_config *wanted, hid_t *group) {
    const hid_t file = h5_own(ctx, H5Fopen(wanted->file.name, H5F_ACC_RDONLY, H5P_DEFAULT));
    if (file < 0)
        return REFUSE(
            ctx, "%s.file: HDF5 cannot open %s; it is cut short, damaged or still being written",
            wanted->path, wanted->file.name);
    const char *base = NULL;
    if (!check_standard(ctx, wanted, file) || !find_base(ctx, wanted, file, &base))
        return false;
    const char *path = h5_read_string(ctx, file, "particlesPath");
    const hid_t particles = h5_open(ctx, h5_open(ctx, file, base), path ? path : "particles");
    return choose_species(ctx, wanted, particles, base, group);
}

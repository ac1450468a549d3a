/* Tells the kinds of HDF5 file apart, and chooses the part that a source asks for. */
#include "app/sources/catalog.h"

#include "runtime/names.h"

const char *catalog_format_name(file_format format) {
    static const char *const names[] = {"a text table",        "openPMD",
                                        "openPMD BeamPhysics", "a Gadget-family snapshot",
                                        "a beam of Genesis",   "plain HDF5"};
    return names[format];
}

static bool is_openpmd(const catalog *of) {
    return of->format == FORMAT_OPENPMD || of->format == FORMAT_BEAMPHYSICS;
}

const char *catalog_key(const catalog *of) { return is_openpmd(of) ? "species" : "group"; }

static file_format find_format(context *ctx, hid_t file) {
    const char *extension = h5_read_string(ctx, file, "openPMDextension");
    if ((extension && strstr(extension, "BeamPhysics")) || H5Aexists(file, "speciesType") > 0)
        return FORMAT_BEAMPHYSICS;
    if (H5Aexists(file, "openPMD") > 0)
        return FORMAT_OPENPMD;
    if (H5Lexists(file, "slicespacing", H5P_DEFAULT) > 0 &&
        h5_open(ctx, file, "slice000001/theta") >= 0)
        return FORMAT_GENESIS;
    const hid_t header = h5_open(ctx, file, "Header");
    bool is_snapshot =
        H5Aexists(header, "NumPart_ThisFile") > 0 || H5Aexists(header, "MassTable") > 0;
    for (int type = 0; type < 7 && !is_snapshot; type++)
        is_snapshot = h5_open(ctx, file, context_format(ctx, "PartType%d/Coordinates", type)) >= 0;
    return is_snapshot ? FORMAT_GADGET : FORMAT_PLAIN;
}

static bool identify(context *ctx, const source_config *wanted, catalog *found) {
    *found = (catalog){.format = FORMAT_TEXT, .file = -1};
    if (h5_is_hdf5(wanted->file.name)) {
        found->file = h5_open_file(ctx, wanted->file.name);
        if (found->file < 0)
            return false;
        found->format = find_format(ctx, found->file);
    }
    return !ctx->message;
}

static bool list_parts(context *ctx, const source_config *wanted, catalog *found) {
    return is_openpmd(found)                 ? openpmd_list(ctx, wanted, found)
           : found->format == FORMAT_GADGET  ? gadget_list(ctx, wanted, found)
           : found->format == FORMAT_GENESIS ? genesis_list(ctx, found)
                                             : plain_hdf5_list(ctx, wanted, found);
}

bool catalog_read(context *ctx, const source_config *wanted, catalog *found) {
    return identify(ctx, wanted, found) &&
           (found->format == FORMAT_TEXT || list_parts(ctx, wanted, found)) && !ctx->message;
}

static bool check_keys(context *ctx, const source_config *wanted, const catalog *of) {
    const file_config *file = &wanted->file;
    const char *key = is_openpmd(of)  ? (file->group ? "group" : NULL)
                      : file->species ? "species"
                      : file->iteration >= 0 && of->format != FORMAT_TEXT ? "iteration"
                      : of->format == FORMAT_TEXT && file->group          ? "group"
                                                                          : NULL;
    return !key || REFUSE(ctx, "%s.%s: this key is for %s files, and %s is %s; %s", wanted->path,
                          key, *key == 'g' ? "Gadget-family and plain HDF5" : "openPMD", file->name,
                          catalog_format_name(of->format),
                          of->format == FORMAT_TEXT
                              ? "remove it"
                              : context_format(ctx, "choose with \"%s\"", catalog_key(of)));
}

static bool choose_part(context *ctx, const source_config *wanted, const catalog *of,
                        const char **chosen) {
    const char *key = catalog_key(of), *file = wanted->file.name;
    if (!*chosen && of->parts[1])
        return REFUSE(ctx, "%s.%s: this key is required, as %s holds several; choose from %s",
                      wanted->path, key, file, names_join(ctx, of->parts));
    *chosen = *chosen ? *chosen : of->parts[0];
    return name_index(*chosen, of->parts) >= 0 ||
           REFUSE(ctx, "%s.%s: %s has no %s '%s'; %s", wanted->path, key, file, key, *chosen,
                  names_advice(ctx, *chosen, of->parts));
}

static const char *without_outer_slashes(context *ctx, const char *path) {
    path += strspn(path, "/");
    size_t length = strlen(path);
    while (length > 0 && path[length - 1] == '/')
        length--;
    return length > 0 ? context_format(ctx, "%.*s", (int)length, path) : "/";
}

/* SWIFT gives each PartType a second name, such as GasParticles. */
static const char *follow_link(context *ctx, hid_t file, const char *path) {
    char target[256] = "";
    return H5Lget_val(file, path, target, sizeof target - 1, H5P_DEFAULT) >= 0 && *target
               ? without_outer_slashes(ctx, target)
               : path;
}

bool file_open(context *ctx, source *opened) {
    const source_config *wanted = &opened->species->source;
    catalog found;
    if (!identify(ctx, wanted, &found) || !check_keys(ctx, wanted, &found))
        return false;
    if (found.format == FORMAT_TEXT)
        return table_open(ctx, opened);
    const char *part =
        wanted->file.group ? without_outer_slashes(ctx, wanted->file.group) : wanted->file.species;
    if (part && found.format == FORMAT_GADGET)
        part = follow_link(ctx, found.file, part);
    /* Any group that exists is worth a try, without a walk through the whole file. */
    if (part && wanted->file.group && H5Lexists(found.file, part, H5P_DEFAULT) > 0 &&
        (found.format == FORMAT_PLAIN || strncmp(part, "PartType", 8) != 0 || strchr(part, '/')))
        return plain_hdf5_open(ctx, &found, part, opened);
    if (!list_parts(ctx, wanted, &found) || ctx->message ||
        !choose_part(ctx, wanted, &found, &part))
        return false;
    return is_openpmd(&found)               ? openpmd_open(ctx, &found, part, opened)
           : found.format == FORMAT_GADGET  ? gadget_open(ctx, &found, part, opened)
           : found.format == FORMAT_GENESIS ? genesis_open(ctx, &found, opened)
                                            : plain_hdf5_open(ctx, &found, part, opened);
}

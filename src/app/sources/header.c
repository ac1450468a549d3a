#include "app/sources/header.h"

#include <cjson/cJSON.h>

#include "app/sources/h5_source.h"

static const struct {
    const char *name, *group, *attribute;
} PLACES[] = {{"BoxSize", "Header", "BoxSize"},
              {"Time", "Header", "Time"},
              {"Redshift", "Header", "Redshift"},
              {"HubbleParam", "Header", "HubbleParam"},
              {"HubbleParam", "Parameters", "HubbleParam"}, /* Gadget-4 */
              {"HubbleParam", "Cosmology", "h"}};           /* SWIFT */

static bool is_header_name(const char *name) {
    for (int i = 0; i < LENGTH_OF(PLACES); i++)
        if (strcmp(PLACES[i].name, name) == 0)
            return true;
    return false;
}

double header_number(context *ctx, const char *file, const char *name) {
    if (!is_header_name(name) || !h5_is_hdf5(file))
        return NAN;
    const struct cleanup *mark = ctx->cleanups;
    const hid_t opened = h5_open_file(ctx, file);
    double numbers[3] = {NAN};
    int count = 0;
    for (int i = 0; i < LENGTH_OF(PLACES) && count == 0 && opened >= 0; i++) {
        const hid_t group =
            strcmp(PLACES[i].name, name) == 0 ? h5_open(ctx, opened, PLACES[i].group) : -1;
        for (count = 3;
             count > 0 && !h5_read_numbers(ctx, group, PLACES[i].attribute, count, numbers);)
            count--;
    }
    context_release_to(ctx, mark);
    for (int side = 1; side < count; side++)
        if (numbers[side] != numbers[0])
            context_stop(ctx, SILT_ERROR_ARGUMENT,
                         "%s: its %s is %g along one axis and %g along another; write out the "
                         "number that you mean",
                         file, name, numbers[0], numbers[side]);
    return count > 0 ? numbers[0] : NAN;
}

const node *header_constant(context *ctx, const config *settings, const char *name) {
    const cJSON *species = cJSON_GetObjectItemCaseSensitive(settings->tree, "species"), *next;
    const char *first = NULL;
    double common = NAN;
    cJSON_ArrayForEach(next, species) {
        const char *given = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(
            cJSON_GetObjectItemCaseSensitive(next, "source"), "file"));
        const char *file = given ? config_file_path(ctx, settings, given) : NULL;
        const double number = file ? header_number(ctx, file, name) : NAN;
        if (first && !isnan(number) && number != common)
            context_stop(ctx, SILT_ERROR_ARGUMENT,
                         "%s is %.15g in %s, but %.15g in %s; write out the number that you mean",
                         name, common, first, number, file);
        if (!first && !isnan(number)) {
            first = file;
            common = number;
        }
    }
    return first && !ctx->message ? node_number(ctx, common, UNIT_UNKNOWN) : NULL;
}

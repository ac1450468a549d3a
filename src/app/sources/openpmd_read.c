/* An openPMD species as a source. Datasets become columns as they are stored; unitSI, offsets and
 * macro-weighting become arithmetic on them, so a constant record never takes memory. */
#include <strings.h>

#include "runtime/names.h"
#include "app/sources/catalog.h"

/* What the BeamPhysics extension of openPMD adds to a species. */

/* A mass is so many electrons' and protons', plus a rest in kg (CODATA 2022). */
static const struct species_type {
    const char *name;
    double charge, electrons, protons, kilograms;
} TYPES[] = {{"electron", -1, 1, 0, 0},
             {"positron", 1, 1, 0, 0},
             {"proton", 1, 0, 1, 0},
             {"antiproton", -1, 0, 1, 0},
             {"anti-proton", -1, 0, 1, 0},
             {"muon", -1, 0, 0, 1.883531627e-28},
             {"antimuon", 1, 0, 0, 1.883531627e-28},
             {"anti-muon", 1, 0, 0, 1.883531627e-28},
             {"deuteron", 1, 0, 0, 3.3435837768e-27},
             {"neutron", 0, 0, 0, 1.67492750056e-27},
             {"H-", -1, 2, 1, -2.56e-35}, /* less 14.35 eV of binding */
             {"photon", 0, 0, 0, 0}};

static field *find_field(const source *from, const char *name) {
    for (int i = 0; i < from->field_count; i++)
        if (strcmp(from->fields[i].name, name) == 0)
            return &from->fields[i];
    return NULL;
}

static void add_type(context *ctx, source *to, const struct species_type *type) {
    const double q_e = config_constant(to->settings, "q_e")->number;
    const double mass = type->electrons * config_constant(to->settings, "m_e")->number +
                        type->protons * config_constant(to->settings, "m_p")->number +
                        type->kilograms;
    if (!find_field(to, "charge"))
        source_add_field(to, "charge", node_number(ctx, type->charge * q_e, unit_parse("C")));
    if (!find_field(to, "mass"))
        source_add_field(to, "mass", node_number(ctx, mass, unit_parse("kg")));
}

void beamphysics_interpret(context *ctx, hid_t species, source *opened) {
    const char *name = h5_read_string(ctx, species, "speciesType");
    for (int i = 0; i < LENGTH_OF(TYPES) && name; i++)
        if (strcasecmp(name, TYPES[i].name) == 0)
            add_type(ctx, opened, &TYPES[i]);
    const field *status = find_field(opened, "particleStatus");
    if (status && !(node_is_number(status->value) && status->value->number == 1))
        opened->is_particle =
            node_binary(ctx, status->value, OP_EQUAL, node_number(ctx, 1, UNIT_ONE));
    const field *time = find_field(opened, "time"), *offset = find_field(opened, "timeOffset");
    if (time || offset)
        opened->time = time && offset ? node_binary(ctx, time->value, OP_ADD, offset->value)
                                      : (time ? time : offset)->value;
    field *weight = find_field(opened, "weight");
    const field *charge = find_field(opened, "charge");
    /* Writers often leave the coulombs unmarked, so only the record's name tells. */
    if (!weight || H5Lexists(species, "weight", H5P_DEFAULT) <= 0)
        return;
    if (!charge) {
        opened->coulombs = weight->value;
        weight->name = "coulombs";
    } else if (!node_is_number(charge->value) || charge->value->number != 0) {
        weight->value = particles_in(ctx, weight->value, charge->value);
    }
}

const node *particles_in(context *ctx, const node *coulombs, const node *charge) {
    const node *ratio = node_binary(ctx, coulombs, OP_DIVIDE, charge);
    return node_with_unit(ctx, node_apply(ctx, OP_ABS, ratio, NULL, NULL), UNIT_ONE);
}

typedef struct component {
    const char *record, *axis; /* the axis is empty in a scalar record */
    hid_t record_handle, handle;
    bool is_dataset;
    h5_dataset dataset;
    int64_t length;     /* -1 where a constant does not say */
    const node *stored; /* before unitSI; NULL if it is not made of numbers */
} component;

typedef struct species_group {
    int count;
    component *components;
} species_group;

static const char *path_of(context *ctx, const component *part) {
    return context_format(ctx, "%s%s%s", part->record, *part->axis ? "/" : "", part->axis);
}

static double number_or(context *ctx, hid_t object, const char *name, double otherwise) {
    h5_read_numbers(ctx, object, name, 1, &otherwise);
    return otherwise;
}

/* Each group is listed once, since a damaged one may list differently the next time. */
static species_group list_components(context *ctx, hid_t species) {
    int records = 0;
    const char **names = h5_children(ctx, species, &records);
    struct {
        hid_t handle;
        const char **axes;
        int count;
    } *listed = context_allocate(ctx, (size_t)records, sizeof *listed);
    size_t most = 0;
    for (int r = 0; r < records; r++) {
        listed[r].handle = h5_open_for_rows(ctx, species, names[r]);
        listed[r].axes = h5_children(ctx, listed[r].handle, &listed[r].count);
        most += (size_t)listed[r].count + 1;
    }
    species_group group = {0, context_allocate(ctx, most, sizeof(component))};
    for (int r = 0; r < records; r++) {
        const hid_t record = listed[r].handle;
        const int count = listed[r].count;
        for (int c = 0; c < (count ? count : 1) && strcmp(names[r], "particlePatches") != 0; c++)
            group.components[group.count++] = (component){
                .record = names[r],
                .axis = count ? listed[r].axes[c] : "",
                .record_handle = record,
                .handle = count ? h5_open_for_rows(ctx, record, listed[r].axes[c]) : record};
    }
    return group;
}

static void describe_storage(context *ctx, source *from, component *part) {
    double value = 0;
    part->is_dataset = part->handle < 0 || H5Iget_type(part->handle) == H5I_DATASET;
    if (part->is_dataset) {
        h5_dataset *dataset = &part->dataset;
        *dataset = h5_describe(ctx, part->handle, path_of(ctx, part), true);
        if (dataset->member_count > 1)
            dataset->fault = context_format(
                ctx, "cannot read %s; it has several numbers a particle", dataset->path);
        dataset->member_count = 1;
        part->length = dataset->length;
        part->stored = *h5_source_add(ctx, from, dataset, UNIT_UNKNOWN);
        return;
    }
    const double shape = number_or(ctx, part->handle, "shape", -1);
    part->length = shape >= 0 && shape < 0x1p62 ? (int64_t)shape : -1;
    if (h5_read_numbers(ctx, part->handle, "value", 1, &value) || part->length == 0)
        part->stored = node_number(ctx, value, UNIT_UNKNOWN);
}

/* Datasets are trusted before the shape of a constant, and positions before other records. */
static int64_t count_particles(const species_group *group) {
    int64_t count = -1;
    int best = -1;
    for (const component *part = group->components; part < group->components + group->count;
         part++) {
        const int trust = 2 * part->is_dataset + (strcmp(part->record, "position") == 0);
        if (part->length >= 0 && trust > best) {
            best = trust;
            count = part->length;
        }
    }
    return count;
}

static const component *find(const species_group *group, const char *record, const char *axis) {
    for (const component *part = group->components; part < group->components + group->count; part++)
        if (strcmp(part->record, record) == 0 && strcmp(part->axis, axis) == 0)
            return part;
    return NULL;
}

static bool check_attributes(context *ctx, const source *from, const component *part) {
    const bool standard =
        name_index(part->record, NAMES("position", "positionOffset", "momentum", "momentumOffset",
                                       "weight", "weighting", "charge", "mass")) >= 0;
    if (standard && part->handle < 0)
        return REFUSE(ctx, "%s: %s", from->label, part->dataset.fault);
    if (!part->stored)
        return !standard ||
               REFUSE(ctx, "%s: the record %s is neither a dataset nor a constant with a value",
                      from->label, path_of(ctx, part));
    if (H5Aexists(part->handle, "unitSI") > 0 &&
        !isfinite(number_or(ctx, part->handle, "unitSI", NAN)))
        return REFUSE(ctx, "%s: the unitSI of %s is not one finite number", from->label,
                      path_of(ctx, part));
    return true;
}

static const node *in_si(context *ctx, const component *part) {
    const double factor = number_or(ctx, part->handle, "unitSI", 1);
    return factor == 1
               ? part->stored
               : node_binary(ctx, part->stored, OP_MULTIPLY, node_number(ctx, factor, UNIT_ONE));
}

/* The value for one physical particle. */
static const node *unweighted(context *ctx, const species_group *group, const component *part) {
    const component *weighting = find(group, "weighting", "");
    const bool extensive = name_index(part->record, NAMES("momentum", "charge", "mass")) >= 0;
    const double power = number_or(ctx, part->record_handle, "weightingPower", extensive);
    const node *value = in_si(ctx, part);
    if (!weighting || part == weighting || power == 0 ||
        number_or(ctx, part->record_handle, "macroWeighted", 0) == 0)
        return value;
    const node *weight = in_si(ctx, weighting);
    const node *share = node_binary(ctx, weight, OP_POWER, node_number(ctx, power, UNIT_ONE));
    return node_apply(ctx, OP_IF, weight, node_binary(ctx, value, OP_DIVIDE, share), value);
}

/* Writers mark quantities of unknown unit as dimensionless, so that says nothing. */
static unit unit_of(context *ctx, const component *part) {
    unit found = UNIT_ONE;
    if (!h5_read_numbers(ctx, part->record_handle, "unitDimension", BASE_UNITS, found.powers))
        h5_read_numbers(ctx, part->handle, "unitDimension", BASE_UNITS, found.powers);
    return unit_has_dimension(found) || strcmp(part->record, "weighting") == 0 ? found
                                                                               : UNIT_UNKNOWN;
}

static const char *field_name(context *ctx, const component *part) {
    if (!*part->axis)
        return strcmp(part->record, "weighting") == 0 ? "weight" : part->record;
    if (strcmp(part->record, "position") == 0)
        return part->axis;
    if (strcmp(part->record, "momentum") == 0)
        return context_format(ctx, "p%s", part->axis);
    return context_format(ctx, "%s_%s", part->record, part->axis);
}

static void add_field(context *ctx, source *from, const species_group *group,
                      const component *part) {
    if (!part->stored || name_index(part->record, NAMES("positionOffset", "momentumOffset")) >= 0)
        return;
    const node *value = unweighted(ctx, group, part);
    const component *offset =
        find(group, context_format(ctx, "%sOffset", part->record), part->axis);
    if (offset && name_index(part->record, NAMES("position", "momentum")) >= 0)
        value = node_binary(ctx, value, OP_ADD, in_si(ctx, offset));
    value = node_with_unit(ctx, value, unit_of(ctx, part));
    source_add_field(from, field_name(ctx, part), value);
}

static bool open_records(context *ctx, source *opened, species_group *group) {
    for (int i = 0; i < group->count; i++) {
        describe_storage(ctx, opened, &group->components[i]);
        if (!check_attributes(ctx, opened, &group->components[i]))
            return false;
    }
    opened->count = count_particles(group);
    if (opened->count < 0)
        return REFUSE(ctx, "%s: no dataset and no constant's shape gives the number of particles",
                      opened->label);
    for (int i = 0; i < group->count; i++)
        add_field(ctx, opened, group, &group->components[i]);
    return true;
}

bool openpmd_open(context *ctx, const catalog *within, const char *species, source *opened) {
    const char *path = openpmd_species_path(ctx, within, species);
    const hid_t handle = h5_open(ctx, within->file, path);
    if (H5Iget_type(handle) != H5I_GROUP)
        return REFUSE(ctx, "%s: the species '%s' is not a group of records; the file is damaged",
                      opened->label, species);
    species_group group = list_components(ctx, handle);
    opened->has_momenta = true;
    if (group.count == 0) { /* as some codes write an empty species */
        h5_source_open_empty(ctx, opened);
        return true;
    }
    h5_source_create(ctx, opened, path, group.count);
    if (!open_records(ctx, opened, &group))
        return false;
    if (within->format == FORMAT_BEAMPHYSICS)
        beamphysics_interpret(ctx, handle, opened);
    return true;
}

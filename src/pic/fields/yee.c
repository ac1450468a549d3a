/* The electromagnetic solver: Maxwell's curl equations on Yee's staggered grid, in float64. */
#include "pic/fields/yee.h"
#include "pic/fields/totals.h"

typedef struct yee_fields {
    void *e, *b;
    const void *j;
    pic_collection uncollected;
    double per_curl, per_current; /* as in pic_change_of_e */
    pic_node_box nodes;
} yee_fields;

/* pic_curl of all three components. On a Cartesian grid it goes round a periodic axis by itself,
 * and not by guards. */
SILT_INLINE void find_curl(const pic_mesh *mesh, const void *field, const pic_node *node, int shift,
                           double curl[3]) {
    double own[3], slopes[3][3];
    if (mesh->cylindrical) {
        SILT_UNROLL
        for (int a = 0; a < 3; a++)
            curl[a] = pic_curl(mesh, field, node, a, shift);
        return;
    }
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        own[a] = pic_get(mesh, field, node->entry, a);
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const pic_axis *axis = &mesh->axes[a];
        const bool wraps =
            axis->walls[PIC_BELOW] == PIC_PERIODIC && node->at[a] == (shift ? axis->cells - 1 : 0);
        const int64_t step = (wraps ? 1 - axis->cells : 1) * axis->stride;
        SILT_UNROLL
        for (int turn = 1; turn < 3; turn++) {
            const int b = (a + turn) % 3;
            const double next = pic_get(mesh, field, node->entry + (shift ? step : -step), b);
            slopes[b][a] = (shift ? next - own[b] : own[b] - next) * axis->inverse_spacing;
        }
    }
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        curl[a] = slopes[(a + 2) % 3][(a + 1) % 3] - slopes[(a + 1) % 3][(a + 2) % 3];
}

SILT_INLINE void advance_half_of_b(const pic_mesh *mesh, const yee_fields *with, pic_node node) {
    double next[3];
    find_curl(mesh, with->e, &node, 1, next);
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        next[a] = pic_get(mesh, with->b, node.entry, a) - 0.5 * mesh->dt * next[a];
    pic_put_vector(mesh, with->b, node.entry, next);
}

/* Samples along an open wall are left to pic_absorb_waves. */
SILT_INLINE void advance_whole_of_e(const pic_mesh *mesh, const yee_fields *with, pic_node node) {
    double next[3], current[3];
    if (with->uncollected.field) {
        pic_collected_current(mesh, &with->uncollected, &node, current);
    } else {
        SILT_UNROLL
        for (int a = 0; a < 3; a++)
            current[a] = pic_get(mesh, with->j, node.entry, a);
    }
    find_curl(mesh, with->b, &node, 0, next);
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const double change = with->per_curl * next[a] - with->per_current * current[a];
        next[a] = pic_get(mesh, with->e, node.entry, a) +
                  (pic_lies_along_open_wall(mesh, node.at, a) ? 0 : change);
    }
    pic_put_vector(mesh, with->e, node.entry, next);
    if (with->uncollected.field)
        pic_store_current(mesh, &with->uncollected, node.entry, current);
}

/* On the CPU an index takes a run of nodes, since finding one takes as long as its update. */
enum { CPU_ROW = 128, YEE_RUN = PIC_HOST ? CPU_ROW : 1 };

/* Each geometry has its own loops, or the one would slow the other. */
#define IN_GEOMETRY(is_cylindrical, update)                                                        \
    pic_mesh known = *mesh;                                                                        \
    known.cylindrical = is_cylindrical;                                                            \
    pic_node node = pic_node_in_box(mesh, &with->nodes, index, YEE_RUN);                           \
    const int32_t left = with->nodes.first[2] + with->nodes.extents[2] - node.at[2];               \
    for (int32_t k = YEE_RUN == 1 ? 1 : silt_min32(left, YEE_RUN); k > 0;                          \
         k--, node.at[2]++, node.entry++)                                                          \
    update(&known, with, node)

PIC_HOT_LOOP(advance_half_b, yee_fields) { IN_GEOMETRY(false, advance_half_of_b); }
PIC_HOT_LOOP(advance_e, yee_fields) { IN_GEOMETRY(false, advance_whole_of_e); }
PIC_HOT_LOOP(advance_half_b_in_rings, yee_fields) { IN_GEOMETRY(true, advance_half_of_b); }
PIC_HOT_LOOP(advance_e_in_rings, yee_fields) { IN_GEOMETRY(true, advance_whole_of_e); }

typedef struct field_survey {
    const void *field;
    bool axial;
    bool at_walls; /* the curl next to the walls, and not the divergence everywhere */
} field_survey;

/* Puts the size of that in the totals, with the steepest slope and the field's own size. */
PIC_LOOP(survey_field, field_survey) {
    const pic_node node = pic_node_of(mesh, index);
    const double divergence = pic_divergence(mesh, with->field, &node, with->axial);
    double curl = 0, steepest = 0, size = 0;
    bool is_next_to_wall = false;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const pic_axis *axis = &mesh->axes[a];
        const int32_t at = node.at[a];
        is_next_to_wall |=
            pic_on_field_wall(axis, at - 1, PIC_OPEN) || pic_on_field_wall(axis, at + 1, PIC_OPEN);
        curl = fmax(curl, fabs(pic_curl(mesh, with->field, &node, a, 1)));
        size = fmax(size, fabs(pic_get(mesh, with->field, node.entry, a)));
        SILT_UNROLL
        for (int b = 0; b < 3; b++)
            steepest =
                fmax(steepest,
                     fabs(pic_slope(mesh, with->field, node.entry, a, b, (a == b) == with->axial)));
    }
    if (!pic_is_inner(mesh, &node) || (with->at_walls && !is_next_to_wall))
        return;
    pic_put_in_totals(mesh, node.entry, 0, with->at_walls ? curl : fabs(divergence));
    pic_put_in_totals(mesh, node.entry, 1, steepest);
    pic_put_in_totals(mesh, node.entry, 2, size);
}

#if PIC_HOST

double pic_yee_limit(const pic_setup *setup) {
    double sum = 0;
    for (int a = 0; a < setup->grid.dimensions; a++) {
        const silt_axis *along = &setup->grid.axes[a];
        const double inverse = (double)along->cells / (along->upper - along->lower);
        sum +=
            inverse * inverse * (a == 0 && setup->modes > 0 ? pic_radial_stiffness(setup) / 4 : 1);
    }
    return 1 / (setup->c * sqrt(sum));
}

static pic_range runs_of(const pic_simulation *simulation, pic_node_box nodes) {
    return pic_runs_in_box(nodes, simulation->device.gpu ? 1 : CPU_ROW);
}

/* `steps` is the time of E, from the step's start. */
static bool advance_b(pic_simulation *simulation, double steps) {
    const pic_mesh *mesh = &simulation->mesh;
    const yee_fields fields = {.e = mesh->e, .b = mesh->b, .nodes = pic_advanced_nodes(mesh, true)};
    return pic_add_sources(simulation, true, steps) &&
           (mesh->cylindrical ? advance_half_b_in_rings : advance_half_b)(
               simulation, runs_of(simulation, fields.nodes), fields);
}

static pic_halo halo_of_e(const pic_simulation *simulation) {
    return pic_halo_of_field(simulation, pic_field_named(simulation, "E"));
}

/* Without walls, only the gather needs the slab's own guards. */
static bool start_b(pic_simulation *simulation) {
    return advance_b(simulation, 0) &&
           (pic_is_periodic(simulation) || pic_fill_own_guards(simulation, false, true, true));
}

static bool advance(pic_simulation *simulation) {
    const pic_mesh *mesh = &simulation->mesh;
    const yee_fields fields = {mesh->e,
                               mesh->b,
                               pic_field_named(simulation, "J")->data,
                               simulation->uncollected,
                               mesh->c * mesh->c * mesh->dt,
                               mesh->dt / mesh->eps0,
                               pic_advanced_nodes(mesh, false)};
    simulation->uncollected.field = NULL;
    return pic_finish_folding(simulation) &&
           (mesh->cylindrical ? advance_e_in_rings
                              : advance_e)(simulation, runs_of(simulation, fields.nodes), fields) &&
           pic_add_sources(simulation, false, 0.5) && pic_absorb_waves(simulation) &&
           (pic_is_periodic(simulation) || pic_fill_own_guards(simulation, true, false, false)) &&
           pic_send_halo(simulation, halo_of_e(simulation));
}

static bool finish_b(pic_simulation *simulation) {
    return pic_receive_halo(simulation, halo_of_e(simulation)) && advance_b(simulation, 1) &&
           pic_fill_own_guards(simulation, pic_is_periodic(simulation), true, false);
}

static bool is_staggered(const pic_setup *setup) { return PIC_SOLVERS[setup->solver]->staggered; }

const pic_stage PIC_FIRST_HALF_OF_B = {
    .name = "fields", .applies = is_staggered, .advance = start_b};
const pic_stage PIC_SECOND_HALF_OF_B = {
    .name = "fields", .applies = is_staggered, .advance = finish_b};

/* Sampling a wave on 12 cells leaves it a divergence of up to 0.3% of its slope. */
#define MOST_DIVERGENCE 0.005

/* Gives the survey's first number over the steepest slope, or 0 if over the grid's length it would
 * amount to under a hundredth of the field. */
static bool survey(pic_simulation *simulation, field_survey what, double *share) {
    const pic_frame *frame = &simulation->frame;
    double greatest[3], sums[3], length = 0;
    TRY(survey_field(simulation, pic_nodes(simulation), what) &&
        pic_reduce_totals(simulation, greatest, sums));
    for (int a = 0; a < 3; a++)
        length = fmax(length, frame->upper[a] - frame->lower[a]);
    *share = greatest[0] * length > 0.01 * greatest[2] ? greatest[0] / greatest[1] : 0;
    return true;
}

static bool warn_of_divergence(pic_simulation *simulation, const char *name) {
    const pic_field *field = pic_field_named(simulation, name);
    double share;
    TRY(survey(simulation, (field_survey){field->data, field->axial, false}, &share));
    if (share > MOST_DIVERGENCE)
        context_warn(simulation->ctx,
                     "fields.initial.%s has a divergence, %.2g%% of its steepest slope, that no "
                     "charge accounts for, so a static ghost field will stay where it starts. A "
                     "focused pulse needs a component along its path too, as real lasers have: "
                     "launch it by fields.lasers, or give it as the curl of a potential",
                     name, 100 * share);
    return true;
}

/* The current conserves charge, so Gauss's law is solved only once. A static E has no curl. */
static bool start(pic_simulation *simulation) {
    double curl = 0;
    return pic_fill_e_and_b(simulation) && warn_of_divergence(simulation, "E") &&
           warn_of_divergence(simulation, "B") &&
           survey(simulation, (field_survey){simulation->mesh.e, false, true}, &curl) &&
           pic_start_open_walls(simulation, curl > 0.1) && pic_start_charge(simulation) &&
           pic_add_space_charge(simulation) && pic_finish_holding(simulation) &&
           pic_fill_e_and_b(simulation);
}

static const pic_field FIELDS[] = {
    {.name = "E", .unit = "V/m", .vector = true, .saved = true},
    {.name = "B", .unit = "T", .vector = true, .axial = true, .saved = true},
    {.name = "J", .unit = "A/m^2", .vector = true, .saved = true, .time = -0.5},
    {.name = "rho", .unit = "C/m^3"},
    {.name = "background", .saved_under_window = true},
    {0}};

const pic_solver PIC_YEE_SOLVER = {.name = "electromagnetic",
                                   .staggered = true,
                                   .stage = {.name = "fields",
                                             .fields = FIELDS,
                                             .start = start,
                                             .advance = advance,
                                             .resume = pic_fill_e_and_b}};

#endif

/* A cylindrical grid along r: the sizes of its samples, and the operators that follow from them.
 *
 * A node's volume must be what its clouds weigh, or a uniform plasma would not be uniform on the
 * axis. A face's area then follows from asking that this plasma has its true field, r/2. For the
 * other modes, a face has the area that a uniform flow's clouds weigh. All these differ from the
 * geometric sizes only to second order, and the solver and the deposit use the same ones, so
 * Gauss's law holds to rounding. */
#include "pic/fields/poisson.h"

#if PIC_HOST

/* Of the spline that weighs faces: its variance, and the integrals of u and u^2/2 over the part of
 * it that lies over half a cell from its middle, where u is how much further. */
typedef struct face_spline {
    double variance, first_tail, second_tail;
} face_spline;

static face_spline face_spline_of(silt_shape shape) {
    return shape == SILT_LINEAR      ? (face_spline){1.0 / 12, 0, 0}
           : shape == SILT_QUADRATIC ? (face_spline){1.0 / 6, 1.0 / 48, 1.0 / 384}
                                     : (face_spline){1.0 / 4, 1.0 / 24, 1.0 / 120};
}

/* Of a density of 1, by the nodes up to this one. The axis and a mirror fold the clouds back. */
static double charge_within(const pic_setup *setup, int64_t node) {
    const face_spline spline = face_spline_of(setup->grid.shape);
    const double face = (double)node + 0.5;
    const bool folds = node == 0 || (node == setup->grid.axes[0].cells - 1 &&
                                     setup->walls[0][PIC_ABOVE] == PIC_REFLECT);
    return node < 0 ? 0
                    : (face * face + spline.variance) / 2 - (folds ? 2 * spline.second_tail : 0);
}

static double face_area(const pic_setup *setup, int mode, int64_t node) {
    const double face = (double)node + 0.5;
    if (node < 0)
        return 0;
    return mode == 0 ? 2 * charge_within(setup, node) / face
                     : face + (node == 0 ? 2 * face_spline_of(setup->grid.shape).first_tail : 0);
}

static double inverse_of(double size) { return size > 0 ? 1 / size : 0; }

/* A node on the wall has half a cell. Its sizes are given twice over, with its face mirrored, as
 * the guard cells and the totals expect. */
pic_ring pic_ring_of(const pic_setup *setup, int mode, int64_t node) {
    const int64_t cells = setup->grid.axes[0].cells, face = silt_min(node, cells - 1);
    const double radius = (double)node, area = face_area(setup, mode, face);
    pic_ring ring = {radius,
                     inverse_of(radius),
                     inverse_of(radius + 0.5),
                     {1, area, radius},
                     {0},
                     mode == 0 ? 1 : area / ((double)face + 0.5)};
    if (node < 0)
        return (pic_ring){0};
    if (node < cells && mode > 0)
        ring.areas[0] = area - face_area(setup, mode, node - 1);
    else if (node < cells)
        ring.areas[2] = charge_within(setup, node) - charge_within(setup, node - 1);
    else if (mode == 0 && setup->walls[0][PIC_ABOVE] == PIC_REFLECT)
        ring.areas[2] = radius * radius - 2 * charge_within(setup, node - 1);
    ring.areas[0] *= node > 0;
    for (int a = 0; a < 3; a++)
        ring.inverse_areas[a] = inverse_of(ring.areas[a]);
    return ring;
}

bool pic_place_rings(pic_simulation *simulation) {
    const pic_axis *axis = &simulation->mesh.axes[1];
    const int64_t count = 2 * (axis->cells + 1LL + PIC_GUARDS);
    pic_ring *rings = context_allocate_array(simulation->ctx, count, sizeof *rings);
    TRY(rings);
    for (int64_t k = 0; k < count; k++)
        rings[k] = pic_ring_of(&simulation->setup, (int)(k % 2), axis->first + k / 2 - 1);
    return pic_copy(simulation, (void *)simulation->mesh.rings, rings,
                    (size_t)count * sizeof *rings);
}

/* One row of a tridiagonal Laplacian: -(inner*(x - x[-1]) + outer*(x - x[1]) + own*x)/size. */
typedef struct radial_row {
    double inner, outer, own, size;
} radial_row;

/* For a potential or E's z component, which lie on nodes. */
static radial_row row_on_node(const pic_setup *setup, int mode, int64_t node) {
    const pic_ring ring = pic_ring_of(setup, mode, node);
    const double share = node == setup->grid.axes[0].cells ? 0.5 : 1;
    return (radial_row){face_area(setup, mode, node - 1), share < 1 ? 0 : ring.areas[1],
                        share * mode * mode * ring.areas[0] * ring.inverse_radius,
                        share * ring.areas[2]};
}

/* For B's z component, which lies on faces. */
static radial_row row_on_face(const pic_setup *setup, int mode, int64_t node) {
    const pic_ring ring = pic_ring_of(setup, mode, node), next = pic_ring_of(setup, mode, node + 1);
    const double outer = next.radius * next.inverse_areas[0];
    const bool is_last = node + 1 == setup->grid.axes[0].cells;
    return (radial_row){ring.radius * ring.inverse_areas[0], is_last ? 0 : outer,
                        mode * mode * ring.inverse_face_radius / ring.height +
                            (is_last ? 2 * outer : 0),
                        (ring.radius + 0.5) / ring.height};
}

/* By Sturm's test: whether all pivots of the bound less the Laplacian are positive. */
static bool bounds_eigenvalues(const pic_setup *setup, int mode, bool on_faces, double bound) {
    double pivot = INFINITY;
    for (int64_t node = !on_faces && mode > 0;
         node < setup->grid.axes[0].cells + !on_faces && pivot > 0; node++) {
        const radial_row row = (on_faces ? row_on_face : row_on_node)(setup, mode, node);
        pivot =
            bound * row.size - (row.inner + row.outer + row.own) - row.inner * row.inner / pivot;
    }
    return pivot > 0;
}

/* It belongs to a wave that clings to the axis, so further cells than these do not change it. */
enum { MOST_STIFF_CELLS = 256 };

double pic_radial_stiffness(const pic_setup *given) {
    pic_setup setup = *given;
    const int highest = setup.modes - 1;
    double lower = 4, upper = 16 + 8.0 * highest * highest;
    setup.grid.axes[0].cells = silt_min(setup.grid.axes[0].cells, MOST_STIFF_CELLS);
    while (upper - lower > 0x1p-50 * upper) {
        const double middle = (lower + upper) / 2;
        bool bounds = true;
        for (int kind = 0; kind < 4; kind++)
            bounds &= bounds_eigenvalues(&setup, kind / 2 * highest, kind % 2, middle);
        *(bounds ? &upper : &lower) = middle;
    }
    return upper;
}

/* The flux into the free space beyond an open wall, for a potential of 1 on it. That space is taken
 * as a ladder of ever wider cells, out to where nothing of the field is left. */
static double flux_outside(double wall, int mode, double along_z) {
    const double growth = 1.1, reach = fmin(1e4 * wall, 20 / sqrt(along_z));
    const double first = fmin(0.25, reach / 100);
    double flux = INFINITY;
    for (int rung = (int)ceil(log(reach / first) / log(growth)); rung >= 0; rung--) {
        const double width = first * pow(growth, rung);
        const double middle = wall + (width - first) / (growth - 1) + width / 2;
        const double leak = (along_z * middle + mode * mode / middle) * width / 2;
        flux = leak + 1 / (width / middle + 1 / (flux + leak));
    }
    return flux;
}

/* By elimination from the axis outwards. */
void pic_solve_radially(const pic_setup *setup, int mode, double along_z, double *values,
                        int64_t stride, double *scratch) {
    const int64_t cells = setup->grid.axes[0].cells;
    const bool is_open = setup->field_walls[0][PIC_ABOVE] == PIC_OPEN;
    for (int64_t node = 0; node <= cells; node++) {
        const radial_row row = row_on_node(setup, mode, node);
        const bool is_held = node == cells ? !is_open : node == 0 && mode > 0;
        const double pivot =
            row.inner * (1 - (node > 0 ? scratch[node - 1] : 0)) + row.outer + row.own +
            along_z * row.size +
            (node == cells && is_open ? flux_outside((double)cells, mode, along_z) : 0);
        double *own = values + 2 * node * stride;
        scratch[node] = is_held ? 0 : row.outer / pivot;
        for (int part = 0; part < 2;
             part++) /* on the wall, the charge was packed as a whole cell's */
            own[part] = is_held ? 0
                                : (row.size * (node == cells ? 2 : 1) * own[part] +
                                   (node > 0 ? row.inner * own[part - 2 * stride] : 0)) /
                                      pivot;
    }
    for (int64_t node = cells - 1; node >= 0; node--)
        for (int part = 0; part < 2; part++)
            values[2 * node * stride + part] +=
                scratch[node] * values[2 * (node + 1) * stride + part];
}

#endif

/* The Green's function of free space, integrated over a cell (Qiang et al., Phys. Rev. ST Accel.
 * Beams 9, 044204, 2006).
 *
 * For moving charge, space is stretched by gamma along the motion, which makes a cell a
 * parallelepiped. Its integral is a signed sum over its corners of one function, with a term for
 * each edge of each face (Wilton et al., IEEE Trans. Antennas Propag. 32, 276, 1984). */
#include "pic/fields/poisson.h"

typedef struct green_making {
    pic_extension grid;
    pic_fft_arrays arrays; /* the spectrum holds the corners at first */
    double *green;
    /* Each of these lengths is a linear function of a corner's place in cells. A face is named by
     * the axis that it lies across, and its two kinds of edge follow that axis in turn. */
    double along[3][3];     /* an edge in the direction of each axis */
    double height[3][3];    /* above each face */
    double offset[3][2][3]; /* from each edge, within each face */
    double factor;
} green_making;

SILT_INLINE double dot(const double *a, const double *b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* Of 1/r over space, or of -log(r) over a plane. */
SILT_INLINE double corner_term(const green_making *with, int dimensions, const double *place) {
    double sum = 0;
    SILT_UNROLL
    for (int edge = 0; edge < 6; edge++) {
        const int face = edge / 2;
        const double l = dot(with->along[(face + 1 + edge % 2) % 3], place);
        const double d = dot(with->offset[face][edge % 2], place);
        const double h = dot(with->height[face], place);
        const double square = d * d + h * h, r = sqrt(square + l * l);
        if (d == 0 || (dimensions == 2 && face > 0))
            continue;
        sum += dimensions == 2 ? -d * (l * (log(r) - 1.5) + d * atan(l / d))
                               : h * (d * asinh(l / sqrt(square)) -
                                      fabs(h) * atan(d * l / (square + fabs(h) * r)));
    }
    return 0.5 * sum;
}

/* Points past the middle of the padded grid stand for negative distances. So the corners of the
 * rank's points start from the first one's, and may start again at the lowest. */
SILT_INLINE int32_t corners_along(const pic_mesh *mesh, const pic_extension *grid, int a) {
    return grid->held[a] + 2 * pic_has_axis(mesh, a);
}

SILT_INLINE int32_t first_corner(const pic_extension *grid, int a) {
    return (grid->first[a] + grid->cells[a]) % grid->sizes[a];
}

PIC_LOOP(integrate_to_corners, green_making) {
    const pic_extension *grid = &with->grid;
    int32_t at[3];
    double place[3];
    pic_unravel(index, corners_along(mesh, grid, 1), corners_along(mesh, grid, 2), at);
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const int32_t corner = (first_corner(grid, a) + at[a]) % (grid->sizes[a] + 1);
        place[a] = pic_has_axis(mesh, a) ? corner - grid->cells[a] - 0.5 : 0;
    }
    with->arrays.spectrum[index] = corner_term(with, mesh->dimensions, place);
}

PIC_LOOP(integrate_over_cells, green_making) {
    const pic_extension *grid = &with->grid;
    const int64_t row = corners_along(mesh, grid, 2), plane = row * corners_along(mesh, grid, 1);
    int32_t at[3];
    pic_unravel(index, grid->held[1], grid->row, at);
    if (at[2] >= grid->held[2])
        return;
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        at[a] += first_corner(grid, a) + at[a] >= grid->sizes[a];
    const double *low = with->arrays.spectrum + at[0] * plane + at[1] * row + at[2];
    double integral = (low[row + 1] - low[row]) - (low[1] - low[0]);
    if (mesh->dimensions == 3)
        integral =
            (low[plane + row + 1] - low[plane + row]) - (low[plane + 1] - low[plane]) - integral;
    with->arrays.real[index] = with->factor * integral;
}

/* The function is even, so its spectrum is real. */
PIC_LOOP(keep_green, green_making) {
    with->green[index] = with->arrays.spectrum[2 * (int64_t)index];
}

#if PIC_HOST

/* The function only sets phi on the walls, so it is kept until gamma*beta has changed by about this
 * share. Rounding to such steps makes it independent of the run's past. */
#define VELOCITY_STEP 0x1p-8

int64_t pic_corners_of(const pic_simulation *simulation, const pic_extension *grid) {
    int64_t corners = 1;
    for (int a = 0; a < 3; a++)
        corners *= corners_along(&simulation->mesh, grid, a);
    return corners;
}

/* gamma*beta, of the motion within the grid's axes. */
static void round_velocity(const pic_mesh *mesh, const double *beta, double *velocity) {
    for (int a = 0; a < 3; a++)
        velocity[a] = pic_has_axis(mesh, a) ? beta[a] : 0;
    const double gamma = 1 / sqrt(1 - dot(velocity, velocity));
    for (int a = 0; a < 3; a++)
        velocity[a] = sinh(VELOCITY_STEP * rint(asinh(gamma * velocity[a]) / VELOCITY_STEP)) + 0.0;
}

static void cross(const double *a, const double *b, double *product) {
    for (int i = 0; i < 3; i++)
        product[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}

/* How far each of the cell's edges reaches in a direction. */
static void project(double edges[3][3], const double *direction, double *lengths) {
    for (int a = 0; a < 3; a++)
        lengths[a] = dot(edges[a], direction) / sqrt(dot(direction, direction));
}

static void describe_cell(const pic_simulation *simulation, const double *u, green_making *cell) {
    const double gamma = sqrt(1 + dot(u, u));
    double edges[3][3], normal[3], inward[3];
    for (int a = 0; a < 3; a++)
        for (int i = 0; i < 3; i++)
            edges[a][i] = ((a == i) + u[a] * u[i] / (gamma + 1)) *
                          (pic_has_axis(&simulation->mesh, a) ? simulation->frame.spacing[a] : 1);
    for (int a = 0; a < 3; a++) {
        const double *first = edges[(a + 1) % 3], *second = edges[(a + 2) % 3];
        project(edges, edges[a], cell->along[a]);
        cross(first, second, normal);
        project(edges, normal, cell->height[a]);
        cross(normal, first, inward);
        project(edges, inward, cell->offset[a][0]);
        cross(second, normal, inward);
        project(edges, inward, cell->offset[a][1]);
    }
}

bool pic_update_green(pic_simulation *simulation, const pic_extension *grid, pic_fft_arrays arrays,
                      pic_green *green) {
    const pic_mesh *mesh = &simulation->mesh;
    const int64_t modes = pic_modes_of(grid);
    const double points = (double)grid->sizes[0] * grid->sizes[1] * grid->sizes[2];
    double u[3];
    round_velocity(mesh, grid->beta, u);
    bool is_kept = green->spectrum.data != NULL;
    for (int a = 0; a < 3; a++) {
        is_kept &= u[a] == green->velocity[a];
        green->velocity[a] = u[a];
    }
    if (is_kept)
        return true;
    green_making cell = {
        .grid = *grid,
        .arrays = arrays,
        .green = pic_buffer_room(simulation, &green->spectrum, (size_t)modes * sizeof(double)),
        .factor = 1 / ((mesh->dimensions == 3 ? 4 : 2) * PIC_PI * mesh->eps0 * points)};
    describe_cell(simulation, u, &cell);
    return cell.green &&
           integrate_to_corners(simulation, pic_up_to(pic_corners_of(simulation, grid)), cell) &&
           integrate_over_cells(simulation, pic_up_to(pic_points_of(grid)), cell) &&
           pic_apply_fft(simulation, grid, arrays, false) &&
           keep_green(simulation, pic_up_to(modes), cell);
}

#endif

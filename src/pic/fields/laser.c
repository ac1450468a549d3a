/* Lasers. Each enters through a sheet of electric current on a plane of nodes, and one of magnetic
 * current half a cell behind. Together they give the laser's field ahead and none behind: the
 * total-field/scattered-field method.
 *
 * The sheets hold charge while they shine. It is the time integral of the laser's field, so a
 * Gaussian pulse is given an integral of 0, and leaves none. */
#include "pic/loop.h"
#include "pic/particles/angles.h"

typedef struct phasor {
    double re, im;
} phasor;

SILT_INLINE phasor phasor_of(double re, double im) {
    const phasor made = {re, im};
    return made;
}

SILT_INLINE phasor phasor_times(phasor a, phasor b) {
    return phasor_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

SILT_INLINE phasor phasor_inverse(phasor a) {
    const double square = a.re * a.re + a.im * a.im;
    return phasor_of(a.re / square, -a.im / square);
}

/* Vectors are in the grid's frame. */
typedef struct pic_antenna {
    int normal;
    int64_t node;     /* of the electric sheet, in the whole grid before any window moves */
    double corner[3]; /* the grid's lower one, from `origin` */
    double origin[3]; /* where the beam's axis meets the plane */
    double spacing[3], direction[3];
    const pic_program *programs; /* on the device, for E along x, y and z; NULL for a Gaussian */
    int directions[3];
    /* A Gaussian pulse. `wave` and `slowness` are those of the grid's own plane wave. */
    double wave[3], slowness[3];
    double major[3], minor[3]; /* of the ellipse that E runs round */
    double omega, duration, peak_time, phase;
    double mean; /* of the carrier under the envelope */
    double waist, rayleigh_length, focus;
    double last_time; /* after which it is below rounding */
} pic_antenna;

typedef struct laser_sheet {
    pic_antenna antenna;
    pic_node_box nodes;       /* one plane of them */
    bool magnetic;            /* the sheet adds to B, from the laser's E */
    double time, ramp, slope; /* a pulse that is on at t = 0 rises with this ramp instead */
    double *background;
} laser_sheet;

SILT_INLINE double cross_component(const double *u, const double *v, int a) {
    return u[(a + 1) % 3] * v[(a + 2) % 3] - u[(a + 2) % 3] * v[(a + 1) % 3];
}

/* Envelope times carrier. The ramp acts on their integral, which therefore still ends at 0. */
SILT_INLINE phasor pulse_at(const laser_sheet *sheet, double retarded) {
    const pic_antenna *laser = &sheet->antenna;
    const double age = retarded / laser->duration, envelope = exp(-age * age);
    /* Two terms of the integral's series, over the pulse itself. */
    const phasor first = phasor_inverse(phasor_of(-2 * age / laser->duration, laser->omega));
    const phasor square = phasor_times(first, first);
    const double bend = -2 / (laser->duration * laser->duration);
    const phasor integral = phasor_times(first, phasor_of(1 + bend * square.re, bend * square.im));
    const phasor wave = phasor_times(
        phasor_of(cos(laser->omega * retarded), sin(laser->omega * retarded)),
        phasor_of(sheet->ramp + sheet->slope * integral.re, sheet->slope * integral.im));
    return phasor_of(envelope * (wave.re - sheet->ramp * laser->mean), envelope * wave.im);
}

/* Component m of E or c*B in a paraxial beam, with the field along its path that a focus has. */
SILT_INLINE double gaussian_field(const pic_mesh *mesh, const laser_sheet *sheet, const double r[3],
                                  int m) {
    const pic_antenna *laser = &sheet->antenna;
    double along = 0, delay = 0, square = 0, on_major = 0, on_minor = 0, major[3], minor[3];
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        along += r[a] * laser->direction[a];
        delay += r[a] * laser->slowness[a];
        major[a] =
            sheet->magnetic ? laser->major[a] : cross_component(laser->wave, laser->major, a);
        minor[a] =
            sheet->magnetic ? laser->minor[a] : cross_component(laser->wave, laser->minor, a);
    }
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const double across = r[a] - along * laser->direction[a];
        square += across * across;
        on_major += across * major[a];
        on_minor += across * minor[a];
    }
    phasor field = phasor_of(major[m], -minor[m]);
    double size = 1, phase = laser->phase;
    if (laser->waist > 0) {
        const double before = (laser->focus - along) / laser->rayleigh_length;
        const double half_dimensions = 0.5 * (mesh->dimensions + mesh->cylindrical - 1);
        const phasor narrowing = phasor_inverse(phasor_of(1, before));
        const phasor forward = phasor_times(phasor_of(on_minor, on_major), narrowing);
        square /= laser->waist * laser->waist;
        size = exp(0.5 * half_dimensions * log(narrowing.re) - square * narrowing.re);
        phase -= half_dimensions * atan(before) + square * narrowing.im;
        field.re += laser->wave[m] * forward.re / laser->rayleigh_length;
        field.im += laser->wave[m] * forward.im / laser->rayleigh_length;
    }
    field = phasor_times(field, phasor_of(size * cos(phase), size * sin(phase)));
    return phasor_times(field, pulse_at(sheet, sheet->time - laser->peak_time - delay)).re;
}

/* The same from expressions on the plane, of a wave that all goes one way. */
SILT_INLINE double given_field(const pic_mesh *mesh, const laser_sheet *sheet, const double r[3],
                               int m) {
    const pic_antenna *laser = &sheet->antenna;
    double variables[PIC_VARIABLES] = {0}, delay = 0, field = 0;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        variables[laser->directions[a]] = laser->origin[a] + (a == laser->normal ? 0 : r[a]);
        delay += a == laser->normal ? r[a] * laser->direction[a] * mesh->inverse_c : 0;
    }
    variables[PIC_TIME] = fmax(sheet->time - delay, 0.0);
    SILT_ROLLED
    for (int a = 0; a < 3; a++) {
        const double unit[3] = {(double)(a == 0), (double)(a == 1), (double)(a == 2)};
        const double share = sheet->magnetic ? unit[m] : cross_component(laser->direction, unit, m);
        if (share != 0)
            field += share * pic_interpret(&laser->programs[laser->directions[a]], variables, NULL);
    }
    if (!(fabs(field) <= DBL_MAX))
        pic_note_fault(mesh, &mesh->faults->laser);
    return field;
}

/* On a cylindrical grid, r[1] leads to a ring, and this gives one term of the field round it. */
SILT_INLINE double incident_field(const pic_mesh *mesh, const laser_sheet *sheet, int term,
                                  const double r[3], int m) {
    const pic_antenna *laser = &sheet->antenna;
    const int angles = mesh->cylindrical ? pic_angles_of(pic_mode_of(mesh->terms)) : 1;
    double sum = 0;
    SILT_ROLLED
    for (int k = 0; k < angles * (1 + mesh->cylindrical); k++) {
        double at[3] = {r[0], r[1], r[2]}, weight = 1;
        if (mesh->cylindrical) {
            const int angle = k / 2, multiple = angle * pic_mode_of(term) % angles;
            const pic_phase_f64 own =
                SILT_F64(pic_phase_of)((double)angle / angles - (2 * angle > angles));
            const pic_phase_f64 wave =
                SILT_F64(pic_phase_of)((double)multiple / angles - (2 * multiple > angles));
            at[0] = (r[1] + laser->origin[1]) * own.sine - laser->origin[0];
            at[1] = (r[1] + laser->origin[1]) * own.cosine - laser->origin[1];
            weight = (k % 2 == m ? own.cosine
                      : m == 1   ? own.sine
                                 : -own.sine) *
                     SILT_F64(pic_term_weight)(term, wave) * (term > 0 ? 2 : 1) / angles;
        }
        const int component = mesh->cylindrical ? k % 2 : m;
        sum += weight * (laser->programs ? given_field(mesh, sheet, at, component)
                                         : gaussian_field(mesh, sheet, at, component));
    }
    return sum;
}

/* A guard plane's is that of the node which it stands for. */
SILT_INLINE int32_t node_in_grid(const pic_axis *axis, int32_t node) {
    const int32_t whole = axis->first + node, cells = axis->grid_cells;
    return axis->walls[PIC_BELOW] == PIC_NEIGHBOUR && whole < 0        ? whole + cells
           : axis->walls[PIC_ABOVE] == PIC_NEIGHBOUR && whole >= cells ? whole - cells
                                                                       : whole;
}

/* Each sheet corrects the one term of a curl that reaches across the plane. */
PIC_LOOP(add_sheet, laser_sheet) {
    const pic_antenna *laser = &with->antenna;
    const pic_node node = pic_node_in_box(mesh, &with->nodes, index, 1);
    const int n = laser->normal;
    const double forwards = laser->direction[n] > 0 ? 1 : -1;
    const double factor =
        forwards * mesh->axes[n].light_step * (with->magnetic ? 0.5 * mesh->inverse_c : -1);
    void *field = with->magnetic ? mesh->b : mesh->e;
    SILT_ROLLED
    for (int turn = 1; turn <= 2; turn++) {
        const int a = (n + turn) % 3, m = 3 - n - a;
        double r[3];
        SILT_UNROLL
        for (int k = 0; k < 3; k++) {
            const double cells = k == n ? (double)laser->node - (with->magnetic ? 0 : forwards / 2)
                                        : mesh->axes[k].moved +
                                              node_in_grid(&mesh->axes[k], node.at[k]) +
                                              (k == (with->magnetic ? m : a) ? 0.5 : 0);
            r[k] = laser->corner[k] + cells * laser->spacing[k];
        }
        const double incident = incident_field(mesh, with, node.at[0], r, m);
        pic_put(mesh, field, node.entry, a,
                pic_get(mesh, field, node.entry, a) + (turn == 2 ? factor : -factor) * incident);
    }
    if (!with->magnetic)
        with->background[node.entry] = PIC_NEVER_CHECKED;
}

#if PIC_HOST

/* In durations. Beyond this, an envelope is below rounding. */
#define PULSE_REACH 6.1

/* In periods. */
#define RAMP_LENGTH 2.0

static void scale_vector(double vector[3], double factor) {
    for (int a = 0; a < 3; a++)
        vector[a] *= factor;
}

static double dot(const double *u, const double *v) {
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2];
}

/* The sheets cancel behind the plane only for a wave that obeys the grid's dispersion. */
static bool match_the_grid(const pic_simulation *simulation, int number, pic_antenna *made) {
    const double c = simulation->setup.c, dt = simulation->setup.dt;
    const double k = made->omega / c, grid_k = 2 * sin(made->omega * dt / 2) / (c * dt);
    const int n = made->normal;
    for (int a = 0; a < 3; a++) {
        const double h = made->spacing[a];
        made->slowness[a] = made->direction[a] / c;
        made->wave[a] = a == n || h == 0 ? 0 : 2 * sin(k * made->direction[a] * h / 2) / h / grid_k;
    }
    made->wave[n] = copysign(sqrt(1 - dot(made->wave, made->wave)), made->direction[n]);
    const double h = made->spacing[n];
    made->slowness[n] = 2 * asin(made->wave[n] * grid_k * h / 2) / h / made->omega;
    return (isfinite(made->slowness[n]) && made->omega * dt < PIC_PI) ||
           REFUSE(simulation->ctx,
                  "fields.lasers.%d.wavelength: is too short to travel on this grid; raise "
                  "grid.cells to 10 or more a wavelength",
                  number);
}

static bool describe_pulse(const pic_simulation *simulation, int number, pic_antenna *made) {
    const pic_laser *given = &simulation->setup.lasers[number];
    const pic_frame *frame = &simulation->frame;
    const bool has_waist = given->waist > 0 && simulation->mesh.dimensions > 1;
    const int n = made->normal;
    made->omega = 2 * PIC_PI * simulation->setup.c / given->wavelength;
    made->duration = given->duration;
    made->peak_time = given->peak_time;
    made->phase = given->phase;
    made->waist = has_waist ? given->waist : 0;
    made->rayleigh_length = PIC_PI * given->waist * given->waist / given->wavelength;
    made->focus = (given->focus - given->plane) / made->direction[n];
    /* A plane wave along an axis leaves no charge, whatever its integral. */
    if (has_waist || fabs(made->direction[n]) < 1)
        made->mean = exp(-pow(made->omega * made->duration / 2, 2));
    TRY(match_the_grid(simulation, number, made));
    for (int a = 0; a < 3; a++)
        made->major[a] = given->polarization[frame->directions[a]];
    const double along = dot(made->major, made->wave);
    for (int a = 0; a < 3; a++)
        made->major[a] -= along * made->wave[a];
    scale_vector(made->major, given->peak_field / sqrt(dot(made->major, made->major)));
    made->last_time = given->peak_time + PULSE_REACH * given->duration;
    for (int a = 0; a < 3; a++) {
        const double reach = a == n ? 2 * made->spacing[a]
                                    : fabs(made->corner[a]) + frame->upper[a] - frame->lower[a];
        made->minor[a] =
            given->ellipticity * frame->handedness * cross_component(made->wave, made->major, a);
        made->last_time += reach * fabs(made->slowness[a]);
    }
    return true;
}

static bool describe_antenna(pic_simulation *simulation, int number, pic_antenna *made) {
    const pic_laser *given = &simulation->setup.lasers[number];
    const pic_frame *frame = &simulation->frame;
    const int n = pic_first_axis(simulation) + given->axis;
    *made = (pic_antenna){.normal = n, .last_time = INFINITY};
    for (int a = pic_first_axis(simulation); a < 3; a++) {
        made->direction[a] = given->direction[frame->directions[a]];
        made->origin[a] = a == n ? given->plane : given->center[frame->directions[a]];
        made->corner[a] = frame->lower[a] - made->origin[a];
        made->spacing[a] = frame->spacing[a];
    }
    made->origin[0] = simulation->mesh.cylindrical ? given->center[1] : made->origin[0];
    memcpy(made->directions, frame->directions, sizeof made->directions);
    made->node =
        silt_max(silt_min(llrint(-made->corner[n] / frame->spacing[n]), frame->cells[n] - 1), 1);
    if (given->wavelength > 0)
        return describe_pulse(simulation, number, made);
    return (made->programs = pic_place_programs(simulation, given->field, 3));
}

/* It does nothing where the rank lacks the sheet, or once a window has left it behind. */
static bool drive(pic_simulation *simulation, const pic_antenna *laser, bool magnetic,
                  double time) {
    const int n = laser->normal;
    const pic_axis *axis = &simulation->mesh.axes[n];
    const int64_t whole = laser->node - (int64_t)axis->moved;
    pic_node_box nodes = pic_advanced_nodes(&simulation->mesh, magnetic);
    int64_t past = whole - (magnetic && laser->direction[n] > 0) - axis->first - nodes.first[n];
    if (simulation->frame.walls[n][PIC_BELOW] == PIC_PERIODIC)
        past = (past + axis->grid_cells) % axis->grid_cells;
    if (whole < 1 || past < 0 || past >= nodes.extents[n] || time > laser->last_time)
        return true;
    nodes.first[n] += (int32_t)past;
    nodes.extents[n] = 1;
    const double width = RAMP_LENGTH * 2 * PIC_PI / laser->omega / 7, rise = time / width - 3.5;
    const laser_sheet sheet = {*laser,
                               nodes,
                               magnetic,
                               time,
                               erfc(-rise) / 2,
                               exp(-rise * rise) / (sqrt(PIC_PI) * width),
                               pic_field_named(simulation, "background")->data};
    return add_sheet(simulation, (pic_range){pic_runs_in_box(nodes, 1).count, NULL, 32}, sheet);
}

static bool add_sources(pic_simulation *simulation, bool magnetic, double steps) {
    const double time = ((double)simulation->step + steps) * simulation->setup.dt;
    for (int k = 0; k < simulation->setup.laser_count; k++)
        TRY(drive(simulation, &simulation->antennas[k], magnetic, time));
    return true;
}

/* A pulse of no field marks the sheet in the background, which a resumed run needs too. */
static bool start(pic_simulation *simulation) {
    const int count = simulation->setup.laser_count;
    simulation->antennas = context_allocate(simulation->ctx, (size_t)count, sizeof(pic_antenna));
    for (int k = 0; k < count; k++) {
        const pic_antenna *laser = &simulation->antennas[k];
        TRY(describe_antenna(simulation, k, &simulation->antennas[k]));
        const pic_antenna dark = {
            .normal = laser->normal, .node = laser->node, .omega = 1, .duration = 1};
        TRY(drive(simulation, &dark, false, 0));
    }
    return true;
}

static bool has_lasers(const pic_setup *setup) { return setup->laser_count > 0; }

const pic_stage PIC_LASERS = {.applies = has_lasers, .start = start, .add_sources = add_sources};

#endif

/* A particle among a cylindrical grid's azimuthal modes; see mesh.h.
 *
 * Its weight in each term is 1, or the cosine or the sine of the mode's multiple of its angle. The
 * current is Esirkepov's with those as the weights along a third axis, so it conserves charge in
 * every mode (Davidson et al., J. Comput. Phys. 281, 1063, 2015). */

typedef struct PIC_POLAR {
    PIC_PHASE phase;
    SILT_REAL radius; /* in cells */
} PIC_POLAR;

PIC_INLINE PIC_POLAR SILT_TYPED(pic_polar_of)(SILT_REAL held_angle, int32_t cell,
                                              SILT_REAL fraction) {
    const PIC_POLAR polar = {SILT_TYPED(pic_phase_of)(SILT_TYPED(pic_angle_of)(held_angle)),
                             (SILT_REAL)cell + fraction};
    return polar;
}

/* The radial weights that gather E along theta. It is r times that field which is interpolated, so
 * that the gather is the deposit's adjoint. Node 1 also stands for the axis and what lies beyond.
 * `first` is the stencil's first node in the whole grid. */
PIC_INLINE void SILT_TYPED(pic_weigh_by_radius)(int width, int32_t first, SILT_REAL radius,
                                                SILT_REAL *weights) {
    const SILT_REAL least = (SILT_REAL)0x1p-30, inverse = 1 / (radius > least ? radius : least);
    SILT_REAL rest = 1;
    SILT_UNROLL
    for (int k = SILT_MAX_PATH_WIDTH - 1; k >= 0; k--) {
        const SILT_REAL own = weights[k] * (SILT_REAL)(first + k) * inverse;
        weights[k] = k >= width ? 0 : first + k > 1 ? own : rest;
        rest -= weights[k];
    }
}

/* Turns the first two entries of a step into its change of angle and of r. Gives whether the
 * particle passes the axis so closely that its path is to go through, and not round. */
PIC_INLINE bool SILT_TYPED(pic_step_round_axis)(const pic_mesh *mesh, PIC_POLAR from,
                                                const SILT_REAL *velocity, SILT_REAL *step) {
    const SILT_REAL light_step = (SILT_REAL)mesh->axes[1].light_step, least = (SILT_REAL)0x1p-60;
    SILT_REAL move[2] = {velocity[0] * light_step, velocity[1] * light_step};
    SILT_TYPED(pic_turn_vector)(from.phase.cosine, -from.phase.sine, move);
    const SILT_REAL ahead = from.radius + move[1], aside = move[0];
    const SILT_REAL radius = SILT_SQRT(SILT_FMA(ahead, ahead, aside * aside));
    const SILT_REAL both = radius + from.radius + least; /* dividing by it avoids a difference */
    const SILT_REAL beyond = radius + (ahead < 0 ? -ahead : ahead) + least;
    const SILT_REAL inverse = 1 / (both * beyond); /* one division serves both */
    const SILT_REAL rise =
        SILT_FMA(move[1], ahead + from.radius, aside * aside) * (inverse * beyond);
    const SILT_REAL tangent = aside * (inverse * both);
    const SILT_REAL turns = tangent * SILT_TYPED(pic_arctangent_fit)(tangent * tangent);
    step[0] = ahead < 0 ? (SILT_REAL)(aside < 0 ? -0.5 : 0.5) - turns : turns;
    step[1] = rise < -from.radius ? -from.radius : rise;
    return (ahead < 0) & (radius + from.radius < (SILT_REAL)0.99);
}

/* Moves the held angle, and gives the arc that it covers: its middle, and half its length. */
PIC_INLINE void SILT_TYPED(pic_move_angle)(SILT_REAL *held, SILT_REAL turns, SILT_REAL arc[2]) {
    const SILT_REAL start = SILT_TYPED(pic_angle_of)(*held);
    arc[1] = SILT_TYPED(pic_add_angle)(held, turns) / 2;
    arc[0] = start + arc[1];
}

/* One term's path along theta, from the phases of the mode's multiples of an arc. Its flux is in
 * radians, times `charge`. Mode 0 has the sine of the arc instead, which is 0 through the axis. */
PIC_INLINE SILT_PATH SILT_TYPED(pic_path_of_term)(int term, PIC_PHASE middle, PIC_PHASE half,
                                                  SILT_REAL charge) {
    const SILT_REAL weight = SILT_TYPED(pic_term_weight)(term, middle), chord = 2 * half.sine;
    const int mode = pic_mode_of(term);
    SILT_PATH path =
        SILT_TYPED(silt_path_out_of_plane)(charge * chord * (term == 0 ? half.cosine : weight));
    if (mode > 1)
        path.flux[0] /= (SILT_REAL)mode;
    if (term > 0) {
        path.mean[0] = weight * half.cosine;
        path.change[0] = chord * (term % 2 == 1 ? -middle.sine : middle.cosine);
    }
    return path;
}

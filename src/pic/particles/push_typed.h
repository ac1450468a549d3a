/* The push, the move, and what becomes of a particle afterwards. */

PIC_INLINE SILT_REAL SILT_TYPED(pic_square)(const SILT_REAL *v) {
    return SILT_FMA(v[0], v[0], SILT_FMA(v[1], v[1], v[2] * v[2]));
}

PIC_INLINE SILT_REAL SILT_TYPED(pic_gamma)(const pic_mesh *mesh, const SILT_REAL *u) {
    return mesh->relativistic ? SILT_SQRT(1 + SILT_TYPED(pic_square)(u)) : 1;
}

/* to = start + scale * (v × t) */
PIC_INLINE void SILT_TYPED(pic_add_cross)(const SILT_REAL *start, SILT_REAL scale,
                                          const SILT_REAL *v, const SILT_REAL *t, SILT_REAL *to) {
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const int b = (a + 1) % 3, c = (a + 2) % 3;
        to[a] = SILT_FMA(scale, SILT_FMA(v[b], t[c], -(v[c] * t[b])), start[a]);
    }
}

/* The gamma that Vay's and Higuera and Cary's schemes turn with, which solves a quadratic. */
PIC_INLINE SILT_REAL SILT_TYPED(pic_implicit_gamma)(const SILT_REAL *u, const SILT_REAL *b,
                                                    SILT_REAL magnetic) {
    const SILT_REAL turn[3] = {magnetic * b[0], magnetic * b[1], magnetic * b[2]};
    const SILT_REAL square = SILT_TYPED(pic_square)(turn);
    const SILT_REAL along = SILT_FMA(u[0], turn[0], SILT_FMA(u[1], turn[1], u[2] * turn[2]));
    const SILT_REAL half = (1 + SILT_TYPED(pic_square)(u) - square) / 2;
    const SILT_REAL rest = SILT_FMA(along, along, square);
    const SILT_REAL sum = SILT_SQRT(SILT_FMA(half, half, rest)) + (half < 0 ? -half : half);
    return SILT_SQRT(half < 0 ? rest / sum : sum);
}

/* Boris's scheme is half a kick by E, a turn about B, and the other half. Higuera and Cary's (Phys.
 * Plasmas 24, 052104, 2017) turns with another gamma. Vay's (Phys. Plasmas 15, 056701, 2008) takes
 * half the force of B from the old velocity, and half from the new.
 * `electric` and `magnetic` are half the push's q*dt/(m*c) and q*dt/m. */
PIC_INLINE void SILT_TYPED(pic_kick)(const pic_mesh *mesh, pic_pusher pusher,
                                     const SILT_REAL *fields, SILT_REAL electric,
                                     SILT_REAL magnetic, SILT_REAL *u) {
    const bool vay = pusher == PIC_VAY;
    SILT_REAL tangent[3], halfway[3] = {u[0], u[1], u[2]};
    if (vay)
        SILT_TYPED(pic_add_cross)
    (halfway, magnetic / SILT_TYPED(pic_gamma)(mesh, u), halfway, fields + 3, u);
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        u[a] = SILT_FMA(vay ? 2 * electric : electric, fields[a], u[a]);
    const SILT_REAL turning =
        magnetic / (pusher == PIC_BORIS ? SILT_TYPED(pic_gamma)(mesh, u)
                                        : SILT_TYPED(pic_implicit_gamma)(u, fields + 3, magnetic));
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        tangent[a] = turning * fields[3 + a];
    const SILT_REAL scale = (SILT_REAL)(vay ? 1 : 2) / (1 + SILT_TYPED(pic_square)(tangent));
    SILT_TYPED(pic_add_cross)(u, 1, u, tangent, halfway);
    SILT_TYPED(pic_add_cross)(u, scale, halfway, tangent, u);
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        u[a] = vay ? u[a] : SILT_FMA(electric, fields[a], u[a]);
}

PIC_INLINE pic_probe SILT_TYPED(pic_probe_of)(const pic_mesh *mesh, const PIC_RECORD *particle,
                                              const uint64_t *attributes, double time) {
    pic_probe probe = {{0, 0, 0}, {0, 0, 0}, time, attributes, mesh->cylindrical};
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        probe.cells[a] =
            pic_cells_from_start(&mesh->axes[a], particle->cell) + particle->fraction[a];
        probe.momentum[a] = particle->momentum[a];
    }
    if (mesh->cylindrical)
        probe.cells[0] = SILT_TYPED(pic_exact_angle_of)(particle->fraction[0]);
    return probe;
}

PIC_INLINE void SILT_TYPED(pic_external_fields)(const pic_mesh *mesh, const pic_sweep *sweep,
                                                const uint64_t *attributes,
                                                const PIC_RECORD *particle, SILT_REAL fields[6]) {
    SILT_UNROLL
    for (int plane = 0; plane < 6; plane++)
        fields[plane] = (SILT_REAL)sweep->uniform_fields[plane];
    SILT_ROLLED
    for (int k = 0; k < sweep->varying_count; k++) {
        const int plane = pic_varying_plane(sweep, k);
        const pic_probe probe = SILT_TYPED(pic_probe_of)(mesh, particle, attributes, sweep->time);
        const SILT_REAL field = (SILT_REAL)pic_evaluate(sweep->expressions, plane, probe);
        SILT_UNROLL
        for (int other = 0; other < 6; other++) /* indexing would cost the registers */
            fields[other] = other == plane ? field : fields[other];
    }
}

/* `fields` are the external ones, to which it adds the solver's. */
PIC_INLINE void SILT_TYPED(pic_push)(const pic_mesh *mesh, const pic_sweep *sweep,
                                     const pic_patch *patch, const PIC_STENCIL *stencils,
                                     PIC_POLAR at, const uint64_t *attributes, SILT_REAL fields[6],
                                     PIC_RECORD *particle) {
    const bool is_cartesian = mesh->width > 0 && !mesh->cylindrical;
    if (mesh->cylindrical)
        SILT_TYPED(pic_gather_terms)(mesh, patch, stencils, at, fields);
    SILT_UNROLL
    for (int plane = 0; plane < 3; plane++)
        fields[plane] += is_cartesian ? SILT_TYPED(pic_gather)(mesh, patch, plane, stencils) : 0;
    if (is_cartesian && (mesh->staggered || !mesh->lacks_b)) {
        SILT_UNROLL
        for (int plane = 3; plane < 6; plane++)
            fields[plane] += SILT_TYPED(pic_gather)(mesh, patch, plane, stencils);
    }
    const double magnetic =
        pic_charge_over_mass(sweep, attributes) * (0.5 * sweep->kick * mesh->dt);
    const SILT_REAL electric = (SILT_REAL)(magnetic * mesh->inverse_c);
    SILT_TYPED(pic_kick)
    (mesh, sweep->pusher, fields, electric, (SILT_REAL)magnetic, particle->momentum);
}

/* Moves the particle by whole cells and fractions. `stencils` receives those of its new place as
 * if there were no boundaries, if that is within a cell. Returns whether it is, and the
 * particle has met no wall. An angle has been moved already. */
PIC_INLINE bool SILT_TYPED(pic_move)(const pic_mesh *mesh, const pic_patch *patch,
                                     const SILT_REAL *step, PIC_RECORD *particle,
                                     PIC_STENCIL *stencils) {
    SILT_REAL reaches[3];
    uint32_t packed = 0;
    bool near = true, gone = false;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const pic_axis *axis = &mesh->axes[a];
        if (mesh->cylindrical && a == 0) {
            reaches[0] = particle->fraction[0];
            stencils[0] = SILT_TYPED(pic_stencil_at)(mesh, 0, 0, step[0]);
            continue;
        }
        const SILT_REAL reach = particle->fraction[a] + step[a], whole = SILT_FLOOR(reach);
        const bool adjoins = whole >= -1 && whole <= 1;
        const int32_t was = pic_cell_along(axis, particle->cell);
        int32_t cell = was + (adjoins ? (int32_t)whole : 0);
        reaches[a] = reach;
        particle->fraction[a] = reach - whole;
        stencils[a] = SILT_TYPED(pic_stencil_at)(mesh, a, cell - patch->origin[a], reach - whole);
        if (pic_has_axis(mesh, a) && (!adjoins || (uint32_t)cell >= (uint32_t)axis->cells)) {
            const pic_landing landed =
                pic_meet_walls(axis->first + was + (double)whole, reach - whole, axis->grid_cells,
                               axis->grid_walls[PIC_BELOW], axis->grid_walls[PIC_ABOVE]);
            cell = landed.cell < 0 ? -1 : pic_cell_in_slab(axis, landed.cell);
            particle->fraction[a] = (SILT_REAL)landed.fraction;
            if (!mesh->cylindrical || a == 2)
                particle->momentum[a] =
                    landed.mirrored ? -particle->momentum[a] : particle->momentum[a];
            else if (landed.mirrored)
                SILT_TYPED(pic_reverse_radially)
            (SILT_TYPED(pic_angle_of)(particle->fraction[0]), particle->momentum);
            near &= adjoins && !pic_is_wall(axis->walls[PIC_BELOW]);
        }
        gone |= cell < 0;
        packed |= pic_packed_along(axis, cell);
    }
    SILT_UNROLL
    for (int a = 0; a < 3; a++)
        particle->fraction[a] = gone ? reaches[a] : particle->fraction[a];
    particle->cell = gone ? pic_gone_from(particle->cell) : packed;
    return near;
}

/* Gives the velocity over c, and the step in cells. Returns whether they are finite. */
PIC_INLINE bool SILT_TYPED(pic_step_of)(const pic_mesh *mesh, const SILT_REAL *momentum,
                                        SILT_REAL *velocity, SILT_REAL *step) {
    const SILT_REAL inverse_gamma = 1 / SILT_TYPED(pic_gamma)(mesh, momentum);
    /* Rounding must not carry a particle at the speed of light past a whole cell. */
    const SILT_REAL longest = (SILT_REAL)(mesh->wide ? 1 - 0x1p-50 : 1 - 0x1p-21);
    SILT_REAL check = SILT_TYPED(pic_square)(momentum);
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        velocity[a] = momentum[a] * inverse_gamma;
        step[a] = pic_has_axis(mesh, a) ? velocity[a] * (SILT_REAL)mesh->axes[a].light_step : 0;
        check += step[a];
        if (mesh->staggered) {
            step[a] = step[a] > longest ? longest : step[a];
            step[a] = step[a] < -longest ? -longest : step[a];
        }
    }
    return isfinite(check);
}

PIC_INLINE bool SILT_TYPED(pic_outruns_light)(const pic_mesh *mesh, const SILT_REAL *momentum) {
    return mesh->staggered && !mesh->relativistic && SILT_TYPED(pic_square)(momentum) > 1;
}

/* As pic_step_of, but false, with the fault noted, if the step cannot be taken. */
PIC_INLINE bool SILT_TYPED(pic_stride)(const pic_mesh *mesh, const PIC_RECORD *particle,
                                       SILT_REAL *velocity, SILT_REAL *step) {
    if (!SILT_TYPED(pic_step_of)(mesh, particle->momentum, velocity, step)) {
        pic_note_fault(mesh, &mesh->faults->particle);
        return false;
    }
    if (SILT_TYPED(pic_outruns_light)(mesh, particle->momentum)) {
        pic_note_fault(mesh, &mesh->faults->speed);
        return false;
    }
    return true;
}

PIC_INLINE PIC_PATH SILT_TYPED(pic_advance)(const pic_mesh *mesh, const pic_sweep *sweep,
                                            const pic_patch *patch, const PIC_STENCIL *from,
                                            PIC_POLAR at, uint64_t *attributes, SILT_REAL charge,
                                            PIC_RECORD *particle) {
    SILT_REAL velocity[3], step[3], arc[2];
    PIC_STENCIL to[3];
    if (!SILT_TYPED(pic_stride)(mesh, particle, velocity, step))
        return SILT_TYPED(pic_path_between)(mesh, from, from, 0);
    const bool goes_through =
        mesh->cylindrical && SILT_TYPED(pic_step_round_axis)(mesh, at, velocity, step);
    if (sweep->phase) {
        pic_probe middle =
            SILT_TYPED(pic_probe_of)(mesh, particle, attributes, sweep->time + mesh->dt / 2);
        SILT_UNROLL
        for (int a = 0; a < 3; a++)
            middle.cells[a] += 0.5 * step[a];
        const double phase = silt_bits_double(attributes[sweep->phase]) -
                             pic_evaluate(sweep->expressions, PIC_OMEGA, middle) * mesh->dt;
        attributes[sweep->phase] = silt_double_bits(phase);
        if (!(fabs(phase) <= DBL_MAX))
            pic_note_fault(mesh, &mesh->faults->particle);
    }
    if (mesh->cylindrical)
        SILT_TYPED(pic_move_angle)(&particle->fraction[0], step[0], arc);
    const bool near = SILT_TYPED(pic_move)(mesh, patch, step, particle, to);
    if (mesh->cylindrical) {
        if (goes_through) {
            to[0].first = 1;
            to[1] = SILT_TYPED(pic_stencil_at)(mesh, 1, -1, 1 - particle->fraction[1]);
        }
        PIC_PATH path = SILT_TYPED(pic_path_between)(mesh, from, to, charge);
        path.past[0][0] = arc[0];
        path.past[1][0] = arc[1];
        return path;
    }
    if (mesh->staggered) {
        SILT_UNROLL
        for (int a = 0; a < 3; a++)
            to[a].past = pic_has_axis(mesh, a) ? to[a].past : velocity[a];
        return SILT_TYPED(pic_path_between)(mesh, from, to, charge);
    }
    if (!near && charge != 0 && particle->cell < PIC_GONE)
        SILT_TYPED(pic_deposit_charge_afar)(mesh, particle, charge);
    return SILT_TYPED(pic_path_between)(mesh, to, to, near ? charge : 0);
}

PIC_INLINE void SILT_TYPED(pic_report)(const pic_mesh *mesh, const pic_store *store,
                                       const pic_sweep *sweep, const PIC_RECORD *particle,
                                       const uint64_t *attributes, int64_t place) {
    pic_probe probe = SILT_TYPED(pic_probe_of)(mesh, particle, attributes, 0);
    if (mesh->cylindrical)
        pic_leave_polar(probe.cells);
    SILT_ROLLED
    for (int k = 0; sweep->attributes && k < store->attribute_count; k++)
        sweep->attributes[k * sweep->count + place] = attributes[k];
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        if (sweep->centred)
            ((SILT_REAL *)sweep->centred)[3 * place + a] = particle->momentum[a];
        if (sweep->position[a]) /* rounding must not put a particle on the upper edge outside it */
            sweep->position[a][place] =
                fmin(sweep->lower[a] + probe.cells[a] * sweep->spacing[a], sweep->upper[a]);
        if (sweep->momentum[a])
            sweep->momentum[a][place] = probe.momentum[a] * mesh->c;
    }
}

/* Does the sweep's action on the record in `slot`, which is number `index` of the tile. The caller
 * deposits the path, and posts the particle if it `leaves`. */
PIC_INLINE PIC_PATH SILT_TYPED(pic_visit)(const pic_mesh *mesh, const pic_store *store,
                                          const pic_sweep *sweep, const pic_patch *patch,
                                          uint32_t tile, uint32_t index, int64_t slot,
                                          PIC_RECORD particle, bool *leaves) {
    uint64_t *attributes = pic_attributes_at(store, store->pool, slot);
    SILT_REAL fields[6] = {0, 0, 0, 0, 0, 0};
    if (sweep->kick != 0) /* first, while little else is held in registers */
        SILT_TYPED(pic_external_fields)(mesh, sweep, attributes, &particle, fields);
    const SILT_REAL share = SILT_TYPED(pic_charge_share)(sweep, &particle, attributes);
    const SILT_REAL charge =
        mesh->width > 0 && sweep->deposits ? share * (SILT_REAL)PIC_FULL_SCALE : 0;
    PIC_STENCIL stencils[3];
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const int32_t cell = pic_cell_along(&mesh->axes[a], particle.cell) - patch->origin[a];
        stencils[a] = SILT_TYPED(pic_stencil_at)(mesh, a, cell, particle.fraction[a]);
    }
    PIC_POLAR at = {{1, 0}, 0};
    if (mesh->cylindrical) {
        stencils[0].past = SILT_TYPED(pic_angle_of)(particle.fraction[0]);
        at = SILT_TYPED(pic_polar_of)(particle.fraction[0],
                                      mesh->axes[1].first +
                                          pic_cell_along(&mesh->axes[1], particle.cell),
                                      particle.fraction[1]);
    }
    if (sweep->kick != 0)
        SILT_TYPED(pic_push)(mesh, sweep, patch, stencils, at, attributes, fields, &particle);
    PIC_PATH path = SILT_TYPED(pic_path_between)(mesh, stencils, stencils, charge);
    *leaves = false;
    if (sweep->action == PIC_OBSERVE) {
        const int64_t place = (int64_t)store->now.before[tile] + index;
        SILT_TYPED(pic_report)(mesh, store, sweep, &particle, attributes, place);
        return path;
    }
    if (sweep->action == PIC_ADVANCE)
        path = SILT_TYPED(pic_advance)(mesh, sweep, patch, stencils, at, attributes, charge,
                                       &particle);
    else if (!isfinite(SILT_TYPED(pic_square)(particle.momentum)))
        pic_note_fault(mesh, &mesh->faults->particle);
    *leaves = !pic_is_in_tile(mesh, store, particle.cell, tile);
    ((PIC_RECORD *)store->pool.records)[slot] = particle;
    return path;
}

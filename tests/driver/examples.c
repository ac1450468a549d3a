/* Each config in configs/ against what its description promises. Simulations are in tests/physics.
 */
#include <glob.h>
#include <string.h>

#include "results.h"

SUITE(examples);

static const double LIGHT = 299792458;

static const char *example(const char *name) {
    return in_source_tree(text("configs/%s.json", name));
}

Test(examples, each_has_a_test) {
    const char *tests =
        text("%s%s%s%s%s", read_file(in_source_tree("tests/physics/accelerator_examples.c")),
             read_file(in_source_tree("tests/physics/cylinder.c")),
             read_file(in_source_tree("tests/driver/examples.c")),
             read_file(in_source_tree("tests/physics/space_charge_examples.c")),
             read_file(in_source_tree("tests/physics/examples.c")));
    glob_t found;
    cr_assert(glob(example("*"), 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = strrchr(found.gl_pathv[i], '/') + 1;
        require_words(tests, text("example(\"%.*s\")", (int)strcspn(name, "."), name));
    }
    globfree(&found);
}

Test(examples, beam) {
    const Run *run = deposit_to_rounding(example("beam"), NULL);
    const double volume = pow(2e-3 / 32, 3), speed = LIGHT * 10 / sqrt(101);
    require_near(sum_of(result(run, "rho")) * volume / -100e-12, 1, 1e-6);
    require_near(sum_of(result(run, "current/z")) * volume / (-100e-12 * speed), 1, 1e-5);
    const Array bunching = result(run, "bunching"), fastest = result(run, "fastest");
    const int64_t centre = (16 * 33 + 16) * 65 + 32, plane = 33L * 65;
    /* At the centre the phase is 4 pi, and the cubic shape damps the wave by sinc^4. */
    require_near(bunching.at[2 * centre], pow(sin(M_PI / 16) / (M_PI / 16), 4), 0.005);
    require_near(bunching.at[2 * centre + 1], 0, 0.02);
    cr_assert(fastest.at[centre + plane] > speed && fastest.at[centre + plane] < LIGHT);
    cr_assert(isnan(fastest.at[centre - plane]));
}

/* Mode 1's first moment is the bunch's offset, in the slice where that is greatest. */
Test(examples, snaking_beam) {
    enum { RINGS = 49, SLICES = 129, SLICE = 40 };
    const Run *run = deposit_to_rounding(example("snaking_beam"), NULL);
    const Array density = result(run, "density"), current = result(run, "current/z");
    const double *cosine = density.at + (ptrdiff_t)RINGS * SLICES;
    double charge = 0, moment = 0;
    for (int ring = 0; ring < RINGS; ring++) {
        charge += ring * density.at[ring * SLICES + SLICE];
        moment += ring * ring * 1.25e-6 * cosine[ring * SLICES + SLICE] / 2;
    }
    require_near(moment / charge / (8e-6 * (1 - 125.0 / 400)), 1, 0.03);
    require_near(current.at[SLICE] / density.at[SLICE] / (-1.602176634e-19 * LIGHT), 1, 1e-4);
}

Test(examples, vortex) {
    const Run *run = deposit(example("vortex"), NULL);
    const Array px = result(run, "momentum/x"), py = result(run, "momentum/y"),
                vz = result(run, "velocity/z");
    double spin = 0;
    for (int i = 0; i < 16; i++)
        for (int j = 0; j < 16; j++)
            spin += ((i - 7.5) * py.at[16 * i + j] - (j - 7.5) * px.at[16 * i + j]) * pow(0.25, 3);
    require_near(spin, 2 * 24 * (0.25 * 0.8 * 0.8 + 0.75 * 1.2 * 1.2), 0.01);
    require_near(sum_of(result(run, "momentum/z")) * 0.25 * 0.25, 12, 1e-5);
    cr_assert(vz.at[16 * 12 + 8] == 0.5 && isnan(vz.at[0]));
}

Test(examples, visibilities) {
    const Run *run = deposit_to_rounding(example("visibilities"), NULL);
    const Array gridded = result(run, "gridded");
    double image[2] = {0}, kernel = 0, kernel_at_source = 0;
    for (int64_t i = 0; i < gridded.count / 2; i++) {
        const int64_t u = i / 64 - 32;
        const double phase = 2 * M_PI * 0.01 * (double)u, re = gridded.at[2 * i],
                     im = gridded.at[2 * i + 1];
        image[0] += re * cos(phase) - im * sin(phase);
        image[1] += re * sin(phase) + im * cos(phase);
    }
    for (int step = -2999; step < 3000; step++) {
        const double d = step / 1000.0, weight = exp(13.8 * (sqrt(1 - d * d / 9) - 1)) / 1000;
        kernel += weight;
        kernel_at_source += weight * cos(2 * M_PI * 0.01 * d);
    }
    require_near(image[0] / (48 * kernel * kernel_at_source), 2, 1e-4);
    require_near(image[1] / image[0], 0, 1e-4);
    require_near(sum_of(result(run, "sampling")) / (kernel * kernel), 48, 1e-3);
}

Test(examples, interference) {
    /* The imaginary part is only rounding, so it is compared as part of the whole number. */
    const Run *run =
        deposit_to_rounding(example("interference"), WORDS("output.complex='compound'"));
    const Array field = result(run, "field");
    const double k = 2 * M_PI / 32, damping = pow(sin(k / 2) / (k / 2), 2);
    for (int64_t i = 0; i < 128; i++) {
        require_near(field.at[2 * i], 2 * damping * cos(k * (double)i), 1e-4);
        require_near(field.at[2 * i + 1], 0, 1e-6);
    }
    require_near(result(deposit_on_cpu(example("interference"), NULL), "field_re").at[16],
                 field.at[32], 0);
}

Test(examples, phase_space) {
    const Run *run = deposit(example("phase_space"), NULL);
    const Array spacing = attribute(run, "f", "gridSpacing"), f = result(run, "f");
    require_near(sum_of(f) * spacing.at[0] * spacing.at[1], 10, 1e-5);
    cr_assert_str_eq(string_attribute(run, "f", "axisLabels", 1), "ux");
    for (int i = 0; i < 32; i++) {
        cr_assert(f.at[64 * i + 32] == 0 && f.at[64 * i + 54] > 0);
        require_near(result(run, "drift").at[i], 0.2, 1e-3);
        require_near(result(run, "highest").at[i], 0.27, 0.015);
        require_near(result(run, "lowest").at[i], -0.27, 0.015);
        require_near(result(run, "moving_right").at[i], 512, 0);
    }
}

Test(examples, float_atomics) {
    for (const Run *run = deposit_to_rounding(example("float_atomics"), NULL); run;
         run = run->other) {
        const Array density = result(run, "density"), flux = result(run, "flux/z");
        for (int i = 0; i < 32; i++) {
            double expected = 0;
            for (int site = 0; site < 4; site++)
                expected += 1e20 * exp(-30 * (i + (site + 0.5) / 4) / 32) / 4;
            require_near(density.at[32 * i + 5] / expected, 1, 1e-6);
            require_near(flux.at[32 * i + 5] / (300 * expected), 1, 1e-6);
        }
    }
}

Test(examples, from_openpmd) {
    const Run *run = deposit(example("from_openpmd"), NULL);
    const double moment =
        sum_of(result(run, "current")) * attribute(run, "current", "gridSpacing").at[0];
    require_near(moment / (-100e-12 * LIGHT * 10 / sqrt(101)), 1, 1e-4);
    REQUIRE_NUMBERS(attribute(run, "current", "unitDimension"), 0, 0, 0, 0, 1, 0, 0, 0);
    const Array all =
        read_dataset(in_source_tree("inputs/bunch.h5"), "/data/0/particles/beam/position/z");
    int64_t in_front = 0;
    for (int64_t i = 0; i < all.count; i++)
        in_front += all.at[i] > 2e-3;
    cr_assert(in_front > 0 && result(run, "/data/0/particles/beam/id").count == in_front);
}

Test(examples, snapshot) {
    const Run *run = deposit(example("snapshot"), NULL);
    const Array density = result(run, "density"), vx = result(run, "velocity/x"),
                vy = result(run, "velocity/y");
    const double k = 2 * M_PI / 16, mean = 512 * (2 + 8) / pow(16, 3);
    require_near(sum_of(density) / (double)density.count, mean, 1e-6);
    for (int64_t i = 0; i < 16; i++) {
        double planes = 0, flow = 0;
        for (int plane = 0; plane < 32; plane++) {
            const double start = (plane + 0.5) / 2,
                         d = fabs(remainder(start + sin(k * start) - (double)i, 16));
            const double share = d < 0.5 ? 0.75 - d * d : d < 1.5 ? pow(1.5 - d, 2) / 2 : 0;
            planes += share;
            flow += share * 50 * sin(k * start);
        }
        require_near(density.at[16 * i] / mean, planes / 2, 1e-5);
        require_near(vx.at[16 * i], flow / planes, 1e-4);
        require_near(vy.at[16 * i], (2 * 100 - 8 * 20) / 10.0, 1e-6);
    }
}

Test(examples, beam_current) {
    const Run *run = deposit(example("beam_current"), NULL);
    const Array current = result(run, "current");
    require_near(sum_of(current) * 0.2e-12 / 250e-12, 1, 1e-6);
    for (int i = 0; i <= 40; i++)
        require_near(current.at[i], 250 / sqrt(2 * M_PI) * exp(-pow(0.2 * (i - 20), 2) / 2), 0.6);
    REQUIRE_NUMBERS(attribute(run, "current", "unitDimension"), 0, 0, 0, 0, 1, 0, 0, 0);
    REQUIRE_NUMBERS(attribute(run, "current", "unitSI"), 0, 1);
}

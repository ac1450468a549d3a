/* The "exponential of semicircle" kernel, and the non-uniform Fourier transform that it is for. */
#include "check.h"

#include "cloud.h"

#include <complex.h>
#include <math.h>

static const double PI = 3.14159265358979323846;

static silt_grid es_line(int width, int64_t cells) {
    silt_grid grid = unit_grid(SILT_ES, cells, 0, 0);
    grid.es_width = width;
    return grid;
}

static void follows_its_formula_for_any_beta(void) {
    enum { POINTS = 200, SPACING = 12 };
    static const double betas[] = {0, 80, 0.5, 9.7};
    for (int width = 2; width <= 8; width++) {
        for (int k = 0; k < 2 * full_or_quick(COUNT_OF(betas), 1); k++) {
            silt_grid grid = es_line(width, (int64_t)POINTS * SPACING);
            grid.es_beta = betas[k / 2];
            name_case("beta %g", grid.es_beta);
            /* The clouds do not overlap, so each sample is one value of the kernel. */
            Problem problem =
                deposit_problem(grid, table_rows(SILT_FLOAT64, 1, POINTS), (Table){0});
            for (int point = 0; point < POINTS; point++) {
                table_set(&problem.positions, point, 0, point * (SPACING + 1.0 / POINTS));
            }
            problem.result_type = k % 2 ? SILT_FLOAT64 : SILT_FLOAT32;
            check(&problem, LIKE_SIZED);
            arena_clear();
        }
    }
}

static void is_zero_on_its_rim(void) {
    enum { CELLS = 40 };
    for (int width = 2; width <= 8; width++) {
        for (int variant = 0; variant < 4; variant++) {
            const double offset = variant & 1 ? 0.5 : 0;
            Problem problem = deposit_problem(es_line(width, CELLS),
                                              table_rows(SILT_FLOAT32, 1, CELLS), (Table){0});
            problem.result_type = variant & 2 ? SILT_FLOAT64 : SILT_FLOAT32;
            for (int node = 0; node < CELLS; node++) {
                table_set(&problem.positions, node, 0, node + offset);
            }
            long double sum = 0;
            for (int sample = -width; sample <= width; sample++) {
                sum += kernel_weight(&problem.grid, sample + offset);
            }
            const Table answer = table_rows(SILT_FLOAT64, 1, CELLS);
            table_fill(&answer, sum);
            check_answer(&problem, &answer, variant & 2 ? 1e-13 : 1e-6);
            arena_clear();
        }
    }
}

Test(es_kernel, values) {
    follows_its_formula_for_any_beta();
    is_zero_on_its_rim();
}

static double complex number_at(const Table *table, int64_t place) {
    return (double)table_get(table, place, 0) + I * (double)table_get(table, place, 1);
}

/* The kernel's Fourier transform, by the midpoint rule. */
static double kernel_transform(const silt_grid *grid, double frequency) {
    enum { STEPS = 1000 };
    const double step = (double)grid->es_width / STEPS;
    double sum = 0;
    for (int k = 0; k < STEPS; k++) {
        const double distance = (k + 0.5 - STEPS / 2.0) * step;
        sum += (double)kernel_weight(grid, distance) * cos(frequency * distance) * step;
    }
    return sum;
}

/* Grids onto twice as many cells as modes, transforms, and divides by the kernel's transform. */
static double transform_error(const Problem *problem, const Table *gridded) {
    const int64_t cells = problem->grid.axes[0].cells;
    double error = 0;
    double norm = 0;
    for (int64_t mode = -cells / 4; mode < cells / 4; mode++) {
        const double frequency = 2 * PI * (double)mode / (double)cells;
        double complex direct = 0;
        for (int64_t row = 0; row < problem->count; row++) {
            const double x = (double)table_get(&problem->positions, row, 0);
            direct += number_at(&problem->values, row) * cexp(-I * frequency * x);
        }
        double complex fast = 0;
        for (int64_t node = 0; node < cells; node++) {
            fast += number_at(gridded, node) * cexp(-I * frequency * (double)node);
        }
        error += pow(cabs(fast / kernel_transform(&problem->grid, frequency) - direct), 2);
        norm += pow(cabs(direct), 2);
    }
    return sqrt(error / norm);
}

Test(es_kernel, gains_a_digit_of_a_fourier_sum_with_each_cell_of_width) {
    for (int width = 2; width <= 8; width++) {
        Problem problem = random_deposit(es_line(width, 64), SILT_COMPLEX128, 1, 300);
        table_randomize(&problem.values, -1, 1);
        FOR_BACKENDS(backend) {
            const Table gridded = solve(&problem, backend).result;
            const double error = transform_error(&problem, &gridded);
            REQUIRE(error <= 3 * pow(10, 1 - width), "the relative error is %g", error);
        }
    }
}

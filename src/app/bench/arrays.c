#include "app/bench/measure.h"

static int stencil_width(const bench_case *spec) {
    static const int SPLINE_WIDTHS[] = {
        [SILT_NEAREST] = 1, [SILT_LINEAR] = 2,  [SILT_QUADRATIC] = 3,
        [SILT_CUBIC] = 4,   [SILT_QUARTIC] = 5, [SILT_WENDLAND_C2] = 1};
    return spec->shape == SILT_ES ? spec->es_width : SPLINE_WIDTHS[spec->shape];
}

static bench_problem lay_out(const bench_case *spec) {
    const bool is_complex = spec->type == SILT_COMPLEX64 || spec->type == SILT_COMPLEX128;
    bench_problem problem = {
        .spec = *spec,
        .float64 = spec->type == SILT_FLOAT64 || spec->type == SILT_COMPLEX128,
        .reals = spec->components * (is_complex ? 2 : 1),
        .width = spec->dimensions > 0 ? stencil_width(spec) : 0,
        .divisors = spec->operation == BENCH_MEAN ? bench_samples(spec) : 0,
    };
    problem.float64_positions = problem.float64 || spec->float64_positions;
    problem.number_bytes = problem.float64 || spec->type == SILT_INT64 ? 8 : 4;
    const int64_t samples = bench_samples(spec) * (spec->dimensions > 0 ? 1 : spec->features);
    problem.result_size = (spec->operation == BENCH_GATHER ? spec->count : samples) * problem.reals;
    return problem;
}

static bench_failure make_input(const bench_machine *machine, bench_problem *problem) {
    const bench_case *spec = &problem->spec;
    const size_t rows = (size_t)spec->count, real = problem->number_bytes;
    const bool gathers = spec->operation == BENCH_GATHER;
    const bool has_values = !gathers && spec->type != SILT_INT64 && spec->values != BENCH_NONE;
    const struct {
        void **array;
        size_t bytes;
    } inputs[] = {
        {&problem->positions,
         rows * (size_t)spec->dimensions * (problem->float64_positions ? 8 : 4)},
        {&problem->indices,
         rows * (size_t)spec->features * (spec->index_type == SILT_UINT8 ? 1 : 4)},
        {&problem->values, has_values ? rows * (size_t)problem->reals * real : 0},
        {&problem->weights, spec->weighted ? rows * real : 0},
        {&problem->radii, spec->shape == SILT_WENDLAND_C2 ? rows * sizeof(float) : 0},
        {&problem->mask, spec->masked ? rows : 0},
        {&problem->field, gathers ? (size_t)(bench_samples(spec) * problem->reals) * real : 0},
    };
    for (size_t i = 0; i < sizeof inputs / sizeof inputs[0]; i++) {
        bench_failure failure =
            inputs[i].bytes > 0 ? machine->allocate(inputs[i].bytes, inputs[i].array) : NULL;
        if (failure)
            return failure;
        problem->input_bytes += inputs[i].bytes;
    }
    return machine->generate(problem);
}

static bench_failure sum_in_float64(const bench_machine *machine, const bench_problem *problem,
                                    double **sums) {
    const size_t bytes = (size_t)(problem->result_size + problem->divisors) * sizeof(double);
    void *array = NULL;
    bench_failure failure = machine->allocate(bytes, &array);
    *sums = array;
    if (!failure)
        failure = machine->fill(array, 0, bytes);
    return failure ? failure : machine->sum64(problem, *sums);
}

size_t bench_plain_bytes(const bench_problem *problem) {
    return (size_t)(problem->result_size + problem->divisors) * problem->number_bytes;
}

bench_failure bench_problem_create(const bench_machine *machine, const bench_case *spec,
                                   bench_problem *problem) {
    *problem = lay_out(spec);
    if (problem->reals > BENCH_MAX_REALS)
        return "the plain method takes at most 16 real components";
    bench_failure failure = make_input(machine, problem);
    if (!failure)
        failure = machine->allocate(bench_plain_bytes(problem), &problem->result);
    /* All ones is NaN, or a count of -1: a sample that the library leaves out cannot pass. */
    if (!failure)
        failure = machine->fill(problem->result, 0xff, bench_plain_bytes(problem));
    if (!failure && spec->values == BENCH_WIDE)
        failure = sum_in_float64(machine, problem, &problem->magnitudes);
    return failure ? failure : sum_in_float64(machine, problem, &problem->reference);
}

void bench_problem_destroy(const bench_machine *machine, bench_problem *problem) {
    machine->release(problem->positions);
    machine->release(problem->indices);
    machine->release(problem->values);
    machine->release(problem->weights);
    machine->release(problem->radii);
    machine->release(problem->mask);
    machine->release(problem->field);
    machine->release(problem->magnitudes);
    machine->release(problem->result);
    machine->release(problem->reference);
}

/* The sweep of a page of particles, in loops over the page that compile to vector instructions.
 * It gives the bits of pic_visit, to which it leaves any page with a fault, a far jump or a path
 * through the axis. */
#include "deposit/cpu/loops/lines.h"
#include "pic/cpu/particle.h"

enum { PLANES = 8, CELL_SHIFT = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 32 : 0 };

/* Rows of a power of two of bytes would compete for the same cache sets. */
enum { PAGE_ROW = PIC_PAGE + 16 };

typedef int64_t pic_line_sums __attribute__((vector_size(PIC_LINE * sizeof(int64_t)), may_alias));

/* Of cells that have been joined by `or`; see PIC_EMPTY_CELL. */
SILT_INLINE bool is_nearly_full(const pic_line_sums *seen) {
    return ((*seen)[0] | (*seen)[1] | (*seen)[2] | (*seen)[3]) < 0;
}

SILT_INLINE void add_line_f32(float factor, const float *line, pic_line_sums *sums) {
    int32_t quanta[PIC_LINE] SILT_ALIGNED;
#pragma omp simd
    for (int k = 0; k < PIC_LINE; k++)
        quanta[k] = (int32_t)silt_front_addend_f32(factor * line[k]);
#if defined(__AVX2__)
    *sums += (pic_line_sums)_mm256_cvtepi32_epi64(_mm_load_si128((const __m128i *)quanta));
#else
    *sums += (pic_line_sums){quanta[0], quanta[1], quanta[2], quanta[3]};
#endif
}

/* Rounding once to the lower word's quantum gives the same number as rounding to each word. */
SILT_INLINE void add_line_f64(double factor, const double *line, pic_line_sums *sums) {
#if defined(__AVX512DQ__)
    *sums +=
        (pic_line_sums)_mm256_cvtpd_epi64(_mm256_load_pd(line) * (1 << SILT_WORD_BITS) * factor);
#else
    int64_t quanta[PIC_LINE] SILT_ALIGNED;
#pragma omp simd
    for (int k = 0; k < PIC_LINE; k++)
        quanta[k] = silt_packed_addend(factor * line[k]);
    *sums += *(const pic_line_sums *)quanta;
#endif
}

/* pic_interpret for the particles from `slot` on, so that they share the decoding of each step. */
static void interpret_page(const pic_program *program, int count, double (*variables)[PIC_PAGE],
                           const pic_store *store, int64_t slot, double *values) {
    double registers[(EXPRESSION_REGISTERS + 1) * PIC_PAGE]; /* the last is a step's own number */
    for (int number = 0; number < program->step_count; number++) {
        expression_step step = program->steps[number];
        double *target = registers + (ptrdiff_t)step.target * count;
        for (int k = 0; k < pic_operand_count(step.op); k++) {
            if (step.operands[k] != PIC_OWN_NUMBER)
                continue;
            step.operands[k] = EXPRESSION_REGISTERS;
            for (int p = 0; p < count; p++)
                registers[EXPRESSION_REGISTERS * count + p] = step.number;
        }
        const int variable = step.op == OP_VARIABLE ? (int)step.number : -1;
        if (variable < 0)
            expression_run_step(step, 0, count, registers);
        else if (variable < PIC_VARIABLES)
            memcpy(target, variables[variable], (size_t)count * sizeof *target);
        for (int p = 0; p < count && variable >= PIC_VARIABLES; p++)
            target[p] = silt_bits_double(
                pic_attributes_at(store, store->pool, slot + p)[variable - PIC_VARIABLES]);
    }
    memcpy(values, registers, (size_t)count * sizeof *values);
}

#define PAGE SILT_TYPED(page)
#define AXIS SILT_TYPED(page_axis)
#define ARCS SILT_TYPED(page_arcs)

#define SILT_TYPED_HEADER "pic/cpu/loops/page_typed.h"
#include "runtime/both_precisions.h"

bool SILT_VERSIONED(pic_cpu_sweep_page)(pic_sweeping *work, silt_range indices) {
    if (!SILT_SPECIALISES)
        return false;
    return work->mesh->wide ? sweep_page_f64(work, indices) : sweep_page_f32(work, indices);
}

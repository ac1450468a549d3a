/* The time step of a page of particles, in loops over the page that compile to vector instructions.
 * It gives the bits of pic_visit, to which it leaves any page with a fault or a far jump. */
#include "deposit/cpu/loops/lines.h"
#include "pic/cpu/particle.h"

enum { PLANES = 8, CELL_SHIFT = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 32 : 0 };

/* Rows of a power of two of bytes would compete for the same cache sets. */
enum { PAGE_ROW = PIC_PAGE + 16 };

/* One fewer than a front allows, since rounding can take a flux a little past full scale. */
enum { TOGETHER = SILT_ADDS_BETWEEN_DRAINS - 1 };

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

#define SILT_TYPED_HEADER "pic/cpu/loops/page_typed.h"
#include "runtime/both_precisions.h"

bool SILT_VERSIONED(pic_cpu_advance_page)(pic_sweeping *work, silt_range indices) {
    if (!SILT_SPECIALISES)
        return false;
    return work->mesh->wide ? advance_page_f64(work, indices) : advance_page_f32(work, indices);
}

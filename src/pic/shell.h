/* A box of nodes that may have a hole, and an array that holds them in C order without that hole.
 * The matched layers are one, and so is any field, and any part of either that goes to another
 * rank.
 */
#ifndef SILT_PIC_SHELL_H
#define SILT_PIC_SHELL_H

#include "runtime/partition.h"

/* An empty hole still lies within the box. */
typedef struct pic_shell {
    int32_t first[3], extents[3], hole_first[3], hole_extents[3];
    void *data;
} pic_shell;

/* The nodes in one step along axis a, of a box with these extents. */
SILT_INLINE int64_t pic_slice_nodes(const int32_t extents[3], int a) {
    return (int64_t)(a < 1 ? extents[1] : 1) * (a < 2 ? extents[2] : 1);
}

SILT_INLINE int64_t pic_shell_nodes(const pic_shell *shell) {
    return shell->extents[0] * pic_slice_nodes(shell->extents, 0) -
           shell->hole_extents[0] * pic_slice_nodes(shell->hole_extents, 0);
}

SILT_INLINE int64_t pic_shell_number(const pic_shell *shell, const int32_t at[3]) {
    int64_t number = 0;
    bool in_hole = true;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const int32_t past = at[a] - shell->hole_first[a];
        const int64_t skipped = in_hole ? silt_max(silt_min(past, shell->hole_extents[a]), 0) : 0;
        number += (at[a] - shell->first[a]) * pic_slice_nodes(shell->extents, a) -
                  skipped * pic_slice_nodes(shell->hole_extents, a);
        in_hole &= (uint32_t)past < (uint32_t)shell->hole_extents[a];
    }
    return number;
}

SILT_INLINE void pic_node_in_shell(const pic_shell *shell, int64_t number, int32_t at[3]) {
    bool in_hole = true;
    SILT_UNROLL
    for (int a = 0; a < 3; a++) {
        const int64_t whole = pic_slice_nodes(shell->extents, a);
        const int64_t ring = whole - pic_slice_nodes(shell->hole_extents, a);
        const int64_t before = (shell->hole_first[a] - shell->first[a]) * whole;
        const int64_t after = before + shell->hole_extents[a] * ring;
        const bool is_past = in_hole && number >= after;
        in_hole &= number >= before && number < after;
        number -= is_past ? after : in_hole ? before : 0;
        const uint32_t each = (uint32_t)(in_hole ? ring : whole);
        /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the ring has this node */
        at[a] = (int32_t)((uint32_t)number / each) +
                (is_past   ? shell->hole_first[a] + shell->hole_extents[a]
                 : in_hole ? shell->hole_first[a]
                           : shell->first[a]);
        number = (uint32_t)number % each;
    }
}

/* Its part between some planes across an axis. That has no data. */
SILT_INLINE pic_shell pic_shell_within(pic_shell shell, int a, row_range planes) {
    const int64_t first = silt_max(shell.first[a], planes.first);
    const int64_t end = silt_max(
        silt_min((int64_t)shell.first[a] + shell.extents[a], planes.first + planes.count), first);
    const int64_t hole = silt_min(silt_max(shell.hole_first[a], first), end);
    shell.hole_extents[a] = (int32_t)silt_max(
        silt_min((int64_t)shell.hole_first[a] + shell.hole_extents[a], end) - hole, 0);
    shell.hole_first[a] = (int32_t)hole;
    shell.first[a] = (int32_t)first;
    shell.extents[a] = (int32_t)(end - first);
    shell.data = NULL;
    return shell;
}

#endif

#include "arena.h"

#include "expect.h"

#include <stdlib.h>

enum { MAX_BLOCKS = 1 << 14 };

typedef struct Block {
    void *pointer;
    void (*release)(void *);
} Block;

static Block blocks[MAX_BLOCKS];
static size_t block_count;

static void *keep(void *pointer, void (*release)(void *)) {
    REQUIRE(block_count < MAX_BLOCKS, "the arena is full: clear it between cases");
    blocks[block_count++] = (Block){pointer, release};
    return pointer;
}

void *arena_host(size_t bytes) {
    void *pointer = calloc(bytes ? bytes : 1, 1);
    REQUIRE(pointer, "no memory for %zu bytes", bytes);
    return keep(pointer, free);
}

void *arena_device(size_t bytes) {
    void *pointer = NULL;
    silt_report report = SILT_REPORT();
    require_ok(silt_device_allocate(bytes, &pointer, &report), &report);
    return keep(pointer, silt_device_free);
}

size_t arena_mark(void) { return block_count; }

void arena_release(size_t mark) {
    while (block_count > mark) {
        const Block *block = &blocks[--block_count];
        block->release(block->pointer);
    }
}

void arena_clear(void) { arena_release(0); }

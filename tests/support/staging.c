#include "staging.h"

#include "arena.h"
#include "expect.h"

#include <string.h>

enum { POISON = 0x7B, GUARD_BYTES = 512, GUARD_CELLS = 2 };

/* Where one component lies, in elements from the start of the storage. */
typedef struct Placement {
    int64_t origin;
    int64_t strides[3];
    int64_t end;
} Placement;

const char *layout_name(Layout layout) {
    static const char *const names[LAYOUTS] = {"packed",  "shifted",  "padded",
                                               "Fortran", "reversed", "separate"};
    return names[layout];
}

static bool is_packed(Layout layout) { return layout == PACKED || layout == SHIFTED; }

static Placement nest_axes(const Table *table, int64_t step, int64_t margin, bool first_fastest) {
    Placement placement = {.end = step};
    for (int k = 0; k < table->rank; k++) {
        const int axis = first_fastest ? k : table->rank - 1 - k;
        placement.strides[axis] = placement.end;
        placement.origin += margin * placement.end;
        placement.end *= table->lengths[axis] + 2 * margin;
    }
    return placement;
}

static Placement place_component(const Table *table, Layout layout, int component) {
    const int64_t components = table->components;
    Placement placement;
    if (layout == PADDED) {
        placement = nest_axes(table, 2 * components + 1, GUARD_CELLS, false);
        placement.origin += 2 * (int64_t)component;
    } else if (layout == FORTRAN) {
        placement = nest_axes(table, 1, 0, true);
        placement.origin += component * placement.end;
        placement.end *= components;
    } else if (layout == SEPARATE) {
        const int64_t room = nest_axes(table, 2, 1, false).end;
        placement = nest_axes(table, 1 + (component % 3 == 1), component % 2, component % 3 == 2);
        placement.origin += (components - 1 - component) * room;
        placement.end = components * room;
    } else {
        placement = nest_axes(table, components, 0, false);
        placement.origin += component;
    }
    if (layout == REVERSED) {
        placement.origin = placement.end - 1 - placement.origin;
        for (int axis = 0; axis < 3; axis++) {
            placement.strides[axis] = -placement.strides[axis];
        }
    }
    return placement;
}

static size_t front_bytes(const Staged *staged) {
    const silt_type type = staged->table.type;
    return GUARD_BYTES + (staged->layout == SHIFTED ? type_bytes(type) / type_channels(type) : 0);
}

static silt_component locate(const Staged *staged, int component) {
    const Placement placement = place_component(&staged->table, staged->layout, component);
    const int64_t offset = placement.origin * (int64_t)type_bytes(staged->table.type);
    silt_component found = {.data = staged->memory + front_bytes(staged) + offset};
    memcpy(found.strides, placement.strides, sizeof found.strides);
    return found;
}

static silt_array describe(const Staged *staged) {
    const Table *table = &staged->table;
    silt_array array = {.type = table->type, .components = table->components};
    if (staged->layout == SEPARATE) {
        silt_component *list = arena_host((size_t)table->components * sizeof *list);
        for (int component = 0; component < table->components; component++) {
            list[component] = locate(staged, component);
        }
        array.separate = list;
        return array;
    }
    const silt_component first = locate(staged, 0);
    array.data = first.data;
    if (!is_packed(staged->layout)) {
        memcpy(array.strides, first.strides, sizeof array.strides);
        array.component_stride = place_component(table, staged->layout, 1).origin -
                                 place_component(table, staged->layout, 0).origin;
    }
    return array;
}

typedef void Move(unsigned char *in_image, unsigned char *in_table, size_t bytes);

static void put(unsigned char *in_image, unsigned char *in_table, size_t bytes) {
    memcpy(in_image, in_table, bytes);
}

static void take(unsigned char *in_image, unsigned char *in_table, size_t bytes) {
    memcpy(in_table, in_image, bytes);
    memset(in_image, POISON, bytes);
}

static void move_elements(const Staged *staged, unsigned char *image, const Table *table,
                          Move *move) {
    unsigned char *storage = image + front_bytes(staged);
    if (is_packed(staged->layout)) {
        move(storage, table->data, table_bytes(table));
        return;
    }
    const size_t bytes = type_bytes(table->type);
    const int64_t *lengths = table->lengths;
    for (int component = 0; component < table->components; component++) {
        const Placement to = place_component(table, staged->layout, component);
        for (int64_t place = 0; place < table_places(table); place++) {
            const int64_t at = to.origin + place / lengths[2] / lengths[1] * to.strides[0] +
                               place / lengths[2] % lengths[1] * to.strides[1] +
                               place % lengths[2] * to.strides[2];
            move(storage + at * bytes,
                 (unsigned char *)table->data + (place * table->components + component) * bytes,
                 bytes);
        }
    }
}

Staged stage(const Table *table, Layout layout, const Backend *backend) {
    Staged staged = {.table = *table, .layout = layout, .backend = backend};
    if (table->data) {
        const size_t elements = (size_t)place_component(table, layout, 0).end;
        staged.bytes = front_bytes(&staged) + elements * type_bytes(table->type) + GUARD_BYTES;
        staged.memory = backend_allocate(backend, staged.bytes);
        staged.array = describe(&staged);
        restage(&staged, table);
    }
    return staged;
}

void restage(Staged *staged, const Table *table) {
    const size_t mark = arena_mark();
    const bool on_host = staged->backend->memory == SILT_HOST;
    unsigned char *image = on_host ? staged->memory : arena_host(staged->bytes);
    staged->table = *table;
    memset(image, POISON, staged->bytes);
    move_elements(staged, image, table, put);
    if (!on_host) {
        backend_copy(staged->backend, staged->memory, image, staged->bytes);
    }
    arena_release(mark);
}

Table fetch(const Staged *staged) {
    if (!staged->memory) {
        return staged->table;
    }
    const Table table = table_like(&staged->table);
    const size_t mark = arena_mark();
    unsigned char *image = arena_host(staged->bytes);
    backend_copy(staged->backend, image, staged->memory, staged->bytes);
    move_elements(staged, image, &table, take);
    REQUIRE(image[0] == POISON && memcmp(image, image + 1, staged->bytes - 1) == 0,
            "memory round a %s %s array was written", layout_name(staged->layout),
            type_name(table.type));
    arena_release(mark);
    return table;
}

void require_untouched(const Staged *staged, const char *what) {
    if (staged->memory) {
        const size_t mark = arena_mark();
        const Table now = fetch(staged);
        require_same_bits(&now, &staged->table, what);
        arena_release(mark);
    }
}

Table poisoned(Table table) {
    memset(table.data, POISON, table_bytes(&table));
    return table;
}

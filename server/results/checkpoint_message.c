#include "results/checkpoint_message.h"

#include <string.h>

Lagloop__Section *checkpoint_find_section(const Lagloop__Checkpoint *message, const char *owner,
                                          const char *name, size_t *place) {
    for (size_t turn = 0; turn < message->n_sections; turn++) {
        Lagloop__Section *section = message->sections[*place];
        if (strcmp(section->name, name) == 0 && strcmp(section->owner, owner) == 0)
            return section;
        *place = (*place + 1) % message->n_sections;
    }
    return NULL;
}

// A list of pointers doubles when its length reaches a power of two.
static void *with_room(Arena *arena, void *list, size_t count) {
    if (count & (count - 1))
        return list;
    void *larger = arena_new(arena, void *, 2 * count + 1);
    return count ? memcpy(larger, list, count * sizeof(void *)) : larger;
}

Lagloop__Section *checkpoint_add_section(Arena *arena, Lagloop__Checkpoint *message,
                                         const char *owner, const char *name, bool is_diagnostic) {
    Lagloop__Section *section = arena_new(arena, Lagloop__Section, 1);
    lagloop__section__init(section);
    section->owner = (char *)owner;
    section->name = (char *)name;
    section->is_diagnostic = is_diagnostic;
    message->sections = with_room(arena, message->sections, message->n_sections);
    return message->sections[message->n_sections++] = section;
}

Lagloop__Array *checkpoint_add_array(Arena *arena, Lagloop__Section *section, const char *name) {
    Lagloop__Array *array = arena_new(arena, Lagloop__Array, 1);
    lagloop__array__init(array);
    array->name = (char *)name;
    section->arrays = with_room(arena, section->arrays, section->n_arrays);
    return section->arrays[section->n_arrays++] = array;
}

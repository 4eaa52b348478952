#include "coordinator/vectors.h"

enum { CACHE_LINE = 64 };

static VectorHead *make(Vectors *vectors) {
    size_t numbers = vectors->width * sizeof(double);
    size_t front = numbers < CACHE_LINE ? sizeof(VectorHead) : CACHE_LINE;
    char *bytes = arena_allocate(vectors->arena, front + numbers, 1);
    VectorHead *head = (VectorHead *)(bytes + front) - 1;
    head->made_before = vectors->last_made;
    vectors->bytes += front + numbers;
    return vectors->last_made = head;
}

double *vectors_take(Vectors *vectors) {
    VectorHead *head = vectors->free ? vectors->free : make(vectors);
    vectors->free = head->next_free;
    head->holders = 1;
    return (double *)(head + 1);
}

void vectors_pin(Vectors *vectors) {
    for (VectorHead *head = vectors->last_made; head; head = head->made_before) {
        head->is_pinned = head->holders > 0;
        head->holders += head->is_pinned;
    }
    vectors->are_pinned = true;
}

void vectors_unpin(Vectors *vectors) {
    for (VectorHead *head = vectors->last_made; vectors->are_pinned && head;
         head = head->made_before)
        if (head->is_pinned)
            vectors_release(vectors, (double *)(head + 1));
    vectors->are_pinned = false;
}

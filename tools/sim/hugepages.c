#include "tools/sim/hugepages.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

void hugepages_wish(void *start, size_t bytes)
{
    size_t skipped_bytes = -(uintptr_t)start % HUGEPAGE_BYTES;

    if (bytes >= skipped_bytes + HUGEPAGE_BYTES)
        (void)madvise((char *)start + skipped_bytes,
                      (bytes - skipped_bytes) / HUGEPAGE_BYTES * HUGEPAGE_BYTES, MADV_HUGEPAGE);
}

/* The heap grows at once, and then gives that room out in pieces. */
void hugepages_wish_for_heap(size_t bytes)
{
    if (!mallopt(M_MMAP_MAX, 0) || !mallopt(M_TRIM_THRESHOLD, -1))
        return;

    void *room = malloc(bytes);

    if (room)
        hugepages_wish(room, bytes);
    free(room);
}

#include "tools/sim/arena.h"

#include <stdlib.h>
#include <string.h>

#include "pipeline/base/prefetch.h"
#include "tools/sim/hugepages.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, bytes) ((void)(address), (void)(bytes))
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes) ((void)(address), (void)(bytes))
#endif

#define FIRST_CHUNK_BYTES ((size_t)1 << 20)
#define LARGEST_CHUNK_BYTES (8 * HUGEPAGE_BYTES)
#define LINE_BYTES _Alignof(struct packet)
#define CLASS_BITS 3 /* a class keeps the top bits of a size, so at most an eighth is wasted */
#define CLASS_COUNT (16 << CLASS_BITS)

struct chunk {
    struct chunk *next;
    struct packet slots[];
};

struct arena {
    struct packet *released[CLASS_COUNT]; /* linked by `next` */
    struct chunk *chunks;
    uint8_t *unused; /* the rest of the newest chunk */
    size_t unused_bytes;
    size_t chunks_bytes;
    size_t in_use;
};

struct size_class {
    uint32_t index;
    size_t slot_bytes;
};

/* A slot is the packet and then its buffer, in which the frame starts a cache line. */
static size_t bytes_needed(uint16_t stored_bytes)
{
    return sizeof(struct packet) + LINE_BYTES + stored_bytes;
}

static struct size_class class_for(uint16_t stored_bytes)
{
    uint32_t last_line = (bytes_needed(stored_bytes) - 1) / LINE_BYTES;
    uint32_t shift = 31 - __builtin_clz(last_line | 1U << CLASS_BITS) - CLASS_BITS;
    uint32_t top_bits = last_line >> shift;

    return (struct size_class){
        .index = (shift << CLASS_BITS) + top_bits,
        .slot_bytes = ((size_t)(top_bits + 1) << shift) * LINE_BYTES,
    };
}

/* Kept in a field that DPDK leaves to applications, as the pipeline changes the lengths. */
static uint32_t *size_note(struct packet *packet)
{
    return &packet->mbuf.dynfield1[0];
}

struct arena *arena_create(void)
{
    return calloc(1, sizeof(struct arena));
}

void arena_destroy(struct arena *arena)
{
    if (!arena)
        return;
    while (arena->chunks) {
        struct chunk *chunk = arena->chunks;

        arena->chunks = chunk->next;
        free(chunk);
    }
    free(arena);
}

static struct packet *carve(struct arena *arena, size_t slot_bytes)
{
    if (arena->unused_bytes < slot_bytes) {
        /* In small steps, as what is not yet used counts against a limit on addresses too. */
        size_t bytes = (1 + arena->chunks_bytes / 4 / FIRST_CHUNK_BYTES) * FIRST_CHUNK_BYTES;

        bytes = bytes < LARGEST_CHUNK_BYTES ? bytes : LARGEST_CHUNK_BYTES;

        struct chunk *chunk = aligned_alloc(LINE_BYTES, bytes);

        if (!chunk)
            return NULL;
        hugepages_wish(chunk, bytes);
        arena->chunks_bytes += bytes;
        chunk->next = arena->chunks;
        arena->chunks = chunk;
        arena->unused = (uint8_t *)chunk->slots;
        arena->unused_bytes = bytes - sizeof(*chunk);
        ASAN_POISON_MEMORY_REGION(arena->unused, arena->unused_bytes);
    }

    struct packet *packet = (struct packet *)arena->unused;

    arena->unused += slot_bytes;
    arena->unused_bytes -= slot_bytes;
    prefetch_bytes(arena->unused, bytes_needed(1));
    ASAN_UNPOISON_MEMORY_REGION(packet, sizeof(*packet));
    memset(packet, 0, sizeof(*packet));
    return packet;
}

struct packet *arena_allocate(struct arena *arena, uint16_t stored_bytes, uint32_t frame_bytes)
{
    struct size_class class = class_for(stored_bytes);
    struct packet *released = arena->released[class.index];
    struct packet *packet = released ? released : carve(arena, class.slot_bytes);

    if (!packet)
        return NULL;
    /* Only as far as the frame goes, so that reading past it is caught. */
    ASAN_UNPOISON_MEMORY_REGION(packet, bytes_needed(stored_bytes));
    if (released)
        arena->released[class.index] = released->next;
    if (released && released->next)
        prefetch_bytes(released->next, bytes_needed(1));
    packet_attach(packet, (uint8_t *)(packet + 1) + LINE_BYTES - PACKET_MIN_HEADROOM_BYTES,
                  stored_bytes, frame_bytes);
    *size_note(packet) = stored_bytes;
    arena->in_use++;
    return packet;
}

struct packet *arena_copy(struct arena *arena, const struct packet *packet)
{
    struct packet *copy = arena_allocate(arena, packet->mbuf.data_len, packet_length(packet));

    if (copy)
        memcpy(packet_data(copy), packet_data(packet), packet->mbuf.data_len);
    return copy;
}

void arena_release(struct arena *arena, struct packet *packet)
{
    struct size_class class = class_for(*size_note(packet));

    packet->next = arena->released[class.index];
    arena->released[class.index] = packet;
    arena->in_use--;
    ASAN_POISON_MEMORY_REGION(packet, class.slot_bytes);
}

size_t arena_packets_in_use(const struct arena *arena)
{
    return arena->in_use;
}

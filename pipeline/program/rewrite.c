#include "pipeline/program/rewrite.h"

/* A place in a chain that is being filled. */
struct cursor {
    struct rte_mbuf *segment;
    uint32_t at;
};

static uint8_t *segment_data(const struct rte_mbuf *segment)
{
    return (uint8_t *)segment->buf_addr + segment->data_off;
}

static void append(struct cursor *to, const uint8_t *from, uint32_t bytes)
{
    while (bytes && to->segment) {
        uint32_t room = to->segment->data_len - to->at;
        uint32_t step = bytes < room ? bytes : room;

        memcpy(segment_data(to->segment) + to->at, from, step);
        from += step;
        bytes -= step;
        to->at += step;
        if (step == room)
            *to = (struct cursor){to->segment->next, 0};
    }
}

static uint32_t stored_bytes_after(const struct packet *packet, uint32_t cut_bytes)
{
    uint32_t bytes = 0;

    for (const struct rte_mbuf *part = &packet->mbuf; part; part = part->next)
        bytes += part->data_len;
    return bytes > cut_bytes ? bytes - cut_bytes : 0;
}

struct packet *rewrite_into_new(const struct pipeline_driver *driver,
                                const struct program_rewrite *rewrite, const struct packet *packet)
{
    uint32_t skip = rewrite->cut_bytes;
    struct packet *made = driver->allocate_frame(
        driver->context, rewrite->head_bytes + stored_bytes_after(packet, skip),
        rewritten_length(rewrite, packet));

    if (!made)
        return NULL;

    struct cursor to = {&made->mbuf, 0};

    append(&to, rewrite->head, rewrite->head_bytes);
    for (const struct rte_mbuf *part = &packet->mbuf; part; part = part->next) {
        uint32_t skipped = skip < part->data_len ? skip : part->data_len;

        append(&to, segment_data(part) + skipped, part->data_len - skipped);
        skip -= skipped;
    }
    memcpy(&made->arrival_ps, &packet->arrival_ps, PACKET_PRIVATE_BYTES);
    return made;
}

const struct packet *program_undo(struct program_stage *stage, struct packet *packet)
{
    struct undo *undo = &stage->undo;

    /* A frame of the switch's own may have got the storage of one that was consumed. */
    if (packet != undo->rewritten || packet->in_port == NO_PORT)
        return packet;
    undo->rewritten = NULL;
    if (undo->received)
        return undo->received;
    rewrite_in_place(&(struct program_rewrite){undo->cut, undo->cut_bytes, undo->head_bytes},
                     packet);
    return packet;
}

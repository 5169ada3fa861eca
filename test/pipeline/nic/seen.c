/* Reading what crossed a net. */
#include "test/pipeline/nic/net.h"

bool seen_is(const struct seen *frame, unsigned kind)
{
    bool is_nak = frame->opcode == OP_ACK && frame->bytes[AT_BODY] >= 0x20;

    if (kind == OP_DATA)
        return frame->opcode < OP_ACK && frame->opcode != OP_READ_REQUEST;
    return is_nak ? kind == OP_NAK : kind == frame->opcode;
}

uint32_t seen_word(const struct seen *frame, unsigned at)
{
    REQUIRE(at + 4 <= frame->stored);
    return load_be32(frame->bytes + at);
}

unsigned net_count(const struct net *net, unsigned kind)
{
    unsigned count = 0;

    for (unsigned index = 0; index < net->seen_count; index++)
        count += seen_is(&net->seen[index], kind);
    return count;
}

const struct seen *net_nth(const struct net *net, unsigned kind, unsigned index)
{
    for (const struct seen *frame = net->seen;; frame++) {
        REQUIRE(frame < net->seen + net->seen_count);
        if (seen_is(frame, kind) && index-- == 0)
            return frame;
    }
}

double net_gbps(const struct net *net, unsigned plane, uint64_t from_ps, uint64_t to_ps)
{
    double bits = 0;

    for (const struct seen *frame = net->seen; frame < net->seen + net->seen_count; frame++)
        if (seen_is(frame, OP_DATA) && frame->plane == plane && frame->at_ps >= from_ps &&
            frame->at_ps < to_ps)
            bits += 8 * (frame->length + 24);
    return bits * 1000 / (double)(to_ps - from_ps);
}

struct fate lose_listed(struct net *net, const struct seen *frame)
{
    struct losses *losses = net->context;

    for (struct loss *loss = losses->items; loss < losses->items + RTE_DIM(losses->items); loss++) {
        if (loss->times && seen_is(frame, loss->kind) && frame->psn == loss->psn) {
            loss->times--;
            return (struct fate){.drops = true};
        }
    }
    return (struct fate){0};
}

struct fate lose_all(struct net *net, const struct seen *frame)
{
    (void)net, (void)frame;
    return (struct fate){.drops = true};
}

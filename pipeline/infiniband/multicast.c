#include "pipeline/infiniband/multicast.h"

struct packet *multicast_make_stand_in(struct pipeline *pipeline, const struct packet *packet)
{
    struct packet *stand_in = aligned_alloc(_Alignof(struct packet), sizeof(*stand_in));

    if (!stand_in) {
        pipeline->totals.dropped++;
        pipeline->drops[DROP_HOST_NO_MEMORY]++;
        return NULL;
    }
    flood_hold(packet->flood);
    return memcpy(stand_in, packet, sizeof(*stand_in));
}

struct packet *multicast_make_real(struct pipeline *pipeline, struct packet *stand_in)
{
    struct packet *copy = pipeline->driver.copy(pipeline->driver.context, stand_in->flood->stored);

    if (!copy)
        return NULL;
    memcpy(&copy->arrival_ps, &stand_in->arrival_ps, PACKET_PRIVATE_BYTES);
    free(stand_in);
    return copy;
}

bool multicast_let_go(struct pipeline *pipeline, struct flood *flood)
{
    struct packet *stored = flood->stored;

    if (!flood_let_go(flood))
        return false;
    pipeline->driver.release(pipeline->driver.context, stored);
    return true;
}

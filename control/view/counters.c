/* The state of an InfiniBand port, and its counters under the names that perfquery gives them. */
#include "control/view/format.h"

json_t *port_link_json(const struct snapshot *snapshot, uint16_t port)
{
    const struct link_snapshot *link = &snapshot->links[port];

#define X(field, name) NUMBER(name, link->counters.field),
    json_t *counters = build_object((struct member[]){LINK_COUNTERS(X){NULL, NULL}});
#undef X

    return BUILD_OBJECT(TEXT("state", link_state_name(link->state)), COUNTER(link, xmit_wait_ns),
                        VALUE("counters", counters));
}

/* The small languages of the command line. Each input is given to all of them. */
#include <stdlib.h>

#include "control/events/fault.h"
#include "control/events/frame_filter.h"
#include "test/fuzz/fuzz.h"
#include "tools/sim/fabric/sweep/axis.h"
#include "tools/sim/gate/difference.h"
#include "tools/sim/gen/builder.h"

void target_start(void)
{
}

void target_sow(void)
{
    static const char *const seeds[] = {
        "roce src=fd00::1 dst=fd00::2 vlan=5 dscp=26 opcode=10 qp=7 size=1KB",
        "tcp dst=10.0.2.2 dport=22 flags=2 dmac=02:00:00:00:00:01",
        "infiniband slid=1 dlid=2 sl=3 grh=1 size=256",
        "pfc priority=3,4 quanta=100",
        "hex 020000000001 020000000002 0800 45",
        "fabric balance=hash,'adaptive'",
        "time,ip.ttl,udp",
        "time=100ns,flow_control.fccl=16",
        "link-flap swp1-2,swp7 at=1ms for=10us every=1s count=3",
        "dlid 9 and not (vl 15 or credit)",
    };

    for (size_t index = 0; index < sizeof(seeds) / sizeof(*seeds); index++) {
        seed_write_text(seeds[index]);
        seed_end();
    }
}

static bool try_description(const char *text, struct error *error)
{
    static struct description description;
    static struct built built;

    if (!description_parse(&description, text, &(struct mac){{2}}, error))
        return refused(error);
    description_build(&description, (uint32_t)description.payload_bytes, &built);
    REQUIRE(built.header_bytes <= built.bytes && built.bytes <= MAX_BUILT_BYTES);
    return true;
}

static bool try_axis(const char *text, struct error *error)
{
    struct sweep_axis axis = {0};
    bool is_read = sweep_axis_parse(&axis, text, error) || refused(error);

    REQUIRE(!is_read || json_array_size(axis.values) == json_array_size(axis.settings));
    sweep_axis_free(&axis);
    return is_read;
}

/* Only with a word of our own, as the rest of the language is libpcap's. */
static bool try_filter(const char *text, struct error *error)
{
    struct frame_filter *filter =
        strstr(text, "lid ") ? frame_filter_compile(text, true, error) : NULL;
    bool is_compiled = filter;

    if (filter)
        frame_filter_free(filter);
    return is_compiled;
}

bool target_run(struct bytes input)
{
    struct leniency leniency = {0};
    struct error error = {0};
    struct fault fault;
    char *text = take_line(&input);
    bool is_any = try_description(text, &error);

    is_any |= try_axis(text, &error);
    is_any |= try_filter(text, &error);
    is_any |= leniency_ignore(&leniency, text, &error) || refused(&error);
    is_any |= leniency_tolerate(&leniency, text, &error) || refused(&error);
    is_any |= fault_parse(&fault, text, &error) || refused(&error);
    free(text);
    return is_any;
}

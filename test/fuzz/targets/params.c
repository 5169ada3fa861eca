/* A compiled configuration as the dataplane is sent it, less the long part that names devices. */
#include <stdlib.h>

#include "control/protocol/params_codec.h"
#include "test/fuzz/traffic.h"
#include "test/pipeline/infiniband/packets.h"

static const char *const switch_texts[] = {
    "[switch]\nqos = roce-lossless\nmac = 02:00:00:00:00:01\nbuffer = 4MiB\n"
    "[port swp1]\naddress = 10.0.1.1/24, fd00:1::1/64\ningress_acl = a\n[port swp2]\n"
    "[vlan 1]\naddress = 10.0.2.1/24\n[neighbor 10.0.2.2]\nmac = 02:00:00:01:00:02\n"
    "[fdb 02:00:00:01:00:02]\nport = swp2\n[route 10.9.0.0/16]\nvia = 10.0.1.2, 10.0.2.2\n"
    "[acl a 1]\ndscp = 1\nmirror = swp2\n[watchdog]\n",
    "[switch]\nmode = infiniband\n[port ib1-2]\npkeys = 0xffff\n[sl2vl ib1 ib2]\nmap = 0:1\n"
    "[lid 0x11]\nvia = ib1-2\n[lid 0xc001]\nvia = ib1-2\n",
};

static const struct live_params no_devices;
static size_t live_at; /* in a payload */

static struct payload encode(const char *text, const struct live_params *live)
{
    struct switch_params *params = compile_text(text, NULL);
    struct payload encoded;
    struct error error;

    require_done(params_encode(params, live, &encoded, &error), &error);
    switch_params_free(params);
    return encoded;
}

void target_start(void)
{
    static const struct live_params marked = {.devices[0].target = "the first device"};
    struct payload encoded = encode(switch_texts[0], &marked);
    const char *mark = memmem(encoded.bytes, encoded.length, &marked, sizeof(marked));

    REQUIRE(mark);
    live_at = (size_t)(mark - encoded.bytes);
    free(encoded.bytes);
}

void target_sow(void)
{
    for (size_t index = 0; index < RTE_DIM(switch_texts); index++) {
        struct payload encoded = encode(switch_texts[index], &no_devices);
        size_t rest_at = live_at + sizeof(no_devices);

        seed_write(encoded.bytes, live_at);
        seed_write(encoded.bytes + rest_at, encoded.length - rest_at);
        seed_end();
        free(encoded.bytes);
    }
}

static struct switch_params *decode(struct bytes input, struct error *error)
{
    static struct live_params live;
    size_t head_bytes = RTE_MIN(input.length, live_at);
    struct payload encoded = {.length = input.length + sizeof(no_devices)};

    encoded.bytes = calloc(1, encoded.length);
    REQUIRE(encoded.bytes);
    memcpy(encoded.bytes, input.data, head_bytes);
    memcpy(encoded.bytes + head_bytes + sizeof(no_devices), input.data + head_bytes,
           input.length - head_bytes);

    struct switch_params *params = params_decode(encoded, &live, error);

    free(encoded.bytes);
    return params;
}

/* Takes the params. Whatever passes the checks must forward, and be shown, without harm. */
static void run(struct switch_params *params)
{
    struct rig *rig = rig_start_with(params, (struct rig_options){.sound_links = true});
    bool infiniband = rig->driver.infiniband;

    for (uint16_t port = 0; port < rig->params->port_count; port++) {
        rig_receive_train(rig, port,
                          infiniband ? PACKET(.to = 1) : FRAME(.from = 1, .to = 2, .dscp = 26), 3);
        rig_offer(rig, port,
                  infiniband ? PACKET(.dlid = GROUP_LID)
                             : FRAME(.from = 1, .destination = "10.9.0.1", .dscp = 1));
    }
    look_at_everything(rig);
    rig_finish(rig);
}

bool target_run(struct bytes input)
{
    struct error error = {0};
    struct switch_params *params = decode(input, &error);
    struct plan *plan = params ? plan_build(params, &error) : NULL;

    if (!plan)
        return refused(&error);
    run(params_copy(plan_params(plan)));
    plan_free(plan);
    return true;
}

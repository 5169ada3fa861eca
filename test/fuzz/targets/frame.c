/* Ethernet frames, through a switch with few features or with all, and through the segmenter. */
#include <stdlib.h>

#include "pipeline/packet/offloads.h"
#include "pipeline/packet/segmenter.h"
#include "test/fuzz/traffic.h"

#define PLAIN_SWITCH                                                                    \
    "[switch]\nmac = 02:00:00:00:00:01\nqos = roce-lossless\nbuffer = 4MiB\n"           \
    "[port swp1]\naddress = 10.0.1.1/24, fd00:1::1/64\n"                                \
    "[port swp2]\naddress = 10.0.2.1/24, fd00:2::1/64\nmtu = 600\n"                     \
    "[port swp3]\ntagged_vlans = 10\n"                                                  \
    "[port swp4]\ntagged_vlans = 5, 10\ntag_protocol = 802.1ad\nflow_control = pause\n" \
    "[port swp5]\nuntagged_vlan = 10\n[vlan 10]\naddress = 10.0.10.1/24\n"              \
    "[neighbor 10.0.1.2]\nmac = 02:00:00:01:00:01\n"                                    \
    "[neighbor fd00:1::2]\nmac = 02:00:00:01:00:01\n"                                   \
    "[neighbor 10.0.2.2]\nmac = 02:00:00:01:00:02\n"                                    \
    "[neighbor fd00:2::2]\nmac = 02:00:00:01:00:02\n"                                   \
    "[route 10.9.0.0/16]\nvia = 10.0.2.2, 10.0.10.2\nbalance = adaptive\n"              \
    "[route 10.8.0.0/16]\nvia = 10.0.2.2, 10.0.1.2\nbalance = flowlet\neligible = all\n"

#define EVERY_FEATURE                                                                       \
    "[switch]\nqueue_reports = on\nqueue_report_threshold = 0\nhop_records = on\n"          \
    "adaptive_notifications = on\nadaptive_thresholds = 1B, 2B, 3B\n"                       \
    "[port swp1]\nhost_interface = host1\n"                                                 \
    "[telemetry]\nflows = 16\n[queue 3]\necn_min = 0\necn_max = 1KB\n"                      \
    "[watchdog]\ndetect = 5us\nrestore = 5us\n"                                             \
    "[port swp1-3]\ningress_acl = edge\n[port swp2]\negress_acl = out\n"                    \
    "[acl edge 1]\ndestination_port = ssh\ntcp_flags = syn\naction = drop\nmirror = swp5\n" \
    "[acl out 1]\nttl = 7\naction = drop\n"                                                 \
    "[acl edge 2]\nopcode = write\nqueue_pair = 7\nset_priority = 3\n"

enum choice {
    HAS_EVERY_FEATURE = 1,
    CUTS_THROUGH = 2,
    CHOICE_COUNT = 4,
};

#define HOST_MTU_BYTES 100

static struct switch_params *switches[2];

void target_start(void)
{
    switches[0] = compile_text(PLAIN_SWITCH, NULL);
    switches[HAS_EVERY_FEATURE] = compile_text(PLAIN_SWITCH EVERY_FEATURE, NULL);
}

void target_sow(void)
{
    for (unsigned number = 0, has_more = true; has_more; number++) {
        seed_write(&(uint8_t){number % CHOICE_COUNT}, 1);
        has_more = seed_write_ethernet(number) && seed_write_ethernet(number);
        seed_end();
    }
}

static void segment(struct bytes frame, const struct virtio_net_hdr *offloads)
{
    uint8_t *copy = bytes_copy(frame);
    struct segmenter segmenter;
    const uint8_t *piece;
    uint32_t bytes;

    if (!offloads)
        offloads_unfinish_tcp(copy, (uint32_t)frame.length);

    struct virtio_net_hdr inferred = offloads_infer(copy, (uint32_t)frame.length, HOST_MTU_BYTES);

    if (segmenter_start(&segmenter, offloads ? offloads : &inferred, copy, (uint32_t)frame.length))
        while (segmenter_next(&segmenter, &piece, &bytes))
            REQUIRE(piece >= copy && piece + bytes <= copy + frame.length);
    free(copy);
}

/* The frame's addresses, which mean nothing to the segmenter, stand for what Linux says of it. */
static void segment_first(struct bytes input)
{
    struct virtio_net_hdr offloads;
    struct bytes frame;

    take_part(&input, &frame);
    if (frame.length < 2 + sizeof(offloads))
        return;
    frame = (struct bytes){frame.data + 2, frame.length - 2};
    memcpy(&offloads, frame.data, sizeof(offloads));
    segment(frame, &offloads);
    segment(frame, NULL);
}

bool target_run(struct bytes input)
{
    uint8_t choice = take_byte(&input);
    struct rig *rig =
        rig_start_as(params_copy(switches[choice & HAS_EVERY_FEATURE]), choice & CUTS_THROUGH);
    bool has_sent = traffic_play(rig, input);

    rig_drain(rig);
    rig_require_empty(rig);
    rig_finish(rig);
    segment_first(input);
    return has_sent;
}

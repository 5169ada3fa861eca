#include "control/config/schema.h"

#include "control/config/presets.h"
#include "control/config/schema_fabric.h"
#include "control/config/schema_rows.h"
#include "pipeline/base/random.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): a member's name cannot be in parentheses. */

#define KEYS(array) .keys = (array), .key_count = COUNT_OF(array)

/* clang-format off */

#define SWITCH(member) FIELD(switch_draft, global.member)

static const struct key switch_keys[] = {
    {"name", &type_label, SWITCH(name), .fallback = "sluice",
     .help = "What the switch is called."},
    {"mode", &type_choice, SWITCH(mode),
     CHOICES({"ethernet", MODE_ETHERNET}, {"infiniband", MODE_INFINIBAND}), .fallback = "ethernet",
     .help = "The link layer. It decides which other sections and keys apply."},
    {"profile", &type_choice, FIELD(switch_draft, profile), .choices = profile_choices,
     .fallback = "spectrum4",
     IN_INFINIBAND("profile", &type_choice, FIELD(switch_draft, profile),
                   .choices = infiniband_profile_choices, .fallback = "quantum2",
                   .help = "The chip whose figures preset `latency`."),
     .help = "The chip whose figures preset `buffer`, `cell`, `descriptors` and `latency`."},
    {"qos", &type_choice, FIELD(switch_draft, qos), .choices = qos_choices, .fallback = "none",
     ETHERNET(NO_PRIORITIES),
     .help = "Presets the priorities, pools, priority groups and queues."},
    {"mac", &type_mac, SWITCH(mac),
     .fallback_note = "made from `name` and the first port's `device`",
     ETHERNET("a switch's own address is its lid"),
     .help = "The router's address on every port."},
    {"buffer", &type_size, SWITCH(buffer_bytes), .min = 1024, .max = MAX_BUFFER_BYTES,
     .fallback_note = "the profile's",
     ETHERNET(NO_SHARED_BUFFER),
     .help = "All packet memory: headroom, reserves and pools."},
    {"cell", &type_byte_count, SWITCH(cell_bytes), .min = MIN_CELL_BYTES, .max = MAX_CELL_BYTES,
     .fallback_note = "the profile's",
     ETHERNET(NO_SHARED_BUFFER),
     .help = "A frame takes its length without FCS, rounded up to whole cells."},
    {"descriptors", &type_integer, SWITCH(descriptors), .min = 1, .max = MAX_DESCRIPTORS,
     .fallback_note = "the profile's",
     ETHERNET(NO_SHARED_BUFFER),
     .help = "How many frames the pools can hold, however small they are. Headroom and reserves have their own."},
    {"latency", &type_duration, SWITCH(latency_ps), .max = MAX_DURATION_PS,
     .fallback_note = "the profile's",
     .help = "From first bit in to first bit out, through an idle switch."},
    {"slowdown", &type_integer, SWITCH(slowdown), .min = 1, .max = MAX_SLOWDOWN, .fallback = "1",
     .help = "Runs the design this many times slower: each `speed` is divided by it, and cables "
             "and times are multiplied. Sizes and pause quanta keep their meaning."},
    {"seed", &type_integer, SWITCH(seed), .max = UINT64_MAX, .fallback = "1",
     .help = "Drives every random choice."},
    {"hash_seed", &type_integer, SWITCH(hash_seed), .max = UINT64_MAX,
     .fallback_note = "made from `seed` and `mac`, or in InfiniBand `name`",
     .help = "Varies the ECMP hash. Tiers that share one leave some paths unused."},
    {"mac_ageing", &type_duration, SWITCH(mac_ageing_ps), .max = MAX_DURATION_PS,
     CHOICES({"never", 0}), .fallback = "300s",
     ETHERNET(NO_ADDRESSES),
     .help = "How long a learned MAC address outlasts its last frame. 0 means never."},
    {"mac_entries", &type_integer, SWITCH(mac_table_entries), .min = 1, .max = MAX_TABLE_ENTRIES,
     .fallback = "262144",
     ETHERNET(NO_ADDRESSES),
     .help = "The size of the MAC table."},
    {"neighbor_timeout", &type_duration, SWITCH(neighbor_timeout_ps), .max = MAX_DURATION_PS,
     CHOICES({"never", 0}), .fallback = "1080s",
     ETHERNET(NO_ADDRESSES),
     .help = "When a neighbor found by ARP or ND is asked again. 0 means never."},
    {"neighbor_entries", &type_integer, SWITCH(neighbor_table_entries), .min = 1,
     .max = MAX_TABLE_ENTRIES, .fallback = "262144",
     ETHERNET(NO_ADDRESSES),
     .help = "The size of the neighbor table."},
    {"icmp_rate", &type_integer, SWITCH(icmp_per_s), .max = MAX_ICMP_PER_S, .fallback = "1000",
     ETHERNET(NO_ADDRESSES),
     .help = "The most echo replies a second, and the most ICMP errors. 0 sends none."},
    {"icmp_burst", &type_integer, SWITCH(icmp_burst), .min = 1, .max = MAX_ICMP_PER_S,
     .fallback = "50",
     ETHERNET(NO_ADDRESSES),
     .help = "How many of each may be sent at once."},
    {"interface_loopback", &type_choice, SWITCH(drops_interface_loopback),
     CHOICES({"forward", false}, {"drop", true}), .fallback = "forward",
     ETHERNET(NO_ADDRESSES),
     .help = "What becomes of a packet that is routed back out of the interface that it came in by."},
    {"adaptive_thresholds", &type_thresholds, SWITCH(adaptive_thresholds_bytes),
     .max = MAX_BUFFER_BYTES, .fallback = "48KB, 96KB, 384KB",
     ETHERNET("adaptive routing takes the port with the shortest wait"),
     .help = "Adaptive routing grades a path by how many of these its queue has reached."},
    {"adaptive_mark_byte", &type_integer, SWITCH(mark_bth_byte), .max = 11, .fallback = "8",
     .help = "The byte of the BTH, from 0, that holds the mark for `eligible = marked`."},
    {"adaptive_mark_mask", &type_integer, SWITCH(mark_mask), .min = 1, .max = UINT8_MAX,
     .fallback = "0x40",
     .help = "The mark's bit in that byte."},
    {"flowlet_gap", &type_duration, SWITCH(flowlet_gap_ps), .max = MAX_DURATION_PS,
     .fallback = "256us",
     ETHERNET("the balance of a [lid N] is adaptive or hash"),
     .help = "With `balance = flowlet`, a flow that is idle for longer may change its path."},
    {"flowlet_entries", &type_integer, SWITCH(flowlet_entries), .min = 1,
     .max = MAX_FLOWLET_ENTRIES, .fallback = "4096",
     ETHERNET("the balance of a [lid N] is adaptive or hash"),
     .help = "The size of the flowlet table of each set of next hops."},
    {"ecn_after_adaptive", &type_flag, SWITCH(signals.marks_after_adaptive), .fallback = "off",
     ETHERNET(NO_SIGNALS),
     .help = "Marks a packet that is routed adaptively by the shallowest queue that it could take, "
             "as it is queued."},
    {"queue_reports", &type_flag, SWITCH(signals.sends_reports), .fallback = "off",
     ETHERNET(NO_SIGNALS),
     .help = "Sends a report straight back to a host whose probe finds a deep queue."},
    {"queue_report_threshold", &type_size, SWITCH(signals.report_threshold_bytes),
     .max = MAX_BUFFER_BYTES, CHOICES({"auto", BYTES_AUTO}), .fallback = "auto",
     ETHERNET(NO_SIGNALS),
     .help = "A queue that holds more is reported. `auto` is its `ecn_min`, or without ECN, never."},
    {"queue_report_gap", &type_duration, SWITCH(signals.report_gap_ps),
     .max = MAX_REPORT_GAP_PS / MAX_SLOWDOWN, .fallback = "10us",
     ETHERNET(NO_SIGNALS),
     .help = "The probes of one port get a report at most so often, after a burst of 32. 0 sets no "
             "limit."},
    {"hop_records", &type_flag, SWITCH(signals.records_hops), .fallback = "off",
     ETHERNET(NO_SIGNALS),
     .help = "Writes the time, and the port's bytes, queue and speed, into each probe that has room."},
    {"adaptive_notifications", &type_flag, SWITCH(signals.notifies), .fallback = "off",
     ETHERNET(NO_SIGNALS),
     .help = "Tells a neighbor when its packets find no good path here, and heeds what neighbors tell."},
    {"notification_grade", &type_integer, SWITCH(signals.notification_grade), .min = 1,
     .max = ADAPTIVE_THRESHOLD_COUNT, .fallback = "2",
     ETHERNET(NO_SIGNALS),
     .help = "How many of the `adaptive_thresholds` the best queue must have reached for that."},
    {"notification_gap", &type_duration, SWITCH(signals.notification_gap_ps),
     .max = MAX_DURATION_PS, .fallback = "2us",
     ETHERNET(NO_SIGNALS),
     .help = "The least time between two notifications to one neighbor about one route."},
    {"notification_hold", &type_duration, SWITCH(signals.notification_hold_ps),
     .max = MAX_DURATION_PS, .fallback = "10us",
     ETHERNET(NO_SIGNALS),
     .help = "For how long a neighbor's notification counts."},
    {"signal_dscp", &type_integer, SWITCH(signals.dscp), .max = DSCP_COUNT - 1, .fallback = "48",
     ETHERNET(NO_SIGNALS),
     .help = "The DSCP of reports and notifications, which gives them their priority."},
    {"managed", &type_flag, FIELD(switch_draft, managed),
     .fallback_note = "on if there is a `[manager]`", INFINIBAND(NO_MANAGERS),
     .help = "Leaves the LID, the forwarding table and the ports' states and P_Keys to a subnet "
             "manager. Until one has run, no data flows, and in replay none ever does."},
    {"guid", &type_integer, FIELD(switch_draft, guid), .min = 1, .max = UINT64_MAX,
     .fallback_note = "made from the machine's name and the socket's path", INFINIBAND(NO_MANAGERS),
     .help = "By which subnet managers tell a managed switch from all others."},
    {"lid", &type_integer, SWITCH(infiniband.lid), .min = 1, .max = FIRST_MULTICAST_LID - 1,
     CHOICES({"none", 0}), .fallback = "none", INFINIBAND(NO_LIDS),
     .help = "The switch's own LID. Packets for it are consumed."},
    {"switch_lifetime", &type_lifetime, SWITCH(infiniband.lifetime_ps), .min = PS_PER_NS,
     .max = MAX_DURATION_PS, CHOICES({"off", 0}), .fallback = "0x12", INFINIBAND(NO_LIFETIMES),
     .help = "A packet that waits longer in the switch is discarded. Code n stands for 4.096 us x "
             "2^n, so 0x12 is 1.07 s; from 0x14 on it means off."},
    {"icrc_check", &type_flag, SWITCH(infiniband.checks_icrc), .fallback = "off",
     INFINIBAND("the switch does not look at the ICRC of RoCE packets"),
     .help = "Drops packets with a wrong ICRC, which a real switch leaves to the receiver. The VCRC "
             "is always checked."},
    {"fecn_threshold", &type_integer, SWITCH(infiniband.fecn_threshold), .max = MAX_FECN_THRESHOLD,
     CHOICES({"off", 0}), .fallback = "off", INFINIBAND(NO_FECN),
     .help = "Sets FECN on packets that leave a queue of more than (16 - this) / 16 of the lane's "
             "buffer, so 1 is lax and 15 is eager."},
    {"fecn_packet_size", &type_byte_count, SWITCH(infiniband.fecn_min_packet_bytes),
     .max = MAX_INFINIBAND_MTU_BYTES + INFINIBAND_OVERHEAD_BYTES, .fallback = "0",
     INFINIBAND(NO_FECN),
     .help = "Shorter packets are never marked."},
    {"fecn_marking_rate", &type_integer, SWITCH(infiniband.fecn_gap_packets), .max = UINT16_MAX,
     .fallback = "0", INFINIBAND(NO_FECN),
     .help = "The mean number of packets left unmarked between two marks. 0 marks every one."},
};

static const struct key dataplane_keys[] = {
    {"cpus", &type_number_set, FIELD(dataplane_draft, cpus), .max = MAX_CPU,
     .fallback_note = "the last CPU",
     .help = "Which CPUs poll the ports, one worker each."},
    {"hugepages", &type_choice, FIELD(dataplane_draft, hugepages),
     CHOICES({"auto", HUGEPAGES_AUTO}, {"on", HUGEPAGES_ON}, {"off", HUGEPAGES_OFF}),
     .fallback = "auto",
     .help = "Whether packets are kept in hugepages."},
    {"idle", &type_choice, FIELD(dataplane_draft, idle),
     CHOICES({"auto", IDLE_AUTO}, {"sleep", IDLE_SLEEP}, {"poll", IDLE_POLL}), .fallback = "auto",
     .help = "What a worker does when no frames come. With `auto` it sleeps, unless it has a "
             "`pci:` port."},
    {"poll_gap", &type_duration, FIELD(dataplane_draft, poll_gap_ps), .min = PS_PER_US,
     .max = MAX_POLL_GAP_PS, CHOICES({"auto", POLL_GAP_AUTO}), .fallback = "auto",
     .help = "The time between two polls that automatic headroom allows for. Longer gaps are "
             "counted. `auto` measures it at the start."},
};

#define PRIORITY(member) FIELD(priority_draft, member)

static const struct key priority_keys[] = {
    {"dscp", &type_dscp_set, PRIORITY(dscps), .max = DSCP_COUNT - 1,
     .fallback_note = "8N to 8N + 7",
     .help = "The DSCPs to give this priority. A DSCP d that no priority lists has priority d / 8."},
    {"pcp", &type_number_set, PRIORITY(pcps), .max = PRIORITY_COUNT - 1, .fallback_note = "N",
     .help = "The PCPs to give this priority. A PCP p that no priority lists has priority p."},
    {"group", &type_integer, PRIORITY(priority.group), .max = GROUP_COUNT - 1, .fallback = "0",
     .help = "Its priority group at ingress."},
    {"queue", &type_integer, PRIORITY(priority.queue), .max = QUEUE_COUNT - 1, .fallback_note = "N",
     .help = "Its queue at egress."},
    {"pfc", &type_flag, PRIORITY(priority.pfc), .fallback = "off",
     .help = "Makes it lossless: the switch pauses its senders, and obeys pauses."},
};

static const struct key pool_keys[] = {
    {"side", &type_choice, FIELD(pool_draft, pool.side),
     CHOICES({"ingress", SIDE_INGRESS}, {"egress", SIDE_EGRESS}), .required = true,
     .help = "Whether priority groups or queues use it. A preset pool has its side already."},
    {"size", &type_pool_size, FIELD(pool_draft, pool), .max = MAX_BUFFER_BYTES, .fallback = "100%",
     .help = "A percentage is of the buffer less headroom and reserves, and a side's pools must "
             "fit in that together. `rest` is what the others leave of it. An `unlimited` pool leaves the limit to the other side."},
};

#define QUOTA_KEYS(draft, member, alpha)                                                          \
    {"alpha", &type_alpha, FIELD(draft, member), .fallback = (alpha), .rival = "limit",           \
     .help = "Above its reserve, it may hold this many times the free space."},                   \
    {"limit", &type_limit, FIELD(draft, member), .max = MAX_BUFFER_BYTES, .rival = "alpha",       \
     .fallback_note = "none",                                                                     \
     .help = "A fixed maximum above its reserve."},                                               \
    {"reserve", &type_size, FIELD(draft, member.reserve_bytes), .max = MAX_BUFFER_BYTES,          \
     .fallback = "0",                                                                             \
     .help = "Buffer that is set aside for it alone, on each port."}

#define GROUP(member) FIELD(group_draft, group.member)

static const struct key group_keys[] = {
    {"pool", &type_pool, FIELD(group_draft, pool), .fallback = "ingress",
     .help = "The ingress pool that it draws on."},
    QUOTA_KEYS(group_draft, group.quota, "inf"),
    {"headroom", &type_size, GROUP(headroom_bytes), .max = MAX_BUFFER_BYTES,
     CHOICES({"auto", BYTES_AUTO}), .fallback = "auto",
     .help = "Holds the lossless frames that the shared buffer refuses. `auto` follows speed, "
             "cable and MTU, and loses nothing from a sender that obeys."},
    {"xoff_threshold", &type_size, GROUP(xoff_threshold_bytes), .max = MAX_BUFFER_BYTES,
     CHOICES({"auto", BYTES_AUTO}), .fallback = "auto",
     .help = "The sender is paused when the headroom holds more. `auto` leaves room above it for "
             "all that can still arrive."},
    {"xon_threshold", &type_size, GROUP(xon_threshold_bytes), .max = MAX_BUFFER_BYTES,
     .fallback = "0",
     .help = "The sender resumes when the headroom holds no more, and the group is within its "
             "limit."},
};

#define QUEUE(member) FIELD(queue_draft, queue.member)

/* The on/off key comes after the figures, so that an `off` beside them has the last word. */
#define RAMP_KEYS(ramp, verb, help_text)                                                          \
    {#ramp "_min", &type_size, QUEUE(ramp.min_bytes), .max = MAX_BUFFER_BYTES,                    \
     .fallback = "150KB", .turns_on = #ramp,                                                      \
     .help = "No packet is " verb " at or under this depth."},                                    \
    {#ramp "_max", &type_size, QUEUE(ramp.max_bytes), .max = MAX_BUFFER_BYTES,                    \
     .fallback = "1500KB", .turns_on = #ramp,                                                     \
     .help = "Every packet is " verb " above this depth."},                                       \
    {#ramp "_probability", &type_percent, QUEUE(ramp.probability_ppm), .max = PPM_CERTAIN,        \
     .fallback = "100%", .turns_on = #ramp,                                                       \
     .help = "The chance rises in a line from nothing at `" #ramp "_min` to this at `" #ramp      \
             "_max`."},                                                                           \
    {#ramp, &type_flag, QUEUE(ramp.enabled), .fallback = "off", .help = (help_text)}

#define WATCH_KEYS(draft, member)                                                                 \
    {"congestion_threshold", &type_size, FIELD(draft, member.congestion_bytes), .min = 1,         \
     .max = MAX_BUFFER_BYTES, CHOICES({"off", 0}), .fallback = "off",                             \
     .help = "A deeper egress queue makes a notice, and no other until it has fallen to half."},  \
    {"latency_threshold", &type_duration, FIELD(draft, member.latency_ps), .min = PS_PER_NS,      \
     .max = MAX_DURATION_PS, CHOICES({"off", 0}), .fallback = "off",                              \
     .help = "A packet that has been in the switch for longer when it leaves makes a notice."}

static const struct key queue_keys[] = {
    {"pool", &type_pool, FIELD(queue_draft, pool), .fallback = "egress",
     .help = "The egress pool that it draws on."},
    QUOTA_KEYS(queue_draft, queue.quota, "1"),
    {"weight", &type_integer, QUEUE(weight), .min = 1, .max = MAX_QUEUE_WEIGHT, .fallback = "50",
     .rival = "strict",
     .help = "Its share of the port's bytes, beside the other weighted queues that have frames."},
    {"strict", &type_flag, QUEUE(strict), .fallback = "off", .rival = "weight",
     .help = "Serves it before all weighted queues, the higher number first."},
    RAMP_KEYS(ecn, "marked", "Marks ECN-capable packets as congested."),
    {"ecn_at", &type_choice, QUEUE(ecn_at_enqueue), CHOICES({"dequeue", false}, {"enqueue", true}),
     .fallback = "dequeue",
     .help = "Whether ECN looks at the queue as a packet leaves it, or as it joins."},
    RAMP_KEYS(wred, "dropped", "Drops lossy packets as they arrive, but not those that ECN can mark."),
    WATCH_KEYS(queue_draft, queue.watch),
};

static const struct key port_pool_keys[] = {
    QUOTA_KEYS(port_pool_draft, quota, "inf"),
};

static const struct key vlan_keys[] = {
    {"address", &type_addresses, LIST(vlan_draft, addresses), .required = true,
     .help = "The router's addresses in the VLAN."},
    {"mtu", &type_byte_count, FIELD(vlan_draft, mtu_bytes), .min = MIN_MTU_BYTES,
     .max = MAX_MTU_BYTES, .fallback = "9216",
     .help = "The largest IP packet that is routed into the VLAN."},
    {"enabled", &type_flag, FIELD(vlan_draft, enabled), .fallback = "on",
     .help = "With `off`, nothing is routed into or out of the VLAN. It is still bridged."},
    ACL_KEY("router_ingress_acl", vlan_draft, router_acls.ingress, "what is routed out of the VLAN"),
    ACL_KEY("router_egress_acl", vlan_draft, router_acls.egress, "what is routed into the VLAN"),
};

static const struct key fdb_keys[] = {
    {"port", &type_port, FIELD(fdb_draft, port), CHOICES({"discard", 0}), .required = true,
     .help = "Where frames for the address go."},
};

static const struct key neighbor_keys[] = {
    {"mac", &type_mac, FIELD(neighbor_draft, mac), CHOICES({"blackhole", 0}), .required = true,
     .help = "The neighbor's MAC address. Packets for a `blackhole` are dropped."},
};

#define BALANCE_KEYS(draft)                                                                        \
    {"balance", &type_choice, FIELD(draft, balance),                                               \
     BALANCE_CHOICES,                                                                              \
     .fallback = "hash",                                                                           \
     .help = "`hash` keeps each flow on one path. `adaptive` prefers the least-filled queue for "  \
             "each packet, and `flowlet` does so after a gap in the flow."},                       \
    {"eligible", &type_choice, FIELD(draft, eligible),                                             \
     CHOICES({"marked", ELIGIBLE_MARKED}, {"roce", ELIGIBLE_ROCE}, {"all", ELIGIBLE_ALL}),         \
     .fallback = "marked",                                                                         \
     .help = "Which packets `balance` applies to: RoCEv2 with the adaptive routing mark, any "     \
             "RoCEv2, or all. The others are hashed."}


static const struct key route_keys[] = {
    {"via", &type_hops, LIST(route_draft, hops), CHOICES({"blackhole", 0}), .required = true,
     .help = "Each next hop is in a connected subnet, or link-local. An IPv4 route may have IPv6 "
             "next hops."},
    {"weights", &type_numbers, LIST(route_draft, weights), .min = 1, .max = MAX_PATH_WEIGHT,
     .fallback_note = "all 1",
     .help = "The share of each next hop, in the order of `via`."},
    BALANCE_KEYS(route_draft),
};

static const struct key kernel_route_keys[] = {
    BALANCE_KEYS(kernel_route_params),
};

static const struct key lane_keys[] = {
    {"buffer", &type_size, FIELD(lane_params, buffer_bytes), .min = BLOCK_BYTES,
     .max = MAX_LANE_BUFFER_BYTES, CHOICES({"auto", 0}), .fallback = "auto",
     .help = "The lane's receive buffer. `auto` is the port's `vl_buffer`."},
    {"receiver_buffer", &type_size, FIELD(lane_params, far_buffer_bytes), .min = BLOCK_BYTES,
     .max = MAX_LANE_BUFFER_BYTES, CHOICES({"auto", 0}), .fallback = "auto",
     .help = "In replay, the buffer of the host at the far end, and so the switch's credit. `auto` "
             "is the same as `buffer`."},
    {"receiver_rate", &type_rate, FIELD(lane_params, far_drain_bps), .max = MAX_SPEED_BPS,
     CHOICES({"unlimited", DRAIN_AT_ONCE}), .fallback = "unlimited",
     .help = "In replay, how fast that host empties the lane's buffer. With 0 it never returns "
             "credit."},
    WATCH_KEYS(lane_params, watch),
};

static const struct key lane_map_keys[] = {
    {"map", &type_level_map, .size = sizeof(struct level_map), .required = true,
     .help = "As a port's `sl2vl`. A service level that it leaves out follows the egress port's "
             "`sl2vl`."},
};

static const struct key lid_keys[] = {
    {"via", &type_ports, LIST(lid_draft, ports), CHOICES({"none", 0}), .required = true,
     .help = "A unicast packet leaves by one of these ports, and a multicast one by all but the one "
             "it came from. `none` leaves a gap in an earlier range."},
    {"balance", &type_choice, FIELD(lid_draft, balance),
     CHOICES({"adaptive", BALANCE_ADAPTIVE}, {"hash", BALANCE_HASH}), .fallback = "adaptive",
     .help = "`adaptive` takes, for each packet, the port on which its lane has the shortest wait. "
             "`hash` keeps each flow on one port."},
    {"eligible", &type_choice, FIELD(lid_draft, eligible),
     CHOICES({"all", ELIGIBLE_ALL}, {"marked", ELIGIBLE_MARKED}), .fallback = "all",
     .help = "Which packets `balance` applies to: all, or those with the adaptive routing mark. "
             "The others take the first port of `via` that is up."},
};

static const struct key p4_keys[] = {
    {"program", &type_path, FIELD(file_draft, path), .required = true,
     .help = "A `.spec` from `p4c-dpdk`, whose constant entries are read from beside it; or a `.p4`, "
             "which is compiled if `p4c-dpdk` is on `PATH`."},
};

static const struct key p4_table_keys[] = {
    {"entries", &type_path, FIELD(file_draft, path), .required = true,
     .help = "A line for each entry, such as `match 10.0.0.0/8 action forward port 1`."},
};

static const struct key p4_entry_keys[] = {
    {"action", &type_words, .fallback_note = "none",
     .help = "The action's name and its arguments, such as `forward port 1`."},
    {"with", &type_words, .fallback_note = "none",
     .help = "In place of `action`, the rest of the line for a selector, a meter or a register, "
             "such as `weight 2`."},
    {"deleted", &type_choice, .size = 1, CHOICES({"on", true}), .fallback_note = "off",
     .help = "In place of `action`, takes out the entry that a file gave for this key."},
};

/* NOLINTEND(bugprone-macro-parentheses) */

const struct section_schema schema[SECTION_KIND_COUNT] = {
    [SECTION_SWITCH] = {
        "switch", "[switch]", "[switch]", &named_by_nothing, KEYS(switch_keys), .max_count = 1,
        .help = "The switch as a whole."},
    [SECTION_DATAPLANE] = {
        "dataplane", "[dataplane]", "[dataplane]", &named_by_nothing, KEYS(dataplane_keys),
        .max_count = 1,
        .help = "How a live switch uses the machine. Replay ignores it."},
    [SECTION_TELEMETRY] = {
        "telemetry", "[telemetry]", "[telemetry]", &named_by_nothing, telemetry_keys,
        TELEMETRY_KEY_COUNT, .max_count = 1,
        .help = "What the switch measures and records, beyond its counters."},
    [SECTION_HTTP] = {
        "http", "[http]", "[http]", &named_by_nothing, http_keys, HTTP_KEY_COUNT, .max_count = 1,
        .help = "Makes a live switch serve Prometheus metrics and read-only JSON. Replay ignores it."},
    [SECTION_SFLOW] = {
        "sflow", "[sflow]", "[sflow]", &named_by_nothing, sflow_keys, SFLOW_KEY_COUNT,
        .max_count = 1,
        .help = "Makes a live switch send sFlow version 5 to a collector. Replay ignores it."},
    [SECTION_PORT] = {
        "port", "[port PORTS]", "[port swp1-8]", &named_by_ports, port_keys, PORT_KEY_COUNT,
        .max_count = MAX_PORTS, .needs_no_key = true,
        .help = "Makes ports, even with no keys. They are numbered in the order in which they "
                "first appear."},
    [SECTION_PRIORITY] = {
        "priority", "[priority N]", "[priority 3]", &named_by_priorities, KEYS(priority_keys),
        .max_count = PRIORITY_COUNT,
        ETHERNET(NO_PRIORITIES),
        .help = "Which frames have switch priority N, from 0 to 7, and where they wait."},
    [SECTION_POOL] = {
        "pool", "[pool NAME]", "[pool storage]", &named_by_name, KEYS(pool_keys),
        .max_count = MAX_NAMED_POOLS,
        ETHERNET(NO_SHARED_BUFFER),
        .help = "A part of the shared buffer. Each side divides the same memory, so a frame counts "
                "in one pool of each. A pool that no priority reaches takes no room."},
    [SECTION_GROUP] = {
        "priority-group", "[priority-group [PORTS] N]", "[priority-group swp1-4 3]",
        &named_by_ports_and_classes, KEYS(group_keys), .max_count = (MAX_PORTS + 1) * GROUP_COUNT,
        ETHERNET(NO_SHARED_BUFFER),
        .help = "Ingress priority group N, from 0 to 7, of some ports or of all. The headroom and "
                "its thresholds matter only if the group holds a lossless priority."},
    [SECTION_QUEUE] = {
        "queue", "[queue [PORTS] N]", "[queue swp1-4 3]", &named_by_ports_and_classes,
        KEYS(queue_keys), .max_count = (MAX_PORTS + 1) * QUEUE_COUNT,
        ETHERNET("a port's queues are its virtual lanes, set by vls, vlarb_high and vlarb_low"),
        .help = "Egress queue (traffic class) N, from 0 to 7, of some ports or of all."},
    [SECTION_PORT_POOL] = {
        "port-pool", "[port-pool [PORTS] POOL]", "[port-pool swp1-4 egress]",
        &named_by_ports_and_pool, KEYS(port_pool_keys),
        .max_count = (MAX_PORTS + 1) * MAX_NAMED_POOLS,
        ETHERNET(NO_SHARED_BUFFER),
        .help = "What a whole port may hold in one pool. Under such a limit, the `alpha` of its "
                "queues or groups multiplies what is left of the port's limit."},
    [SECTION_WATCHDOG] = {
        "watchdog", "[watchdog [PORTS]]", "[watchdog swp1-4]", &named_by_some_ports, watchdog_keys,
        WATCHDOG_KEY_COUNT, .max_count = MAX_PORTS + 1, .needs_no_key = true,
        ETHERNET("a lane that gets no credit is drained by a port's hoq_lifetime"),
        .help = "Turns the PFC watchdog on for some ports or for all, even with no keys."},
    [SECTION_VLAN] = {
        "vlan", "[vlan N]", "[vlan 10]", &named_by_vlans, KEYS(vlan_keys), .max_count = MAX_VLAN,
        ETHERNET(NO_VLANS),
        .help = "Gives the router an interface, `vlanN`, in VLAN N, from 1 to 4094. A VLAN that is "
                "only bridged needs no section."},
    [SECTION_FDB] = {
        "fdb", "[fdb MAC [VLAN]]", "[fdb 02:00:00:00:01:02 10]", &named_by_mac, KEYS(fdb_keys),
        .max_count = MAX_TABLE_ENTRIES,
        ETHERNET(NO_ADDRESSES),
        .help = "A static entry of the MAC table, in VLAN 1 unless another is named."},
    [SECTION_NEIGHBOR] = {
        "neighbor", "[neighbor ADDRESS]", "[neighbor 10.0.1.2]", &named_by_address,
        KEYS(neighbor_keys), .max_count = MAX_TABLE_ENTRIES,
        ETHERNET(NO_ADDRESSES),
        .help = "A static neighbor; others are found by ARP and ND. It is in a connected subnet, "
                "or link-local with its port or VLAN: `fe80::1%swp1`, `fe80::1%vlan10`."},
    [SECTION_ROUTE] = {
        "route", "[route PREFIX]", "[route 10.9.0.0/16]", &named_by_prefix, KEYS(route_keys),
        .max_count = MAX_ROUTES,
        ETHERNET(NO_ADDRESSES),
        .help = "A static IPv4 or IPv6 route. The longest prefix wins."},
    [SECTION_KERNEL_ROUTES] = {
        "kernel-routes", "[kernel-routes]", "[kernel-routes]", &named_by_nothing,
        KEYS(kernel_route_keys), .max_count = 1,
        ETHERNET(NO_ADDRESSES),
        .help = "How a live switch spreads packets over the next hops of the routes that Linux has "
                "on host interfaces, such as FRR's. Replay ignores it."},
    [SECTION_ACL] = {
        "acl", "[acl NAME [NUMBER]]", "[acl edge 10]", &named_by_acl, acl_keys, ACL_KEY_COUNT,
        .max_count = MAX_ACLS + MAX_ACL_MATCHES, .needs_no_key = true, ETHERNET(NO_ACLS),
        .help = "With a NUMBER, a rule of an access list; without, the list's `default`. A frame "
                "fits a rule if it fits each key, by any item of the key's list. The lowest rule "
                "that it fits decides."},
    [SECTION_LANE] = {
        "vl", "[vl [PORTS] N]", "[vl ib1-4 3]", &named_by_ports_and_lanes, KEYS(lane_keys),
        .max_count = (MAX_PORTS + 1) * MAX_DATA_LANES, INFINIBAND(NO_LANES),
        .help = "Data lane N, from 0 to 14, of some ports or of all that have it."},
    [SECTION_LANE_MAP] = {
        "sl2vl", "[sl2vl IN-PORTS OUT-PORTS]", "[sl2vl ib1 ib3-4]", &named_by_port_pairs,
        KEYS(lane_map_keys), .max_count = MAX_LANE_MAPS, INFINIBAND(NO_LANES),
        .help = "An SL-to-VL table for the packets that come in by some ports and leave by others."},
    [SECTION_LID] = {
        "lid", "[lid N]", "[lid 9-12]", &named_by_lids, KEYS(lid_keys),
        .max_count = PERMISSIVE_LID - 1, INFINIBAND(NO_LIDS),
        .help = "Entries of the forwarding tables, in decimal or after `0x`. LIDs 1 to 0xbfff are "
                "unicast, and 0xc000 to 0xfffe multicast."},
    [SECTION_MANAGER] = {
        "manager", "[manager [NODE]]", "[manager]", &named_by_some_name, manager_keys,
        MANAGER_KEY_COUNT, .max_count = MAX_MANAGERS, .needs_no_key = true,
        INFINIBAND(NO_MANAGERS),
        .help = "Runs a subnet manager on a live switch, even with no keys. In a fabric, each NODE "
                "runs one, and a section without a NODE applies to them all."},
    [SECTION_PARTITION] = {
        "partition", "[partition NAME]", "[partition tenant]", &named_by_name, partition_keys,
        PARTITION_KEY_COUNT, .max_count = MAX_PARTITIONS - 1, INFINIBAND("VLANs keep hosts apart"),
        .help = "A partition that the subnet manager sets up. Once there is one, adapters are only "
                "limited members of `default`, unless its own section says otherwise."},
    [SECTION_P4] = {
        "p4", "[p4]", "[p4]", &named_by_nothing, KEYS(p4_keys), .max_count = 1,
        ETHERNET(NO_PROGRAMS),
        .help = "Runs a PSA or PNA program on each frame, ahead of the buffer and the queues."},
    [SECTION_P4_TABLE] = {
        "p4 table", "[p4 table NAME]", "[p4 table routes]", &named_by_p4_object,
        KEYS(p4_table_keys), .max_count = MAX_P4_TABLES, ETHERNET(NO_PROGRAMS),
        .help = "A file of entries for one of the program's tables, selectors, meters or registers."},
    [SECTION_P4_ENTRY] = {
        "p4 entry", "[p4 entry NAME KEY...]", "[p4 entry routes 10.0.0.0/8]", &named_by_p4_key,
        KEYS(p4_entry_keys), .max_count = MAX_TABLE_ENTRIES, .needs_no_key = true,
        .has_one_key = true, ETHERNET(NO_PROGRAMS),
        .help = "One entry, which adds to those of the files or replaces one of them. KEY is what "
                "follows `match` in a line of entries; or it starts with `default`, `group`, `index` "
                "or `profile`, as such a line does."},
    [SECTION_FABRIC] = {
        "fabric", "[fabric]", "[fabric]", &named_by_nothing, fabric_keys, FABRIC_KEY_COUNT,
        .max_count = 1,
        .help = "The shape of the fabric, its links and its routing."},
    [SECTION_HOST] = {
        "host", "[host]", "[host]", &named_by_nothing, host_keys, HOST_KEY_COUNT, .max_count = 1,
        .help = "The NIC of every host."},
    [SECTION_DCQCN] = {
        "dcqcn", "[dcqcn]", "[dcqcn]", &named_by_nothing, dcqcn_keys, DCQCN_KEY_COUNT,
        .max_count = 1,
        .help = "For `congestion = dcqcn`. A percentage of a rate is of the line rate."},
    [SECTION_HPCC] = {
        "hpcc", "[hpcc]", "[hpcc]", &named_by_nothing, hpcc_keys, HPCC_KEY_COUNT, .max_count = 1,
        .help = "For `congestion = hpcc`. A percentage of a rate is of the line rate."},
    [SECTION_RTT_ECN] = {
        "rtt-ecn", "[rtt-ecn]", "[rtt-ecn]", &named_by_nothing, rtt_ecn_keys, RTT_ECN_KEY_COUNT,
        .max_count = 1,
        .help = "For `congestion = rtt-ecn`."},
    [SECTION_FECN_BECN] = {
        "fecn-becn", "[fecn-becn]", "[fecn-becn]", &named_by_nothing, fecn_becn_keys,
        FECN_BECN_KEY_COUNT, .max_count = 1,
        .help = "For `congestion = fecn-becn`. Each queue pair has an index, CCTI, into a table of "
                "delays."},
    [SECTION_EVERY_PORT] = {
        "port", "[port]", "[port]", &named_by_nothing, port_keys, PORT_KEY_COUNT, .max_count = 1,
        .help = "Every port of every switch."},
    [SECTION_JOB] = {
        "job", "[job NAME]", "[job bisection]", &named_by_name, job_keys, JOB_KEY_COUNT,
        .max_count = MAX_JOBS,
        .help = "Traffic between hosts. A key that the pattern has no use for is refused, unless a "
                "later section or setting has changed the pattern."},
    [SECTION_FLOW] = {
        "flow", "[flow JOB NUMBER]", "[flow trace 1]", &named_by_flow, flow_keys, FLOW_KEY_COUNT,
        .max_count = MAX_LISTED_FLOWS,
        .help = "One flow of a job with `pattern = list`."},
    [SECTION_LINK] = {
        "link", "[link NODE NODE [NUMBER]]", "[link host0 leaf0]", &named_by_link, link_keys,
        LINK_KEY_COUNT, .max_count = MAX_LINKS, .needs_no_key = true,
        .help = "With `topology = graph`, joins two nodes. A number from 2 tells apart further "
                "sections for the same two."},
    [SECTION_EVENT] = {
        "event", "[event NAME]", "[event cut]", &named_by_name, event_keys, EVENT_KEY_COUNT,
        .max_count = MAX_EVENTS,
        .help = "A change to the links that `link`, `node`, `plane` and `share` choose. It needs "
                "at least one of them."},
    [SECTION_SWEEP] = {
        "sweep", "[sweep]", "[sweep]", &named_by_nothing, sweep_keys, SWEEP_KEY_COUNT,
        .max_count = 1,
        .help = "For `swctl fabric sweep` and `swctl fabric published`, like the next two. A single "
                "run ignores them."},
    [SECTION_VARIANT] = {
        "variant", "[variant NAME]", "[variant hashed]", &named_by_name, variant_keys,
        VARIANT_KEY_COUNT, .max_count = MAX_VARIANTS, .needs_no_key = true,
        .help = "One of the versions of the file that a sweep compares. With no key it is the file "
                "as it stands."},
    [SECTION_RESULT] = {
        "result", "[result NAME]", "[result speedup]", &named_by_name, result_keys,
        RESULT_KEY_COUNT, .max_count = MAX_RESULTS,
        .help = "A figure that a sweep works out for each seed, from the reports of the variants."},
};

/* clang-format on */

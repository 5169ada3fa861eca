/* The keys of [host] and of each congestion control, and what `nic` stands for. */
#include "control/config/schema_fabric.h"
#include "control/config/schema_rows.h"
#include "pipeline/base/random.h"

#define GBPS UINT64_C(1000000000)
#define MAX_STEPS 255
#define MAX_CCTI 16383
#define MAX_DELAY_PACKETS 65535

/* clang-format off */

const struct choice nic_choices[] = {
    {"connectx7", NIC_CONNECTX7},
    {"bluefield3", NIC_BLUEFIELD3},
    {"connectx8", NIC_CONNECTX8},
    {"connectx9", NIC_CONNECTX9},
    {0},
};

const struct nic_preset nic_presets[] = {
    [NIC_CONNECTX7] = {400 * GBPS, 1, NULL},
    [NIC_BLUEFIELD3] = {400 * GBPS, 1, NULL},
    [NIC_CONNECTX8] = {800 * GBPS, 4, NULL},
    [NIC_CONNECTX9] = {1600 * GBPS, 8, "The planes are a stand-in: 200G each, as on ConnectX-8."},
};

#define NIC(member) FIELD(host_draft, nic.member)

const struct key host_keys[] = {
    {"nic", &type_choice, FIELD(host_draft, preset), .choices = nic_choices, .fallback = "connectx7",
     .help = "Presets the fabric's `speed`. If it is given, links or planes beyond it earn a warning."},
    {"mtu", &type_payload_mtu, NIC(payload_bytes), .fallback = "4096",
     .help = "The largest payload of a packet."},
    {"transport", &type_choice, NIC(transport),
     CHOICES({"go-back-n", TRANSPORT_GO_BACK_N}, {"selective", TRANSPORT_SELECTIVE}),
     .fallback_note = "`go-back-n` with `balance = hash` in one plane, else `selective`",
     .help = "`selective` places what comes out of order, and repairs only what was lost."},
    {"marks", &type_flag, NIC(marks), .fallback_note = "`on` unless `balance = hash`",
     .help = "Marks writes and read responses as free to take any path."},
    {"plane_balance", &type_choice, NIC(plane_balance),
     CHOICES({"adaptive", PLANES_ADAPTIVE}, {"oblivious", PLANES_OBLIVIOUS},
             {"software", PLANES_SOFTWARE}),
     .fallback = "adaptive",
     .help = "`adaptive` has a rate for each destination and plane. `oblivious` takes the planes in "
             "turn, under one rate. So does `software`, which only learns of a dead plane by a timeout."},
    {"latency", &type_duration, NIC(latency_ps), .max = MAX_DURATION_PS, .fallback = "600ns",
     .help = "From a post, or a packet's last bit in, to the first bit out."},
    {"signal_dscp", &type_integer, NIC(signal_dscp), .max = DSCP_COUNT - 1, .fallback = "48",
     ETHERNET("signal_sl takes its place"),
     .help = "The DSCP of congestion notifications and of replies to probes."},
    {"signal_sl", &type_integer, NIC(signal_dscp), .max = SERVICE_LEVEL_COUNT - 1,
     CHOICES({"data", SIGNALS_WITH_DATA}), .fallback = "data",
     INFINIBAND("signal_dscp takes its place"),
     .help = "The service level of BECNs and of replies to probes. `data` is that of their job."},
    {"ack_packets", &type_integer, NIC(ack_packets), .min = 1, .max = MAX_WINDOW_PACKETS,
     .fallback = "16",
     .help = "A source asks for an ACK at least so often."},
    {"window", &type_integer, NIC(window_packets), .min = 1, .max = MAX_WINDOW_PACKETS,
     .fallback = "32768",
     .help = "The most packets that a queue pair leaves unacknowledged."},
    {"ack_timeout", &type_duration, NIC(ack_timeout_ps), .min = PS_PER_US, .max = MAX_DURATION_PS,
     .fallback = "67.108864ms",
     .help = "A source that makes no progress for so long sends again. The default is 4.096 us x 2^14."},
    {"retries", &type_integer, NIC(retries), .max = MAX_RETRIES, .fallback = "7",
     .help = "How often it does so in a row before the queue pair fails."},
    {"repair_delay", &type_duration, NIC(repair_delay_ps), .min = PS_PER_NS, .max = MAX_DURATION_PS,
     .fallback = "500us",
     .help = "With `selective`, how long a gap counts as reordering and not as loss."},
    {"cnp_gap", &type_duration, NIC(cnp_gap_ps), .max = MAX_DURATION_PS, .fallback = "4us",
     .fallback_note = "`4us`; with `fecn-becn`, a third of `ccti_timer`",
     .help = "The least time between two congestion notifications of a queue pair on one plane."},
    {"plane_timeout", &type_duration, NIC(plane_timeout_ps), .min = PS_PER_US,
     .max = MAX_DURATION_PS,
     .fallback_note = "`1ms`; with `software`, `" SOFTWARE_PLANE_TIMEOUT "`", .fallback = "1ms",
     .help = "A plane that gives no reply for so long is dead for that destination."},
};

#define SHARE(draft, member) FIELD(draft, member), .min = 1, .max = PPM_CERTAIN
#define PERIOD(draft, member) FIELD(draft, member), .min = PS_PER_NS, .max = PS_PER_S

const struct key dcqcn_keys[] = {
    {"gain", &type_percent, SHARE(dcqcn_params, gain_ppm), .fallback = "0.3906%",
     .help = "g, the weight of each period in alpha. The default is 1/256."},
    {"alpha_period", &type_duration, PERIOD(dcqcn_params, alpha_period_ps), .fallback = "1us",
     .help = "How often alpha is updated."},
    {"decrease_period", &type_duration, PERIOD(dcqcn_params, decrease_period_ps), .fallback = "4us",
     .help = "The least time between two cuts of the rate."},
    {"increase_period", &type_duration, PERIOD(dcqcn_params, increase_period_ps),
     .fallback = "300us",
     .help = "The time between two steps up."},
    {"increase_bytes", &type_size, FIELD(dcqcn_params, increase_bytes), .min = MAX_PAYLOAD_BYTES,
     .max = MAX_MESSAGE_BYTES, CHOICES({"off", 0}), .fallback = "off",
     .help = "Sending so much makes a step up too."},
    {"fast_recovery_steps", &type_integer, FIELD(dcqcn_params, fast_recovery_steps),
     .max = MAX_STEPS, .fallback = "1",
     .help = "F, the steps after a cut in which the target rate stays as it is."},
    {"additive_increase", &type_percent, SHARE(dcqcn_params, additive_increase_ppm),
     .fallback = "0.02%",
     .help = "What the step after those adds to the target rate."},
    {"hyper_increase", &type_percent, SHARE(dcqcn_params, hyper_increase_ppm), .fallback = "0.2%",
     .help = "What each later step adds."},
    {"min_rate", &type_percent, SHARE(dcqcn_params, min_rate_ppm), .fallback = "0.25%",
     .help = "No cut goes below this."},
    {"clamp_target", &type_flag, FIELD(dcqcn_params, clamps_target), .fallback = "off",
     .help = "Whether every cut lowers the target rate, or only the first after a step up."},
};

const struct key hpcc_keys[] = {
    {"utilisation", &type_percent, FIELD(hpcc_params, utilisation_ppm), .min = PPM_CERTAIN / 100,
     .max = PPM_CERTAIN, .fallback = "95%",
     .help = "Eta, the load that it aims for on the busiest link."},
    {"max_stage", &type_integer, FIELD(hpcc_params, max_stage), .max = MAX_STEPS, .fallback = "5",
     .help = "How many additive steps come before a multiplicative one."},
    {"additive_increase", &type_percent, SHARE(hpcc_params, additive_increase_ppm),
     .fallback = "0.04%",
     .help = "What each step adds."},
    {"min_rate", &type_percent, SHARE(hpcc_params, min_rate_ppm), .fallback = "0.25%",
     .help = "The rate never falls below this."},
};

const struct key rtt_ecn_keys[] = {
    {"target", &type_duration, PERIOD(rtt_ecn_params, target_ps), .fallback = "6us",
     IN_INFINIBAND("target", &type_duration, PERIOD(rtt_ecn_params, target_ps), .fallback = "2us",
                   .help = "The same. A lane's buffer holds less than an Ethernet queue."),
     .help = "The wait that it aims for in the longest queue of a path."},
    {"increase", &type_percent, SHARE(rtt_ecn_params, increase_ppm), .fallback = "10%",
     .help = "What a round trip adds to the largest window. A smaller one gains by the root of its size."},
    {"max_decrease", &type_percent, SHARE(rtt_ecn_params, max_decrease_ppm), .fallback = "50%",
     .help = "The most that one round trip takes off the window."},
    {"reports", &type_flag, FIELD(rtt_ecn_params, uses_reports), .fallback = "on",
     .help = "Whether switches report their queues to the sources, and these act on it."},
};

#define CCTI(member) FIELD(fecn_becn_params, member), .max = MAX_CCTI

const struct key fecn_becn_keys[] = {
    {"ccti_increase", &type_integer, CCTI(increase), .min = 1, .fallback = "1",
     .help = "What each BECN adds to the index."},
    {"ccti_timer", &type_duration, PERIOD(fecn_becn_params, timer_ps),
     .fallback_note = "the time of 150 KB on a host's link: `3us` at NDR",
     .help = "How often the index falls by one."},
    {"ccti_min", &type_integer, CCTI(least), .fallback = "0",
     .help = "Where the index starts, and the least that it falls to."},
    {"ccti_limit", &type_integer, CCTI(limit), .min = 1, .fallback = "127",
     .help = "The table's last index."},
    {"max_delay", &type_integer, FIELD(fecn_becn_params, max_delay_packets), .min = 1,
     .max = MAX_DELAY_PACKETS, .fallback = "31",
     .help = "Its last entry: after each packet, a silence of so many times that packet's length."},
    {"table", &type_choice, FIELD(fecn_becn_params, table),
     CHOICES({"linear", CCT_LINEAR}, {"quadratic", CCT_QUADRATIC}), .fallback = "linear",
     .help = "How the entries rise from 0 to the last."},
};

/* clang-format on */

_Static_assert(COUNT_OF(host_keys) == HOST_KEY_COUNT && COUNT_OF(dcqcn_keys) == DCQCN_KEY_COUNT &&
                   COUNT_OF(hpcc_keys) == HPCC_KEY_COUNT &&
                   COUNT_OF(rtt_ecn_keys) == RTT_ECN_KEY_COUNT &&
                   COUNT_OF(fecn_becn_keys) == FECN_BECN_KEY_COUNT,
               "the schema knows how many there are");

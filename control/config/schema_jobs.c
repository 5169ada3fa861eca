/* The keys of [job] and [event]. */
#include "control/config/schema_fabric.h"
#include "control/config/schema_rows.h"
#include "pipeline/base/random.h"
#include "pipeline/reduction/segment.h"

#define MAX_ROUNDS 1000000

/* clang-format off */

#define JOB(member) FIELD(job_draft, job.member)

const struct key job_keys[] = {
    {"pattern", &type_choice, JOB(pattern), .choices = pattern_choices, .required = true,
     .help = "Who sends to whom."},
    {"enabled", &type_flag, FIELD(job_draft, enabled), .fallback = "on",
     .help = "`off` leaves the job out, and keeps its other keys."},
    {"hosts", &type_hosts, .fallback = "all",
     .help = "The hosts that take part, in this order. `0-63/8` is every eighth, from 0."},
    {"size", &type_size, JOB(size_bytes), .min = 1, .max = MAX_MESSAGE_BYTES,
     .fallback_note = "must be given, but for `training`, `barrier`, `list` or with `sizes`",
     .help = "The size of each flow, or of a collective as nccl-tests gives it."},
    {"start", &type_duration, JOB(start_ps), .max = MAX_DURATION_PS, .fallback = "0",
     .help = "When it begins."},
    {"repeat", &type_integer, JOB(repeat), .min = 1, .max = MAX_ROUNDS, CHOICES({"background", 0}),
     .fallback = "1",
     .help = "How many rounds, one after another. `background` goes on until every other job has "
             "ended."},
    {"operation", &type_choice, JOB(operation),
     CHOICES({"write", OPERATION_WRITE}, {"send", OPERATION_SEND}, {"read", OPERATION_READ}),
     .fallback = "write",
     .help = "The RDMA operation that carries the data."},
    {"dscp", &type_integer, JOB(dscp), .max = DSCP_COUNT - 1, .fallback = "26",
     .help = "The DSCP of its data, on Ethernet."},
    {"sl", &type_integer, JOB(service_level), .max = SERVICE_LEVEL_COUNT - 1, .fallback = "0",
     .help = "Its service level, in InfiniBand."},
    {"partition", &type_label, FIELD(job_draft, partition), .fallback_note = "the default one",
     .help = "In InfiniBand, the name of a `[partition NAME]`, or a P_Key. Each host sends the key "
             "that it holds for that."},
    {"rate_limit", &type_rate, JOB(limit_bps), .min = MIN_SPEED_BPS, .max = MAX_SPEED_BPS,
     CHOICES({"none", 0}), .fallback = "none",
     .help = "The most that each flow puts on the wire."},
    {"queue_pairs", &type_integer, JOB(queue_pairs), .min = 1, .max = MAX_QUEUE_PAIRS_PER_FLOW,
     .fallback = "1",
     .help = "Over how many each flow is split. Each is hashed by itself."},
    {"offset", &type_integer, JOB(offset), .min = 1, .max = MAX_HOSTS - 1, .fallback = "1",
     .help = "With `shift`, the i-th of `hosts` sends to the (i + `offset`)-th, wrapping round."},
    {"target", &type_host, JOB(target), .max = MAX_HOSTS - 1, .fallback = "0",
     .help = "With `incast`, the host that all of `hosts` send to."},
    {"algorithm", &type_choice, JOB(algorithm),
     CHOICES({"ring", ALGORITHM_RING}, {"tree", ALGORITHM_TREE},
             {"in-network", ALGORITHM_IN_NETWORK}),
     .fallback = "ring",
     .help = "How an all-reduce, a reduce, a reduce-scatter or a barrier is done. `in-network` "
             "has InfiniBand switches do the arithmetic."},
    {"datatype", &type_choice, JOB(datatype), .choices = datatype_choices, .fallback = "float32",
     .help = "With `in-network`, what the hosts' vectors are made of."},
    {"reduce_op", &type_choice, JOB(reduction_op), .choices = reduction_op_choices,
     .fallback = "sum",
     .help = "With `in-network`, what the switches do with them."},
    {"slots", &type_integer, JOB(slot_count), .min = 1, .max = MAX_TREE_SLOTS, .fallback = "256",
     .help = "With `in-network`, how many packets of each host a tree can be reducing at once."},
    {"chunk", &type_size, JOB(chunk_bytes), .min = MIN_PAYLOAD_BYTES, .max = MAX_MESSAGE_BYTES,
     .fallback = "512KiB",
     .help = "The pieces in which a collective passes data on."},
    {"load", &type_percent, JOB(load_ppm), .min = 1, .max = PPM_CERTAIN,
     .fallback_note = "must be given for `poisson`",
     .help = "What flows offer on average, as a share of each host's links."},
    {"duration", &type_duration, JOB(duration_ps), .min = PS_PER_NS, .max = MAX_DURATION_PS,
     .fallback_note = "must be given for `poisson`",
     .help = "For how long flows arrive."},
    {"sizes", &type_size_points, .fallback_note = "none", .rival = "sizes_file",
     .help = "With `poisson`, in place of `size`: each point has the share of flows that are no "
             "larger, and straight lines join the points."},
    {"sizes_file", &type_path, FIELD(job_draft, sizes_path), .fallback_note = "none",
     .rival = "sizes",
     .help = "A file with such a point on each line. Sizes there may be bare bytes, and shares bare "
             "numbers that rise to 1 or to 100. It may be CSV, with a heading."},
    {"step", &type_step, .fallback_note = "must be given for `training`",
     .help = "What each host does in one step of training, in order."},
};

#define EVENT(member) FIELD(event_draft, member)

const struct key event_keys[] = {
    {"at", &type_duration, EVENT(at_ps), .max = MAX_DURATION_PS, .fallback = "0",
     .help = "When it happens. Routing has already converged on an event at 0."},
    {"enabled", &type_flag, EVENT(enabled), .fallback = "on",
     .help = "`off` leaves the event out, and keeps its other keys."},
    {"link", &type_node_pair, EVENT(link), .rival = "node", .fallback_note = "none",
     .help = "The links between two nodes."},
    {"node", &type_node, EVENT(node), .rival = "link", .fallback_note = "none",
     .help = "All the links of a switch or a host."},
    {"plane", &type_integer, EVENT(plane), .max = MAX_PLANES - 1, CHOICES({"all", ALL_PLANES}),
     .fallback_note = "0 for a `link` or a switch, else `all`",
     .help = "The plane that the links are in. By itself it chooses the whole plane."},
    {"share", &type_percent, EVENT(share_ppm), .min = 1, .max = PPM_CERTAIN, .fallback_note = "none",
     .help = "Only so many of the chosen links between switches, drawn by the seed."},
    {"action", &type_choice, EVENT(action),
     CHOICES({"down", EVENT_DOWN}, {"up", EVENT_UP}, {"speed", EVENT_SPEED},
             {"errors", EVENT_ERRORS}),
     .required = true,
     .help = "What becomes of the links."},
    {"speed", &type_link_speed, EVENT(speed), .fallback_note = "must be given for `speed`",
     .help = "Their new speed. A percentage is of the speed that each was built with."},
    {"bit_error_rate", &type_error_rate, EVENT(error_rate), .max = MAX_ERROR_RATE,
     .fallback_note = "must be given for `errors`",
     .help = "The chance that a bit on them is wrong, such as `1e-9`. 0 mends them."},
};

/* clang-format on */

_Static_assert(COUNT_OF(job_keys) == JOB_KEY_COUNT && COUNT_OF(event_keys) == EVENT_KEY_COUNT,
               "the schema knows how many there are");

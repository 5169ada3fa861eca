/* The keys of the sections that say what is watched, and who is told. */
#include "control/config/schema_rows.h"

#define MAX_SAMPLE_RATE (1 << 24)

/* clang-format off */

#define TELEMETRY(member) FIELD(telemetry_params, member)

const struct key telemetry_keys[] = {
    {"histograms", &type_flag, TELEMETRY(histograms), .fallback = "on",
     .help = "Keeps histograms of latency and occupancy for each queue or lane."},
    {"flows", &type_integer, TELEMETRY(flow_entries), .max = MAX_FLOW_ENTRIES, CHOICES({"off", 0}),
     .fallback = "off",
     .help = "Keeps a record of up to this many flows, in each worker. It costs a live switch much "
             "of its packet rate."},
    {"flow_idle", &type_duration, TELEMETRY(flow_idle_ps), .max = MAX_DURATION_PS, .fallback = "60s",
     .help = "When the table is full, flows that have been idle for longer give way to new ones."},
    {"record_rate", &type_integer, TELEMETRY(records_per_s), .max = MAX_RECORDS_PER_S,
     .fallback = "1000",
     .help = "The most records a second of each kind of notice and, on a live switch, of each drop "
             "reason. Counters stay exact."},
    {"record_burst", &type_integer, TELEMETRY(record_burst), .min = 1, .max = MAX_RECORD_BURST,
     .fallback = "256",
     .help = "How many of each may be recorded at once."},
};

#define HTTP(member) FIELD(http_draft, http.member)

const struct key http_keys[] = {
    {"port", &type_integer, HTTP(port), .min = 1, .max = UINT16_MAX, .required = true,
     .help = "The TCP port to listen on."},
    {"address", &type_own_address, HTTP(address), .fallback = "127.0.0.1",
     .help = "The machine's address to listen on; `0.0.0.0` or `::` for all. There are no passwords."},
    {"hosts", &type_host_names, HTTP(hosts), CHOICES({"none", 0}), .fallback = "none",
     .help = "Names by which clients may ask for the switch, besides addresses and `localhost`."},
    {"enabled", &type_flag, FIELD(http_draft, enabled), .fallback = "on",
     .help = "`off` stops serving, and keeps the other keys."},
};

#define SFLOW(member) FIELD(sflow_draft, sflow.member)

const struct key sflow_keys[] = {
    {"collector", &type_host_address, SFLOW(collector), .required = true,
     .help = "Where Linux is to send the datagrams."},
    {"port", &type_integer, SFLOW(port), .min = 1, .max = UINT16_MAX, .fallback = "6343",
     .help = "The collector's UDP port."},
    {"agent", &type_host_address, SFLOW(agent), CHOICES({"auto", 0}), .fallback = "auto",
     .help = "The address that names this switch to the collector. `auto` is the one that the "
             "datagrams leave from."},
    {"sample_rate", &type_integer, SFLOW(sample_rate), .min = 1, .max = MAX_SAMPLE_RATE,
     CHOICES({"off", 0}), .fallback = "4096",
     .help = "One in so many packets that leave each port is sampled."},
    {"counter_interval", &type_duration, FIELD(sflow_draft, counter_interval_ps), .min = PS_PER_S,
     .max = 3600 * PS_PER_S, CHOICES({"off", 0}), .fallback = "20s",
     .help = "How often each port's counters are sent, in whole seconds."},
    {"drops", &type_flag, SFLOW(sends_drops), .fallback = "on",
     .help = "Sends a notification for each recorded drop."},
    {"enabled", &type_flag, FIELD(sflow_draft, enabled), .fallback = "on",
     .help = "`off` stops sending, and keeps the other keys."},
};

#define WATCHDOG(member) FIELD(watchdog_draft, watchdog.member)

const struct key watchdog_keys[] = {
    {"enabled", &type_flag, FIELD(watchdog_draft, enabled), .fallback = "on",
     .help = "`off` exempts some ports from a watchdog that all others have."},
    {"detect", &type_duration, WATCHDOG(detect_ps), .min = PS_PER_US, .max = MAX_DURATION_PS,
     .fallback = "200ms",
     .help = "A storm begins when pauses have kept a queue's first packet from leaving for so long."},
    {"restore", &type_duration, WATCHDOG(restore_ps), .min = PS_PER_US, .max = MAX_DURATION_PS,
     .fallback = "200ms",
     .help = "It ends when no pause for the queue has come for so long, and none is in force."},
    {"action", &type_choice, WATCHDOG(action),
     CHOICES({"drop", WATCHDOG_DROP}, {"forward", WATCHDOG_FORWARD}, {"alert", WATCHDOG_ALERT}),
     .fallback = "drop",
     .help = "In a storm, `drop` discards what the queue holds and what comes for it, `forward` "
             "ignores the pauses, and `alert` only tells of it."},
};

/* clang-format on */

_Static_assert(COUNT_OF(telemetry_keys) == TELEMETRY_KEY_COUNT &&
                   COUNT_OF(http_keys) == HTTP_KEY_COUNT &&
                   COUNT_OF(sflow_keys) == SFLOW_KEY_COUNT &&
                   COUNT_OF(watchdog_keys) == WATCHDOG_KEY_COUNT,
               "the schema knows how many there are");

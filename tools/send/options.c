#include "tools/send/options.h"

#include <stdlib.h>
#include <string.h>

#include "control/config/text.h"
#include "control/config/values_infiniband.h"
#include "tools/send/flags.h"

#define MOST_REPEATS UINT64_C(1000000000000)

#define FIELD(member)                                \
    .offset = offsetof(struct send_options, member), \
    .size = sizeof(((struct send_options *)0)->member)

/* The options that are read like the keys of a configuration. */
static const struct key keys[] = {
    {"repeat", &type_integer, FIELD(rounds), .min = 1, .max = MOST_REPEATS,
     CHOICES({"forever", FOR_EVER})},
    {"flow-control", &type_choice, FIELD(obeys_credit), CHOICES({"obey", 1}, {"ignore", 0})},
    {"vls", &type_integer, FIELD(lane_count), .min = 1, .max = MAX_DATA_LANES},
    {"vl-buffer", &type_size, FIELD(lane_buffer_bytes), .min = BLOCK_BYTES,
     .max = MAX_LANE_BUFFER_BYTES},
    {"count", &type_integer, FIELD(wanted_packets), .min = 1, .max = INT64_MAX},
    {"timeout", &type_duration, FIELD(timeout_ps), .min = PS_PER_MS, .max = LONGEST_TIMEOUT_PS,
     CHOICES({"never", 0})},
    {"link-timeout", &type_duration, FIELD(link_timeout_ps), .min = PS_PER_MS,
     .max = LONGEST_TIMEOUT_PS, CHOICES({"never", 0})},
    {"role", &type_choice, FIELD(device.is_client), CHOICES({"client", 1}, {"server", 0})},
    {"name", &type_label, FIELD(name)},
    {"guid", &type_integer, FIELD(guid), .min = 1, .max = UINT64_MAX},
    {"lid", &type_integer, FIELD(lid), .min = 1, .max = FIRST_MULTICAST_LID - 1},
};

enum {
    OPTION_IN = FIRST_OWN_FLAG,
    OPTION_OUT,
    OPTION_SPEED,
    OPTION_TIMESTAMPS,
    OPTION_DRAIN,
    OPTION_MANAGED,
    OPTION_JSON,
};

static const struct option other_options[] = {
    {"in", required_argument, NULL, OPTION_IN},
    {"out", required_argument, NULL, OPTION_OUT},
    {"speed", required_argument, NULL, OPTION_SPEED},
    {"timestamps", no_argument, NULL, OPTION_TIMESTAMPS},
    {"drain", required_argument, NULL, OPTION_DRAIN},
    {"managed", no_argument, NULL, OPTION_MANAGED},
    {"json", no_argument, NULL, OPTION_JSON},
    {0},
};

void send_options_print_help(FILE *out)
{
    fputs(
        "Usage: swctl send DEVICE [--in FILE] [--out FILE] [OPTION]...\n"
        "\n"
        "Acts as an InfiniBand host at the far end of a live switch's port. It sends a capture\n"
        "as credit allows, and gives credit for what it receives. DEVICE is written as in a\n"
        "[port]: packet:veth1, tap:ib0, memif:/run/ib1.sock and so on.\n"
        "\n"
        "Sending:\n"
        "  --in FILE            Send this capture of InfiniBand packets; - is standard input\n"
        "  --speed RATE         Send no faster, as in 100M or SDR (default: flat out)\n"
        "  --timestamps         Send no packet before its time in the capture\n"
        "  --repeat N           Send the capture N times, or forever\n"
        "  --flow-control MODE  obey (default): wait for credit; or ignore\n"
        "Receiving:\n"
        "  --out FILE           Write the packets that come here, in place of what it held\n"
        "  --count N            End once N packets have come, and all is sent\n"
        "  --vls N              Have at most N data lanes (default: as many as the far end)\n"
        "  --vl-buffer SIZE     The receive buffer of each (default: 32KiB)\n"
        "  --drain [VLS=]RATE   Empty each lane's buffer, or those of VLS, only so fast. 0 never\n"
        "                       gives credit back. May be repeated, as in --drain 2-3=10M\n"
        "With a subnet manager:\n"
        "  --managed            Count the link as up only while the manager has it active\n"
        "  --name NAME          What the manager calls this host (default: the device's name)\n"
        "  --guid GUID          Its port's GUID (default: made from the machine and the device)\n"
        "  --lid LID            Start with this LID, which it keeps unless another node has it\n"
        "Both:\n"
        "  --timeout TIME       End this long after the start, as in 10s\n"
        "  --link-timeout TIME  Give up if the link is not up by then (default: 10s), or never\n"
        "  --role ROLE          For memif: and vhost:, client (default) or server\n"
        "  --json               Print the report as JSON\n"
        "  -h, --help           Show this help\n"
        "\n"
        "With --in alone it ends when all is sent. Else, without --count, it runs until the\n"
        "timeout or an interrupt. The exit status is 1 if the timeout left packets unsent or\n"
        "the count unreached, and 3 if the link never came up.\n"
        "\n"
        "Examples:\n"
        "  swctl send packet:h4 --out got.pcap --count 3000 --timeout 30s\n"
        "  swctl send packet:h1 --in writes.pcap --repeat 10 --speed 1G\n",
        out);
}

static bool take_path(const char **path, const char *name, const char *value, struct error *error)
{
    if (*path)
        return REFUSE(error, "%s is given twice", name);
    *path = value;
    return value[0] || REFUSE(error, "%s needs a file's name", name);
}

static bool take_drain(struct send_options *options, const char *value, struct error *error)
{
    static const struct key key = {"drain", &type_rate, .size = sizeof(uint64_t),
                                   .max = MAX_SPEED_BPS};
    const char *equals = strchr(value, '=');
    uint64_t first = 0, last = MAX_DATA_LANES - 1, rate_bps;

    if (equals) {
        char *lanes = strndup(value, (size_t)(equals - value));
        bool is_range = lanes ? range_parse(lanes, 0, MAX_DATA_LANES - 1, &first, &last, error)
                              : FAIL_NO_MEMORY(error);

        free(lanes);
        if (!is_range)
            return false;
    }
    if (!key_parse(&key, equals ? equals + 1 : value, &rate_bps, error))
        return false;
    for (uint64_t lane = first; lane <= last; lane++)
        options->drain_bps[lane] = rate_bps;
    return true;
}

static bool take_option(void *context, int option, const char *value, struct error *error)
{
    struct send_options *options = context;

    switch (option) {
    case OPTION_IN:
        return take_path(&options->in_path, "--in", value, error);
    case OPTION_OUT:
        return take_path(&options->out_path, "--out", value, error);
    case OPTION_SPEED:
        return infiniband_speed_parse(value, &options->speed_bps, error) ||
               flags_blame("--speed", value, error);
    case OPTION_DRAIN:
        return take_drain(options, value, error) || flags_blame("--drain", value, error);
    case OPTION_TIMESTAMPS:
        options->keeps_times = true;
        return true;
    case OPTION_MANAGED:
        options->is_managed = true;
        return true;
    default:
        options->wants_json = true;
        return true;
    }
}

static bool check_complete(const struct send_options *options, struct error *error)
{
    if (!options->in_path && (options->speed_bps || options->keeps_times || options->rounds != 1 ||
                              !options->obeys_credit))
        return REFUSE(error, "--speed, --timestamps, --repeat and --flow-control are for "
                             "sending, and --in FILE is missing");
    if (options->out_path && strcmp(options->out_path, "-") == 0)
        return REFUSE(error, "--out takes a file, as the report goes to standard output");
    return true;
}

bool send_options_parse(struct send_options *options, int argc, char **argv, struct error *error)
{
    *options = (struct send_options){
        .device = {.is_client = true, .for_linux.own_addresses = true},
        .rounds = 1,
        .obeys_credit = true,
        .lane_count = MAX_DATA_LANES,
        .lane_buffer_bytes = 32 << 10,
        .link_timeout_ps = 10 * PS_PER_S,
    };
    for (unsigned lane = 0; lane < MAX_DATA_LANES; lane++)
        options->drain_bps[lane] = DRAIN_AT_ONCE;

    struct flags flags = {.keys = keys,
                          .key_count = COUNT_OF(keys),
                          .others = other_options,
                          .take_other = take_option,
                          .options = options,
                          .device = &options->device,
                          .wants_help = &options->wants_help,
                          .hint = "a capture follows --in"};

    if (flags_parse(&flags, argc, argv, error) &&
        (options->wants_help || check_complete(options, error)))
        return true;
    error_append(error, "; see 'swctl send --help'");
    return false;
}

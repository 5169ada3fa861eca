#include "tools/send/options.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "control/config/text.h"
#include "control/config/values_infiniband.h"

#define USAGE_ERROR(error, ...) FAIL(error, STATUS_BAD_INPUT, __VA_ARGS__)
#define LONGEST_TIMEOUT_PS (30 * PS_PER_DAY)
#define MOST_REPEATS UINT64_C(1000000000000)

#define FIELD(member)                                \
    .offset = offsetof(struct send_options, member), \
    .size = sizeof(((struct send_options *)0)->member)
#define CHOICES(...) .choices = ((const struct choice[]){__VA_ARGS__, {0}})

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
};

enum {
    OPTION_WORD = 1, /* getopt's name for an argument that is no option */
    OPTION_NO_VALUE = ':',
    OPTION_HELP = 'h',
    OPTION_IN = 256,
    OPTION_OUT,
    OPTION_SPEED,
    OPTION_TIMESTAMPS,
    OPTION_DRAIN,
    OPTION_JSON,
    OPTION_FIRST_KEY,
};

static const struct option other_options[] = {
    {"in", required_argument, NULL, OPTION_IN},
    {"out", required_argument, NULL, OPTION_OUT},
    {"speed", required_argument, NULL, OPTION_SPEED},
    {"timestamps", no_argument, NULL, OPTION_TIMESTAMPS},
    {"drain", required_argument, NULL, OPTION_DRAIN},
    {"json", no_argument, NULL, OPTION_JSON},
    {"help", no_argument, NULL, OPTION_HELP},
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

static bool blame(const char *name, const char *value, struct error *error)
{
    error_prepend(error, "%s '%.200s': ", name, value);
    return false;
}

static bool take_device(struct send_options *options, const char *word, struct error *error)
{
    static const struct key key = {"device", &type_device, FIELD(device)};

    if (options->device.kind != DEVICE_NONE)
        return USAGE_ERROR(error, "unexpected '%.200s' after the device; a capture follows --in",
                           word);
    if (!key_parse(&key, word, options, error))
        return blame("the device", word, error);
    if (options->device.kind == DEVICE_NULL || options->device.kind == DEVICE_PCAP_LOOP)
        return USAGE_ERROR(error, "%s has no far end to answer it",
                           device_prefix(options->device.kind));
    return true;
}

static bool take_path(const char **path, const char *name, const char *value, struct error *error)
{
    if (*path)
        return USAGE_ERROR(error, "%s is given twice", name);
    *path = value;
    return value[0] || USAGE_ERROR(error, "%s needs a file's name", name);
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

static bool take_key(struct send_options *options, const struct key *key, const char *value,
                     struct error *error)
{
    if (key_parse(key, value, options, error))
        return true;
    error_prepend(error, "--%s '%.200s': ", key->name, value);
    return false;
}

static bool take_option(struct send_options *options, int option, const char *value,
                        struct error *error)
{
    switch (option) {
    case OPTION_WORD:
        return take_device(options, value, error);
    case OPTION_IN:
        return take_path(&options->in_path, "--in", value, error);
    case OPTION_OUT:
        return take_path(&options->out_path, "--out", value, error);
    case OPTION_SPEED:
        return infiniband_speed_parse(value, &options->speed_bps, error) ||
               blame("--speed", value, error);
    case OPTION_DRAIN:
        return take_drain(options, value, error) || blame("--drain", value, error);
    case OPTION_TIMESTAMPS:
        options->keeps_times = true;
        return true;
    case OPTION_JSON:
        options->wants_json = true;
        return true;
    case OPTION_HELP:
        options->wants_help = true;
        return true;
    case OPTION_NO_VALUE:
        return USAGE_ERROR(error, "%s needs a value", value);
    default:
        if (option < OPTION_FIRST_KEY)
            return USAGE_ERROR(error, "unknown option '%.200s'", value);
        return take_key(options, &keys[option - OPTION_FIRST_KEY], value, error);
    }
}

static bool take_all(struct send_options *options, int argc, char **argv, struct error *error)
{
    struct option all[COUNT_OF(keys) + COUNT_OF(other_options) + 1] = {0};

    for (size_t index = 0; index < COUNT_OF(keys); index++)
        all[index] = (struct option){keys[index].name, required_argument, NULL,
                                     OPTION_FIRST_KEY + (int)index};
    memcpy(all + COUNT_OF(keys), other_options, sizeof(other_options));
    for (int at = optind, option; (option = getopt_long(argc, argv, "-:h", all, NULL)) != -1;
         at = optind)
        if (!take_option(options, option, optarg ? optarg : argv[at], error))
            return false;
    for (; optind < argc; optind++)
        if (!take_device(options, argv[optind], error))
            return false;
    return true;
}

static bool check_complete(const struct send_options *options, struct error *error)
{
    if (options->device.kind == DEVICE_NONE)
        return USAGE_ERROR(error, "the device is missing, as in packet:veth1");
    if (!options->in_path && (options->speed_bps || options->keeps_times || options->rounds != 1 ||
                              !options->obeys_credit))
        return USAGE_ERROR(error, "--speed, --timestamps, --repeat and --flow-control are for "
                                  "sending, and --in FILE is missing");
    if (options->out_path && strcmp(options->out_path, "-") == 0)
        return USAGE_ERROR(error, "--out takes a file, as the report goes to standard output");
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
    if (take_all(options, argc, argv, error) &&
        (options->wants_help || check_complete(options, error)))
        return true;
    error_append(error, "; see 'swctl send --help'");
    return false;
}

#include "tools/host/options.h"

#include <netinet/in.h>

#include "control/config/text.h"
#include "tools/send/flags.h"

#define DESIGN_BPS UINT64_C(400000000000) /* for which the settings' defaults are made */
#define LEAST_SPEED_BPS 1000000
#define MOST_MESSAGES UINT64_C(1000000000000)

#define FIELD(member)                                \
    .offset = offsetof(struct host_options, member), \
    .size = sizeof(((struct host_options *)0)->member)
#define TIMEOUT(member)                                                         \
    &type_duration, FIELD(member), .min = PS_PER_MS, .max = LONGEST_TIMEOUT_PS, \
                                   CHOICES({"never", 0})

static const struct key keys[] = {
    {"mac", &type_mac, FIELD(mac)},
    {"speed", &type_rate, FIELD(speed_bps), .min = LEAST_SPEED_BPS, .max = DESIGN_BPS},
    {"slowdown", &type_integer, FIELD(slowdown), .min = 1, .max = MAX_SLOWDOWN},
    {"size", &type_size, FIELD(size_bytes), .min = 1, .max = MAX_MESSAGE_BYTES},
    {"messages", &type_integer, FIELD(messages), .min = 1, .max = MOST_MESSAGES,
     CHOICES({"forever", ENDLESS_MESSAGES})},
    {"queue-pairs", &type_integer, FIELD(queue_pairs), .min = 1, .max = MAX_OWN_FLOWS},
    {"dscp", &type_integer, FIELD(dscp), .max = DSCP_COUNT - 1},
    {"rate", &type_rate, FIELD(limit_bps), .min = LEAST_FLOW_BPS, .max = DESIGN_BPS},
    {"rtt", &type_duration, FIELD(base_rtt_ps), .min = PS_PER_US, .max = LONGEST_RTT_PS},
    {"count", &type_integer, FIELD(served_flows), .min = 1, .max = MAX_SERVED_FLOWS},
    {"timeout", TIMEOUT(timeout_ps)},
    {"link-timeout", TIMEOUT(link_timeout_ps)},
    {"role", &type_choice, FIELD(device.is_client), CHOICES({"client", 1}, {"server", 0})},
};

enum {
    OPTION_WRITE = FIRST_OWN_FLAG + OPERATION_WRITE,
    OPTION_SEND = FIRST_OWN_FLAG + OPERATION_SEND,
    OPTION_READ = FIRST_OWN_FLAG + OPERATION_READ,
    OPTION_ADDRESS,
    OPTION_GATEWAY,
    OPTION_CONGESTION,
    OPTION_CONFIG,
    OPTION_SET,
    OPTION_JSON,
};

static const struct option other_options[] = {
    {"write", required_argument, NULL, OPTION_WRITE},
    {"send", required_argument, NULL, OPTION_SEND},
    {"read", required_argument, NULL, OPTION_READ},
    {"address", required_argument, NULL, OPTION_ADDRESS},
    {"gateway", required_argument, NULL, OPTION_GATEWAY},
    {"congestion", required_argument, NULL, OPTION_CONGESTION},
    {"config", required_argument, NULL, OPTION_CONFIG},
    {"set", required_argument, NULL, OPTION_SET},
    {"json", no_argument, NULL, OPTION_JSON},
    {0},
};

void host_options_print_help(FILE *out)
{
    fputs(
        "Usage: swctl host DEVICE --address ADDRESS/LENGTH --speed RATE [OPTION]...\n"
        "\n"
        "Acts as a RoCEv2 host at the far end of a live switch's port, with the NIC that a fabric\n"
        "has. It obeys pauses, and slows down under congestion. It always serves the flows that\n"
        "another `swctl host` opens. DEVICE is written as in a [port]: packet:eth0 and so on.\n"
        "\n"
        "The host:\n"
        "  --address ADDRESS/LENGTH  Its IPv4 address, which Linux must not have too\n"
        "  --gateway ADDRESS         Its router\n"
        "  --mac MAC                 Default: 02:53 and the four bytes of the address\n"
        "  --speed RATE              That of the switch's port, as in 200M\n"
        "  --congestion KIND         rtt-ecn (default), dcqcn, hpcc or none\n"
        "  --config FILE             Take the hosts' settings from a fabric's file\n"
        "  --set SETTING             As in --set 'host mtu=1024'. May be repeated\n"
        "  --slowdown N              Multiply the settings' times by N (default: 400G / RATE)\n"
        "Its own flows:\n"
        "  --write ADDRESS           Write to that host. Like the next two, may be repeated\n"
        "  --send ADDRESS            Send to it\n"
        "  --read ADDRESS            Read from it\n"
        "  --size SIZE               Of each message (default: 1MB)\n"
        "  --messages N              In each flow (default: 1), or forever\n"
        "  --queue-pairs N           Open N flows for each address (default: 1)\n"
        "  --rate RATE               Limit each flow\n"
        "  --dscp N                  Default: 26\n"
        "  --rtt TIME                The round trip with empty queues (default: measured)\n"
        "The run:\n"
        "  --count N                 End once N flows of other hosts have ended, and its own\n"
        "  --timeout TIME            End this long after the start, as in 10s\n"
        "  --link-timeout TIME       Give up on a link or a host that is silent at the start\n"
        "                            (default: 10s), or never\n"
        "  --role ROLE               For memif: and vhost:, client (default) or server\n"
        "  --json                    Print the report as JSON\n"
        "  -h, --help                Show this help\n"
        "\n"
        "It ends when its flows have. With none, and no --count, it runs until the timeout or an\n"
        "interrupt. The exit status is 1 if a flow failed or the timeout left work undone, and 3\n"
        "if the link or a host never answered.\n"
        "\n"
        "Examples:\n"
        "  swctl host packet:h2 --address 10.0.2.2/24 --gateway 10.0.2.1 --speed 200M\n"
        "  swctl host packet:h1 --address 10.0.1.2/24 --gateway 10.0.1.1 --speed 200M \\\n"
        "      --write 10.0.2.2 --messages 100 --congestion dcqcn\n",
        out);
}

static struct ip_address ip_of(uint32_t address)
{
    struct ip_address ip = {.family = IP_V4};

    store_be32(ip.bytes, address);
    return ip;
}

const char *address_format(uint32_t address, char text[IP_TEXT_BYTES])
{
    struct ip_address ip = ip_of(address);

    return ip_format(&ip, text);
}

static bool take_ip(const struct ip_address *ip, uint32_t *address, struct error *error)
{
    if (ip->family != IP_V4)
        return REFUSE(error, "the host has only IPv4");
    *address = load_be32(ip->bytes);
    return (ip->bytes[0] && ip->bytes[0] != IN_LOOPBACKNET && ip->bytes[0] < 224) ||
           REFUSE(error, "no host on a link can have this address");
}

static bool take_address(const char *name, const char *text, uint32_t *address, struct error *error)
{
    struct ip_address ip;

    return (ip_parse(text, strlen(text), &ip, error) && take_ip(&ip, address, error)) ||
           flags_blame(name, text, error);
}

static bool take_prefix(struct host_options *options, const char *text, struct error *error)
{
    struct ip_prefix prefix;

    if (!strchr(text, '/'))
        return REFUSE(error, "it needs its subnet's length, as in 10.0.1.2/24");
    if (!prefix_parse(text, &prefix, error) || !take_ip(&prefix.address, &options->address, error))
        return false;
    options->netmask = (uint32_t)(UINT64_MAX << (32 - prefix.length));
    return ip_is_host_of(&prefix, &prefix.address) ||
           REFUSE(error, "that is the subnet's own address, or its broadcast address");
}

static bool take_target(struct host_options *options, int operation, const char *text,
                        struct error *error)
{
    static const char *const names[] = {
        [OPERATION_WRITE] = "--write", [OPERATION_SEND] = "--send", [OPERATION_READ] = "--read"};

    if (options->target_count == MAX_OWN_FLOWS)
        return REFUSE(error, "a host can open at most %u flows", MAX_OWN_FLOWS);

    struct target *target = &options->targets[options->target_count++];

    target->operation = (uint8_t)operation;
    return take_address(names[operation], text, &target->address, error);
}

static bool take_setting(struct host_options *options, const char *text, struct error *error)
{
    if (options->setting_count == MAX_SETTINGS)
        return REFUSE(error, "--set can be given at most %u times", MAX_SETTINGS);
    options->settings[options->setting_count++] = text;
    return true;
}

static bool take_congestion(struct host_options *options, const char *text, struct error *error)
{
    static const char *const settings[] = {"fabric congestion=rtt-ecn", "fabric congestion=dcqcn",
                                           "fabric congestion=hpcc", "fabric congestion=none"};

    for (size_t index = 0; index < COUNT_OF(settings); index++)
        if (strcmp(strchr(settings[index], '=') + 1, text) == 0)
            return take_setting(options, settings[index], error);
    return REFUSE(error, "--congestion '%.200s': expected rtt-ecn, dcqcn, hpcc or none", text);
}

static bool take_option(void *context, int option, const char *value, struct error *error)
{
    struct host_options *options = context;

    switch (option) {
    case OPTION_ADDRESS:
        return take_prefix(options, value, error) || flags_blame("--address", value, error);
    case OPTION_GATEWAY:
        return take_address("--gateway", value, &options->gateway, error);
    case OPTION_CONGESTION:
        return take_congestion(options, value, error);
    case OPTION_CONFIG:
        if (options->config_path)
            return REFUSE(error, "--config is given twice");
        options->config_path = value;
        return true;
    case OPTION_SET:
        return take_setting(options, value, error);
    case OPTION_JSON:
        options->wants_json = true;
        return true;
    default:
        return take_target(options, option - FIRST_OWN_FLAG, value, error);
    }
}

static bool check_flows(const struct host_options *options, struct error *error)
{
    unsigned count = options->target_count * (options->queue_pairs ?: 1);

    if (!count && (options->size_bytes || options->messages || options->queue_pairs ||
                   options->limit_bps || options->base_rtt_ps))
        return REFUSE(error, "--size, --messages, --queue-pairs, --rate and --rtt are for "
                             "its own flows, and --write, --send or --read is missing");
    if (count > MAX_OWN_FLOWS)
        return REFUSE(error, "that makes %u flows, and a host can open at most %u", count,
                      MAX_OWN_FLOWS);
    for (unsigned index = 0; index < options->target_count; index++) {
        uint32_t address = options->targets[index].address;

        if (address == options->address)
            return REFUSE(error, "%s is this host's own address", ADDRESS(address));
        if (!next_hop_to(options, address))
            return REFUSE(error, "%s is on another subnet, and --gateway is missing",
                          ADDRESS(address));
    }
    return true;
}

static bool complete(struct host_options *options, struct error *error)
{
    if (!options->address)
        return REFUSE(error, "--address is missing, as in 10.0.1.2/24");
    if (!options->speed_bps)
        return REFUSE(error, "--speed is missing; give that of the switch's port, as in 200M");
    if (options->gateway && (options->gateway == options->address ||
                             (options->gateway ^ options->address) & options->netmask))
        return REFUSE(error, "--gateway %s must be another address on the host's subnet",
                      ADDRESS(options->gateway));
    if (!check_flows(options, error))
        return false;
    options->size_bytes = options->size_bytes ?: 1000000;
    options->messages = options->messages ?: 1;
    options->queue_pairs = options->queue_pairs ?: 1;
    options->slowdown = options->slowdown ?: (uint32_t)(DESIGN_BPS / options->speed_bps);
    if (!mac_to_number(&options->mac)) {
        options->mac = (struct mac){{0x02, 0x53}};
        store_be32(options->mac.bytes + 2, options->address);
    }
    return true;
}

bool host_options_parse(struct host_options *options, int argc, char **argv, struct error *error)
{
    struct flags flags = {.keys = keys,
                          .key_count = COUNT_OF(keys),
                          .others = other_options,
                          .take_other = take_option,
                          .options = options,
                          .device = &options->device,
                          .wants_help = &options->wants_help,
                          .hint = "a host follows --write, --send or --read"};

    *options = (struct host_options){
        .device = {.is_client = true, .for_linux.own_addresses = true},
        .dscp = 26,
        .link_timeout_ps = 10 * PS_PER_S,
    };
    if (flags_parse(&flags, argc, argv, error) && (options->wants_help || complete(options, error)))
        return true;
    error_append(error, "; see 'swctl host --help'");
    return false;
}

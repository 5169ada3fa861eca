#include "control/config/flow_source.h"

#include <inttypes.h>

#include "control/config/suggest.h"
#include "control/config/text.h"
#include "control/config/units.h"
#include "control/config/values.h"

#define MOST_DSCP 63

enum flow_key {
    KEY_DST,
    KEY_COUNT,
    KEY_SRC,
    KEY_DMAC,
    KEY_FRAME,
    KEY_DSCP
};

static const char *const key_names[] = {
    [KEY_DST] = "dst",   [KEY_COUNT] = "count", [KEY_SRC] = "src",
    [KEY_DMAC] = "dmac", [KEY_FRAME] = "frame", [KEY_DSCP] = "dscp",
};

struct draft {
    struct ip_prefix destinations;
    struct ip_address source;
    struct mac destination_mac;
    uint64_t count;
    uint64_t frame_bytes;
    uint64_t dscp;
    unsigned given; /* a bit for each key */
};

static bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *value,
                         struct error *error)
{
    return (integer_parse(text, value, error) && *value >= least && *value <= most) ||
           REFUSE(error, "it must be a number from %" PRIu64 " to %" PRIu64, least, most);
}

static bool check_ipv4(const struct ip_address *address, struct error *error)
{
    return address->family == IP_V4 || REFUSE(error, "it must be IPv4");
}

static bool parse_value(enum flow_key key, const char *text, struct draft *draft,
                        struct error *error)
{
    switch (key) {
    case KEY_DST:
        return prefix_parse(text, &draft->destinations, error) &&
               check_ipv4(&draft->destinations.address, error);
    case KEY_COUNT:
        return parse_number(text, 1, UINT32_MAX, &draft->count, error);
    case KEY_SRC:
        return ip_parse(text, strlen(text), &draft->source, error) &&
               check_ipv4(&draft->source, error);
    case KEY_DMAC:
        return mac_parse_any(text, &draft->destination_mac, error);
    case KEY_FRAME:
        return parse_number(text, FLOW_SOURCE_LEAST_BYTES, FLOW_SOURCE_MOST_BYTES,
                            &draft->frame_bytes, error);
    default:
        return parse_number(text, 0, MOST_DSCP, &draft->dscp, error);
    }
}

static bool parse_item(char *item, struct draft *draft, struct error *error)
{
    char *equals = strchr(item, '=');

    if (!equals)
        return REFUSE(error, "'%s' is not KEY=VALUE, as in flows:dst=10.0.2.0/24,count=8", item);
    *equals = '\0';

    struct guess guess = {.typed = text_trim(item)};
    const char *value = text_trim(equals + 1);

    for (unsigned key = 0; key < COUNT_OF(key_names); key++) {
        guess_consider(&guess, key_names[key]);
        if (strcmp(guess.typed, key_names[key]) != 0)
            continue;
        if (draft->given >> key & 1)
            return REFUSE(error, "%s is given twice", key_names[key]);
        draft->given |= 1U << key;
        if (parse_value(key, value, draft, error))
            return true;
        error_prepend(error, "%s=%s: ", key_names[key], value);
        return false;
    }
    error_format(error, STATUS_BAD_INPUT, "'%s' is none of dst, count, src, dmac, frame and dscp",
                 guess.typed);
    guess_append(&guess, error);
    return false;
}

bool flow_source_parse(const char *text, struct flow_source *flows, struct error *error)
{
    struct draft draft = {
        .source = {{10, 0, 1, 2}, IP_V4},
        .destination_mac = {{2, 0, 0, 0, 0, 1}},
        .count = 1,
        .frame_bytes = 64,
        .dscp = 26,
    };

    for (char item[LIST_ITEM_BYTES]; text && text[0];)
        if (!list_take(&text, item, error) || !parse_item(item, &draft, error))
            return false;
    if (!(draft.given >> KEY_DST & 1))
        return REFUSE(error, "dst is missing, as in flows:dst=10.0.2.0/24,count=8");

    struct ip_prefix network = ip_prefix_network(&draft.destinations);
    uint64_t addresses = UINT64_C(1) << (32 - network.length), step = addresses / draft.count;

    if (!step)
        return REFUSE(error, "count is %" PRIu64 ", but a /%u has only %" PRIu64 " addresses",
                      draft.count, network.length, addresses);
    *flows = (struct flow_source){
        /* Where there is room, a flow avoids the address that would name its subnet. */
        .first_destination = load_be32(network.address.bytes) + (step > 1),
        .destination_step = (uint32_t)step,
        .count = (uint32_t)draft.count,
        .source = load_be32(draft.source.bytes),
        .destination_mac = draft.destination_mac,
        .frame_bytes = (uint16_t)draft.frame_bytes,
        .dscp = (uint8_t)draft.dscp,
    };
    return true;
}

#include "tools/sim/gen/description.h"

#include <stddef.h>
#include <stdlib.h>
#include <strings.h>

#include "control/config/suggest.h"
#include "control/config/text.h"
#include "control/config/values.h"
#include "pipeline/infiniband/format.h"

#define WORD_BYTES 128
#define MAX_PAYLOAD 16000
#define NO_LANE UINT64_MAX

#define OF(kind) (1U << PACKET_##kind)
#define WITH_PORTS (OF(UDP) | OF(TCP) | OF(ROCE))
#define WITH_IP (OF(IP) | WITH_PORTS)
#define WITH_PAYLOAD (OF(ETHERNET) | WITH_IP)
#define WITH_BTH (OF(ROCE) | OF(INFINIBAND))
#define PAUSES (OF(PFC) | OF(PAUSE))
#define AT(field) offsetof(struct description, field)

enum form {
    AS_NUMBER,
    AS_SIZE,
    AS_SWITCH,
    AS_PRIORITIES,
    AS_MAC,
    AS_ADDRESS
};

static const char *const kind_names[PACKET_KIND_COUNT] = {
    "ethernet", "ip", "udp", "tcp", "roce", "pfc", "pause", "infiniband", "hex",
};

static const struct field {
    const char *name;
    unsigned kinds;
    enum form form;
    size_t offset;
    uint64_t most;
} fields[] = {
    {"smac", WITH_PAYLOAD | PAUSES, AS_MAC, AT(source_mac), 0},
    {"dmac", WITH_PAYLOAD, AS_MAC, AT(destination_mac), 0},
    {"vlan", WITH_PAYLOAD, AS_NUMBER, AT(vlan), 4095},
    {"pcp", WITH_PAYLOAD, AS_NUMBER, AT(pcp), 7},
    {"type", OF(ETHERNET), AS_NUMBER, AT(ethertype), 0xffff},
    {"src", WITH_IP, AS_ADDRESS, AT(source), 0},
    {"dst", WITH_IP, AS_ADDRESS, AT(destination), 0},
    {"dscp", WITH_IP, AS_NUMBER, AT(dscp), 63},
    {"ecn", WITH_IP, AS_NUMBER, AT(ecn), 3},
    {"ttl", WITH_IP, AS_NUMBER, AT(ttl), 255},
    {"protocol", OF(IP), AS_NUMBER, AT(protocol), 255},
    {"sport", WITH_PORTS, AS_NUMBER, AT(source_port), 0xffff},
    {"dport", WITH_PORTS, AS_NUMBER, AT(destination_port), 0xffff},
    {"flags", OF(TCP), AS_NUMBER, AT(tcp_flags), 255},
    {"opcode", WITH_BTH, AS_NUMBER, AT(opcode), 255},
    {"qp", WITH_BTH, AS_NUMBER, AT(queue_pair), 0xffffff},
    {"psn", WITH_BTH, AS_NUMBER, AT(psn), 0xffffff},
    {"pkey", WITH_BTH, AS_NUMBER, AT(pkey), 0xffff},
    {"marked", WITH_BTH, AS_SWITCH, AT(marked), 0},
    {"priority", OF(PFC), AS_PRIORITIES, AT(priorities), 0},
    {"quanta", PAUSES, AS_NUMBER, AT(quanta), 0xffff},
    {"slid", OF(INFINIBAND), AS_NUMBER, AT(slid), 0xffff},
    {"dlid", OF(INFINIBAND), AS_NUMBER, AT(dlid), 0xffff},
    {"sl", OF(INFINIBAND), AS_NUMBER, AT(service_level), 15},
    {"vl", OF(INFINIBAND), AS_NUMBER, AT(lane), 15},
    {"grh", OF(INFINIBAND), AS_SWITCH, AT(grh), 0},
    {"size", WITH_PAYLOAD | OF(INFINIBAND), AS_SIZE, AT(payload_bytes), MAX_PAYLOAD},
};

static bool read_priorities(const char *text, uint64_t *priorities, struct error *error)
{
    for (*priorities = 0;; text++) {
        unsigned first = (unsigned)(*text - '0'), last = first;

        if (first > 7)
            break;
        if (*++text == '-' && text[1]) {
            last = (unsigned)(text[1] - '0');
            text += 2;
        }
        if (last > 7 || last < first)
            break;
        *priorities |= (2U << last) - (1U << first);
        if (!*text)
            return true;
        if (*text != ',')
            break;
    }
    return REFUSE(error, "allowed are priorities from 0 to 7, as in 3 or 0-2,5");
}

static bool read_value(const struct field *field, const char *text, void *to, struct error *error)
{
    uint64_t *number = to;

    switch (field->form) {
    case AS_MAC:
        return mac_parse_any(text, to, error);
    case AS_ADDRESS:
        return ip_parse(text, strlen(text), to, error);
    case AS_PRIORITIES:
        return read_priorities(text, number, error);
    case AS_SWITCH:
        *number = strcasecmp(text, "on") == 0;
        return *number || strcasecmp(text, "off") == 0 || REFUSE(error, "allowed are on and off");
    default:
        return ((integer_parse(text, number, error) ||
                 (field->form == AS_SIZE && size_parse(text, number, error))) &&
                *number <= field->most) ||
               REFUSE(error, "allowed are 0 to %ju", (uintmax_t)field->most);
    }
}

static bool read_pair(struct description *description, char *word, uint64_t *given,
                      struct error *error)
{
    char *value = strchr(word, '=');
    struct guess guess = {.typed = word};

    if (!value)
        return REFUSE(error, "expected KEY=VALUE");
    *value++ = '\0';
    for (size_t index = 0; index < COUNT_OF(fields); index++) {
        const struct field *field = &fields[index];

        if (!(field->kinds >> description->kind & 1))
            continue;
        guess_consider(&guess, field->name);
        if (strcasecmp(word, field->name) != 0)
            continue;
        if (*given >> index & 1)
            return REFUSE(error, "%s is given twice", field->name);
        *given |= UINT64_C(1) << index;
        return read_value(field, value, (uint8_t *)description + field->offset, error);
    }
    error_format(error, STATUS_BAD_INPUT, "%s has no such key", kind_names[description->kind]);
    guess_append(&guess, error);
    error_append(error, "; it has");
    for (size_t index = 0; index < COUNT_OF(fields); index++)
        if (fields[index].kinds >> description->kind & 1)
            error_append(error, " %s", fields[index].name);
    return false;
}

static bool read_kind(struct description *description, const char *word, const struct mac *router,
                      struct error *error)
{
    enum packet_kind kind = 0;

    while (kind < PACKET_KIND_COUNT && strcasecmp(word, kind_names[kind]) != 0)
        kind++;
    if (kind == PACKET_KIND_COUNT)
        return REFUSE(error, "a packet starts with its kind: ethernet, ip, udp, tcp, roce, "
                             "infiniband, pfc, pause or hex");
    *description = (struct description){
        .kind = kind,
        .source_mac = {{0x02, 0, 0, 0, 0x01, 0x02}},
        .destination_mac = *router,
        .vlan = NO_VLAN,
        .ethertype = 0x88b5,
        .dscp = kind == PACKET_ROCE ? 26 : 0,
        .ecn = kind == PACKET_ROCE ? 2 : 0,
        .ttl = 64,
        .protocol = 253,
        .source_port = 49152,
        .destination_port = kind == PACKET_ROCE ? ROCE_UDP_PORT : 9,
        .tcp_flags = 0x10,
        .opcode = OPCODE_AUTO,
        .queue_pair = 0x11,
        .pkey = 0xffff,
        .priorities = 1U << 3,
        .quanta = 0xffff,
        .slid = 1,
        .dlid = 2,
        .lane = NO_LANE,
        .payload_bytes = kind == PACKET_HEX ? 0 : 1024,
    };
    return true;
}

static bool read_hex(struct description *description, const char *text, const char **at,
                     struct error *error)
{
    for (*at = text + strspn(text, BLANKS ":"); **at; *at += 2 + strspn(*at + 2, BLANKS ":")) {
        char pair[3] = {(*at)[0], (*at)[1]};

        if (strspn(pair, HEX_DIGITS) != 2)
            return REFUSE(error, "expected a pair of hexadecimal digits");
        if (description->payload_bytes == MAX_DESCRIBED_BYTES)
            return REFUSE(error, "a frame may have up to %d bytes", MAX_DESCRIBED_BYTES);
        description->bytes[description->payload_bytes++] = (uint8_t)strtoul(pair, NULL, 16);
    }
    return description->payload_bytes || REFUSE(error, "expected the frame's bytes");
}

/* Addresses that are not given are of the family of one that is. */
static bool complete(struct description *description, struct error *error)
{
    struct ip_address *ends[] = {&description->source, &description->destination};
    uint8_t family = ends[0]->family ? ends[0]->family : ends[1]->family;

    for (uint8_t end = 0; end < 2; end++) {
        struct ip_address v4 = {{10, 0, end + 1, 2}, IP_V4};
        struct ip_address v6 = {{0xfd, 0, 0, end + 1, [15] = 2}, IP_V6};

        if (!ends[end]->family)
            *ends[end] = family == IP_V6 ? v6 : v4;
    }
    if (description->lane == NO_LANE)
        description->lane = description->service_level % 8;
    if (description->pcp && description->vlan == NO_VLAN)
        description->vlan = 0;
    if (description->kind == PACKET_INFINIBAND &&
        description->payload_bytes > MAX_INFINIBAND_MTU_BYTES)
        return REFUSE(error, "an InfiniBand packet's size is at most %d", MAX_INFINIBAND_MTU_BYTES);
    return ends[0]->family == ends[1]->family ||
           REFUSE(error, "src and dst must both be IPv4, or both IPv6");
}

static bool read_words(struct description *description, const char *text, const struct mac *router,
                       const char **at, struct error *error)
{
    uint64_t given = 0;

    *at = text + strspn(text, BLANKS);
    for (bool is_first = true; is_first || **at; is_first = false) {
        size_t length = strcspn(*at, BLANKS);
        char word[WORD_BYTES] = "";

        if (length >= WORD_BYTES)
            return REFUSE(error, "a word may have up to %d characters", WORD_BYTES - 1);
        memcpy(word, *at, length);
        if (!(is_first ? read_kind(description, word, router, error)
                       : read_pair(description, word, &given, error)))
            return false;
        if (description->kind == PACKET_HEX)
            return read_hex(description, *at + length, at, error);
        *at += length + strspn(*at + length, BLANKS);
    }
    *at = NULL;
    return complete(description, error);
}

bool description_parse(struct description *description, const char *text, const struct mac *router,
                       struct error *error)
{
    const char *at;

    if (read_words(description, text, router, &at, error))
        return true;
    if (at)
        error_prepend(error, "packet '%s', column %td, at '%.*s': ", EXCERPT(text), at - text + 1,
                      (int)strnlen(at, strcspn(at, BLANKS) < 40 ? strcspn(at, BLANKS) : 40), at);
    else
        error_prepend(error, "packet '%s': ", EXCERPT(text));
    return false;
}

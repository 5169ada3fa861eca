/* The prefixes, MAC addresses and TCP flags that a rule can ask for. */
#include <strings.h>

#include "control/config/text.h"
#include "control/config/values_acl.h"

_Static_assert(MAX_INTERFACE_ADDRESSES == MAX_ACL_ITEMS, "one limit for all of a rule's lists");

static bool insert_once(void *items, uint32_t *count, const void *item, size_t size,
                        int (*compare)(const void *, const void *))
{
    char *at = items;
    char *end = at + *count * size;

    while (at < end && compare(at, item) < 0)
        at += size;
    if (at < end && compare(at, item) == 0)
        return true;
    if (*count == MAX_ACL_ITEMS)
        return false;
    memmove(at + size, at, (size_t)(end - at));
    memcpy(at, item, size);
    ++*count;
    return true;
}

static int compare_networks(const void *a, const void *b)
{
    return ip_prefix_compare(a, b);
}

bool network_list_add(struct address_list *list, const struct ip_prefix *network)
{
    return insert_once(list->items, &list->count, network, sizeof(*network), compare_networks);
}

static bool read_network(const char *text, struct ip_prefix *prefix, struct error *error)
{
    struct ip_address address;

    if (!strchr(text, '/')) {
        if (!ip_parse(text, strlen(text), &address, error))
            return false;
        *prefix = ip_host_prefix(&address);
        return true;
    }
    if (!prefix_parse(text, prefix, error))
        return false;

    struct ip_prefix network = ip_prefix_network(prefix);

    return ip_equal(&network.address, &prefix->address) ||
           REFUSE(error, "%s has host bits set (did you mean %s?)", text,
                  ip_prefix_format(&network, (char[IP_TEXT_BYTES]){""}));
}

static bool parse_networks(const struct key *key, const char *text, void *field,
                           struct error *error)
{
    struct address_list *list = field;
    char item[LIST_ITEM_BYTES];
    struct ip_prefix network;

    (void)key;
    for (list->count = 0; text;) {
        if (!list_take(&text, item, error) || !read_network(item, &network, error))
            return false;
        if (!network_list_add(list, &network))
            return REFUSE(error, "the list has more than %d items", MAX_ACL_ITEMS);
    }
    return true;
}

static void write_networks(const struct key *key, const void *field, FILE *out)
{
    const struct address_list *list = field;
    char text[IP_TEXT_BYTES];

    (void)key;
    for (uint32_t index = 0; index < list->count; index++) {
        const struct ip_prefix *network = &list->items[index];
        bool is_host = network->length == 8 * ip_family_bytes(network->address.family);

        fprintf(out, "%s%s", index ? "," : "",
                is_host ? ip_format(&network->address, text) : ip_prefix_format(network, text));
    }
}

const struct value_type type_networks = {
    .parse = parse_networks,
    .noun = "a list of addresses and prefixes such as 10.0.1.2 and fd00::/8",
    .write = write_networks,
};

static const struct mac all_ones = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};

static int compare_macs(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct masked_mac));
}

bool mac_list_add(struct mac_list *list, const struct masked_mac *mac)
{
    return insert_once(list->items, &list->count, mac, sizeof(*mac), compare_macs);
}

static bool read_masked_mac(char *text, struct masked_mac *mac, struct error *error)
{
    char *slash = strchr(text, '/');

    *mac = (struct masked_mac){all_ones, all_ones};
    if (strcasecmp(text, "multicast") == 0)
        *mac = (struct masked_mac){{{1}}, {{1}}};
    if (strcasecmp(text, "multicast") == 0 || strcasecmp(text, "broadcast") == 0)
        return true;
    if (slash)
        *slash = '\0';
    if (!mac_parse_any(text, &mac->value, error) ||
        (slash && !mac_parse_any(slash + 1, &mac->mask, error)))
        return false;
    for (unsigned index = 0; index < MAC_BYTES; index++)
        if (mac->value.bytes[index] & ~mac->mask.bytes[index])
            return REFUSE(error, "%s has bits set that its mask leaves out", text);
    return true;
}

static bool parse_macs(const struct key *key, const char *text, void *field, struct error *error)
{
    struct mac_list *list = field;
    char item[LIST_ITEM_BYTES];
    struct masked_mac mac;

    (void)key;
    for (list->count = 0; text;) {
        if (!list_take(&text, item, error) || !read_masked_mac(item, &mac, error))
            return false;
        if (!mac_list_add(list, &mac))
            return REFUSE(error, "the list has more than %d items", MAX_ACL_ITEMS);
    }
    return true;
}

static void write_macs(const struct key *key, const void *field, FILE *out)
{
    const struct mac_list *list = field;
    char text[MAC_TEXT_BYTES];

    (void)key;
    for (uint32_t index = 0; index < list->count; index++) {
        fprintf(out, "%s%s", index ? "," : "", mac_format(&list->items[index].value, text));
        if (!mac_equal(&list->items[index].mask, &all_ones))
            fprintf(out, "/%s", mac_format(&list->items[index].mask, text));
    }
}

const struct value_type type_macs = {
    .parse = parse_macs,
    .noun = "a list of broadcast, multicast and MAC addresses, each of which may have a /MASK",
    .write = write_macs,
};

/* From the lowest bit up. */
static const char *const tcp_flag_names[] = {"fin", "syn", "rst", "psh",
                                             "ack", "urg", "ece", "cwr"};

static bool parse_tcp_flags(const struct key *key, const char *text, void *field,
                            struct error *error)
{
    struct tcp_flags flags = {0};
    char item[LIST_ITEM_BYTES];

    (void)key;
    while (text) {
        if (!list_take(&text, item, error))
            return false;

        bool is_clear = item[0] == '!';
        unsigned bit = 0;

        while (bit < COUNT_OF(tcp_flag_names) &&
               strcasecmp(item + is_clear, tcp_flag_names[bit]) != 0)
            bit++;
        if (bit == COUNT_OF(tcp_flag_names))
            return REFUSE(error, "there is no flag %s", item);
        if (flags.mask >> bit & 1)
            return REFUSE(error, "%s is in the list twice", tcp_flag_names[bit]);
        flags.mask |= 1U << bit;
        flags.value |= (unsigned)!is_clear << bit;
    }
    memcpy(field, &flags, sizeof(flags));
    return true;
}

static void write_tcp_flags(const struct key *key, const void *field, FILE *out)
{
    const struct tcp_flags *flags = field;
    size_t count = 0;

    (void)key;
    FOR_EACH_BIT (bit, flags->mask)
        fprintf(out, "%s%s%s", count++ ? "," : "", flags->value >> bit & 1 ? "" : "!",
                tcp_flag_names[bit]);
}

const struct value_type type_tcp_flags = {
    .parse = parse_tcp_flags,
    .noun = "a list of fin, syn, rst, psh, ack, urg, ece and cwr, with ! before those to be clear",
    .write = write_tcp_flags,
};

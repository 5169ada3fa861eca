/* MAC addresses, IP addresses and next hops. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "control/config/text.h"
#include "control/config/values.h"
#include "pipeline/base/bits.h"

/* Whether `text` has the pattern's shape, where x stands for a hexadecimal digit. */
static bool has_shape(const char *text, const char *pattern)
{
    for (; *text && *pattern; text++, pattern++)
        if (*pattern == 'x' ? !strchr(HEX_DIGITS, *text) : *text != *pattern)
            return false;
    return !*text && !*pattern;
}

/* As macOS and ether_ntoa print it, with no leading zeros. */
static bool parse_short_mac(const char *text, struct mac *mac)
{
    for (unsigned index = 0; index < MAC_BYTES; index++) {
        size_t digits = strspn(text, HEX_DIGITS);

        if (digits < 1 || digits > 2 || text[digits] != (index + 1 < MAC_BYTES ? ':' : '\0'))
            return false;
        mac->bytes[index] = (uint8_t)strtoul(text, NULL, 16);
        text += digits + 1;
    }
    return true;
}

bool mac_parse_any(const char *text, struct mac *mac, struct error *error)
{
    static const char *const shapes[] = {"xx-xx-xx-xx-xx-xx", "xx xx xx xx xx xx", "xxxx.xxxx.xxxx",
                                         "xxxx-xxxx-xxxx",    "xxxxxx-xxxxxx",     "xxxxxxxxxxxx"};
    size_t shape = 0;

    if (parse_short_mac(text, mac))
        return true;
    while (shape < COUNT_OF(shapes) && !has_shape(text, shapes[shape]))
        shape++;
    if (shape == COUNT_OF(shapes))
        return REFUSE(error, "it is not six pairs of hexadecimal digits");
    for (unsigned index = 0; index < MAC_BYTES; index++, text += 2) {
        text += strspn(text, " -.");
        mac->bytes[index] = (uint8_t)strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
    }
    return true;
}

bool mac_parse(const char *text, struct mac *mac, struct error *error)
{
    if (!mac_parse_any(text, mac, error))
        return false;
    if (mac_is_multicast(mac))
        return REFUSE(error, "it is a multicast address, as its first byte is odd");
    return !mac_equal(mac, &(struct mac){{0}}) || REFUSE(error, "it is all zeros");
}

static bool parse_mac(const struct key *key, const char *text, void *field, struct error *error)
{
    (void)key;
    return mac_parse(text, field, error);
}

const struct value_type type_mac = {
    .parse = parse_mac,
    .noun = "a unicast MAC address such as 02:00:00:00:00:01",
};

static bool has_leading_zero(const char *text)
{
    for (const char *at = text; *at; at++)
        if (at[0] == '0' && is_digit(at[1]) && (at == text || at[-1] == '.'))
            return true;
    return false;
}

bool ip_parse(const char *text, size_t length, struct ip_address *address, struct error *error)
{
    char copy[LIST_ITEM_BYTES] = "";
    bool is_v6 = memchr(text, ':', length);

    if (length >= sizeof(copy))
        return REFUSE(error, "%s is not an IP address", EXCERPT(text));
    if (is_v6 && text[0] == '[' && text[length - 1] == ']')
        memcpy(copy, text + 1, length - 2);
    else
        memcpy(copy, text, length);
    *address = (struct ip_address){.family = is_v6 ? IP_V6 : IP_V4};
    if (inet_pton(is_v6 ? AF_INET6 : AF_INET, copy, address->bytes) == 1)
        return true;
    if (strpbrk(copy, BLANKS))
        return REFUSE(error, "%s is not one address: lists take commas", copy);
    if (!is_v6 && has_leading_zero(copy))
        return REFUSE(error, "%s has a leading zero, which some tools read as octal", copy);
    return REFUSE(error, "%s is not an IP address", copy[0] ? copy : EXCERPT(text));
}

static bool parse_netmask(const char *text, uint64_t *length, struct error *error)
{
    struct ip_address mask;

    if (!ip_parse(text, strlen(text), &mask, error))
        return false;

    uint32_t host_bits = ~load_be32(mask.bytes);

    *length = (uint64_t)__builtin_popcount(~host_bits);
    return (mask.family == IP_V4 && !(host_bits & (host_bits + 1))) ||
           REFUSE(error, "%s is not a netmask, which is ones and then zeros", text);
}

/* The length may be a netmask, which Cisco's configurations have after a space. */
bool prefix_parse(const char *text, struct ip_prefix *prefix, struct error *error)
{
    size_t address_bytes = strcspn(text, "/" BLANKS);
    const char *rest = text + address_bytes + strspn(text + address_bytes, BLANKS);
    bool has_slash = *rest == '/';
    uint64_t length;

    if (!ip_parse(text, address_bytes, &prefix->address, error))
        return false;

    unsigned bits = 8 * ip_family_bytes(prefix->address.family);

    if (!*rest)
        return REFUSE(error, "%s needs a prefix length, from /0 to /%u", text, bits);
    rest += has_slash + strspn(rest + has_slash, BLANKS);
    if (strpbrk(rest, "/" BLANKS) || (!has_slash && strncmp(rest, "255.", 4) != 0))
        return REFUSE(error, "%s is not one prefix: lists take commas", EXCERPT(text));
    if (prefix->address.family == IP_V4 && strchr(rest, '.')) {
        if (!parse_netmask(rest, &length, error))
            return false;
    } else if (!integer_parse(rest, &length, error) || length > bits) {
        return REFUSE(error, "the prefix length of %s must be from 0 to %u", EXCERPT(text), bits);
    }
    prefix->length = (uint8_t)length;
    return true;
}

static bool check_unicast(const struct ip_address *address, const char *text, struct error *error)
{
    static const struct ip_address loopback_v6 = {.bytes[15] = 1, .family = IP_V6};
    static const struct ip_address broadcast = {{255, 255, 255, 255}, IP_V4};
    bool is_v4 = address->family == IP_V4;

    if (ip_is_multicast(address) || ip_equal(address, &broadcast))
        return REFUSE(error, "%s is not a unicast address", text);
    if (ip_is_unspecified(address) || (is_v4 && address->bytes[0] == 0))
        return REFUSE(error, "%s is not the address of any host", text);
    if (is_v4 ? address->bytes[0] == 127 : ip_equal(address, &loopback_v6))
        return REFUSE(error, "%s is a loopback address", text);
    return true;
}

bool scoped_address_parse(const char *text, struct scoped_address *scoped, struct error *error)
{
    const char *percent = strchrnul(text, '%');

    memset(scoped->interface, 0, sizeof(scoped->interface));
    if (strchr(text, '/'))
        return REFUSE(error, "%s must be an address, with no prefix length", EXCERPT(text));
    if (!ip_parse(text, (size_t)(percent - text), &scoped->address, error) ||
        !check_unicast(&scoped->address, EXCERPT(text), error))
        return false;
    if (!ip_needs_interface(&scoped->address))
        return !*percent || REFUSE(error, "%s names an interface, which only fe80:: addresses do",
                                   EXCERPT(text));
    if (!*percent)
        return REFUSE(error, "%s is link-local, so it needs its port or VLAN, as in %s%%swp1", text,
                      text);
    if (!name_check(percent + 1, error))
        return false;
    memcpy(scoped->interface, percent + 1, strlen(percent));
    return true;
}

const char *scoped_address_format(const struct scoped_address *scoped, char text[SCOPED_TEXT_BYTES])
{
    size_t length = strlen(ip_format(&scoped->address, text));

    if (scoped->interface[0])
        snprintf(text + length, SCOPED_TEXT_BYTES - length, "%%%s", scoped->interface);
    return text;
}

bool ip_is_host_of(const struct ip_prefix *subnet, const struct ip_address *address)
{
    uint32_t bits;

    if (address->family != IP_V4 || subnet->length > 30)
        return true;
    memcpy(&bits, address->bytes, sizeof(bits));

    uint32_t host_mask = UINT32_MAX >> subnet->length;
    uint32_t host = ntohl(bits) & host_mask;

    return host != 0 && host != host_mask;
}

static bool check_host_part(const struct ip_prefix *prefix, const char *text, struct error *error)
{
    if (prefix->length == 0)
        return REFUSE(error, "the subnet of %s would hold every address", text);
    return ip_is_host_of(prefix, &prefix->address) ||
           REFUSE(error, "%s is the first or last address of its subnet, which no host has", text);
}

static bool parse_addresses(const struct key *key, const char *text, void *field,
                            struct error *error)
{
    struct address_list *list = field;
    char item[LIST_ITEM_BYTES];

    (void)key;
    for (list->count = 0; text; list->count++) {
        if (list->count == MAX_INTERFACE_ADDRESSES)
            return REFUSE(error, "an interface has at most %d addresses", MAX_INTERFACE_ADDRESSES);

        struct ip_prefix *prefix = &list->items[list->count];

        if (!list_take(&text, item, error) || !prefix_parse(item, prefix, error) ||
            !check_unicast(&prefix->address, item, error) || !check_host_part(prefix, item, error))
            return false;
        for (uint32_t earlier = 0; earlier < list->count; earlier++)
            if (ip_equal(&list->items[earlier].address, &prefix->address))
                return REFUSE(error, "the address of %s is in the list twice", item);
    }
    return true;
}

const struct value_type type_addresses = {
    .parse = parse_addresses,
    .noun = "a list of addresses such as 10.0.1.1/24 and fd00:1::1/64",
};

static bool parse_hops(const struct key *key, const char *text, void *field, struct error *error)
{
    struct hop_list *list = field;
    char item[LIST_ITEM_BYTES];

    (void)key;
    for (list->count = 0; text; list->count++) {
        if (list->count == MAX_PATHS)
            return REFUSE(error, "a route has at most %d next hops", MAX_PATHS);
        if (!list_take(&text, item, error) ||
            !scoped_address_parse(item, &list->items[list->count], error))
            return false;
    }
    return true;
}

const struct value_type type_hops = {
    .parse = parse_hops,
    .noun = "a list of next hops such as 10.0.1.2 and fe80::1%swp1",
};

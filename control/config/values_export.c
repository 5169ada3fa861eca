/* Addresses and names in the machine's own network, for the HTTP server and sFlow. */
#include "control/config/text.h"
#include "control/config/values.h"

static bool parse_own_address(const struct key *key, const char *text, void *field,
                              struct error *error)
{
    static const struct ip_address broadcast = {{255, 255, 255, 255}, IP_V4};
    struct ip_address *address = field;

    (void)key;
    if (strchr(text, '.') && strchr(strchr(text, '.'), ':'))
        return REFUSE(error, "the port goes in the key port");
    if (!ip_parse(text, strlen(text), address, error))
        return false;
    if (ip_is_multicast(address) || ip_equal(address, &broadcast))
        return REFUSE(error, "it is not a unicast address");
    return !ip_needs_interface(address) ||
           REFUSE(error, "it is link-local, and so does not say which interface is meant");
}

static bool parse_host_address(const struct key *key, const char *text, void *field,
                               struct error *error)
{
    return parse_own_address(key, text, field, error) &&
           (!ip_is_unspecified(field) || REFUSE(error, "it is not the address of any host"));
}

static void write_address(const struct key *key, const void *field, FILE *out)
{
    (void)key;
    fputs(ip_format(field, (char[IP_TEXT_BYTES]){""}), out);
}

const struct value_type type_own_address = {
    .parse = parse_own_address, .noun = "an IPv4 or IPv6 address", .write = write_address};
const struct value_type type_host_address = {
    .parse = parse_host_address, .noun = "an IPv4 or IPv6 address", .write = write_address};

static bool parse_host_names(const struct key *key, const char *text, void *field,
                             struct error *error)
{
    char *names = memset(field, 0, key->size);
    char item[LIST_ITEM_BYTES];

    for (size_t length = 0; text;) {
        if (!list_take(&text, item, error))
            return false;
        if (item[strspn(item, LETTERS DIGITS "._-")])
            return REFUSE(error, "%s is not a name of letters, digits, . _ and -", item);
        length +=
            (size_t)snprintf(names + length, key->size - length, "%s%s", length ? ", " : "", item);
        if (length >= key->size)
            return REFUSE(error, "the list has more than %zu characters", key->size - 1);
    }
    return true;
}

static void write_host_names(const struct key *key, const void *field, FILE *out)
{
    (void)key;
    fputs(field, out);
}

const struct value_type type_host_names = {
    .parse = parse_host_names, .noun = "a list of DNS names", .write = write_host_names};

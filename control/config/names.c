#include "control/config/names.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "control/config/text.h"

char *name_take_word(char **rest)
{
    char *word = *rest + strspn(*rest, BLANKS);
    char *from = word;
    char *to = word;

    if (!*word)
        return NULL;
    while (*from) {
        size_t blanks = strspn(from, BLANKS);

        from += blanks;
        if (!*from || (blanks && !strchr(",-", *from) && !strchr(",-", to[-1])))
            break;
        *to++ = *from++;
    }
    *to = '\0';
    *rest = from;
    return text_unquote(word);
}

uint16_t vlan_of_interface_name(const char *name)
{
    static const char prefix[] = "vlan";

    if (strncasecmp(name, prefix, strlen(prefix)) != 0)
        return 0;

    const char *digits = name + strlen(prefix);
    unsigned long vlan = digits[strspn(digits, DIGITS)] ? 0 : strtoul(digits, NULL, 10);

    return vlan <= MAX_VLAN ? (uint16_t)vlan : 0;
}

/* Where the digits at the end of text[0 .. length) start. */
static size_t digits_start(const char *text, size_t length)
{
    while (length && is_digit(text[length - 1]))
        length--;
    return length;
}

/* The ports `stem` + first ... `stem` + last. */
struct port_range {
    char stem[LIST_ITEM_BYTES];
    unsigned long first;
    unsigned long last;
    int width; /* of the first number, so that leading zeros are kept */
};

/* Reads "swp1-8" or "swp1-swp8". */
static bool is_port_range(const char *text, struct port_range *range)
{
    size_t length = strlen(text);
    size_t last_at = digits_start(text, length);

    for (size_t dash = last_at; last_at < length && dash-- > 0;) {
        size_t first_at = digits_start(text, dash);
        size_t repeated = last_at - dash - 1;

        if (text[dash] != '-' || first_at == dash ||
            (repeated && (repeated != first_at || strncmp(text, text + dash + 1, repeated) != 0)))
            continue;
        snprintf(range->stem, sizeof(range->stem), "%.*s", (int)first_at, text);
        range->first = strtoul(text + first_at, NULL, 10);
        range->last = strtoul(text + last_at, NULL, 10);
        range->width = (int)(dash - first_at);
        return true;
    }
    return false;
}

/* Other tools' ranges, which would make one port with an odd name: "swp1..4", "swp1-4s0". */
static bool has_foreign_range(const char *name)
{
    for (const char *at = name; (at = strpbrk(at, DIGITS));) {
        at += strspn(at, DIGITS);
        if (strncmp(at, "..", 2) == 0)
            return true;

        const char *after = at[0] == '-' && is_digit(at[1]) ? at + 1 + strspn(at + 1, DIGITS) : "";

        if (after[0] == 's' && is_digit(after[1]))
            return true;
    }
    return false;
}

static bool emit_port(const char *port, const char *suffix, const struct name_sink *sink,
                      struct error *error)
{
    char name[SECTION_NAME_BYTES];
    struct port_range range;

    if (!name_check(port, error))
        return false;
    if (is_port_range(port, &range))
        return REFUSE(error, "%s would be a port's name, but reads as a range", port);
    if (has_foreign_range(port))
        return REFUSE(error,
                      "%s would be one port's name; a range has a - and ends the name, as in "
                      "swp1-4 or swp1s0-3, swp2s0-3",
                      port);
    if (vlan_of_interface_name(port) || strcasecmp(port, "discard") == 0)
        return REFUSE(error, "a port cannot be called %s, which has another meaning", port);
    snprintf(name, sizeof(name), "%.*s%s%s", NAME_BYTES, port, suffix[0] ? " " : "", suffix);
    return sink->take(sink->context, name, error);
}

static bool emit_port_range(const struct port_range *range, const char *text, const char *suffix,
                            const struct name_sink *sink, struct error *error)
{
    char port[2 * LIST_ITEM_BYTES];

    if (range->first > range->last)
        return REFUSE(error, "the range %s runs backwards", text);
    if (range->last - range->first >= MAX_PORTS || range->last == ULONG_MAX)
        return REFUSE(error, "the range %s is too long: a switch has at most %d ports", text,
                      MAX_PORTS);
    for (unsigned long number = range->first; number <= range->last; number++)
        if (snprintf(port, sizeof(port), "%s%0*lu", range->stem, range->width, number) < 0 ||
            !emit_port(port, suffix, sink, error))
            return false;
    return true;
}

/* In "swp1,3,5-8" a bare number goes on from the name before it. */
static bool expand_ports(const char *list, const char *suffix, const struct name_sink *sink,
                         struct error *error)
{
    struct port_range range = {.stem = ""};
    char item[LIST_ITEM_BYTES];
    char text[LIST_ITEM_BYTES];

    while (list) {
        if (!list_take(&list, item, error))
            return false;
        if (snprintf(text, sizeof(text), "%s%s", is_digit(item[0]) ? range.stem : "", item) >=
            (int)sizeof(text))
            return name_check(text, error);
        if (is_port_range(text, &range)) {
            if (!emit_port_range(&range, text, suffix, sink, error))
                return false;
        } else {
            if (!emit_port(text, suffix, sink, error))
                return false;
            memcpy(range.stem, text, sizeof(range.stem));
            range.stem[digits_start(text, strlen(text))] = '\0';
        }
    }
    return true;
}

/* Names `last_word` alone, or after each of `ports` if there are any. */
static bool emit(const char *ports, const char *last_word, const struct name_sink *sink,
                 struct error *error)
{
    return ports ? expand_ports(ports, last_word, sink, error)
                 : sink->take(sink->context, last_word, error);
}

static bool expand_numbers(const char *ports, const char *list, uint64_t min, uint64_t max,
                           const struct name_sink *sink, struct error *error)
{
    char item[LIST_ITEM_BYTES];
    char text[UNIT_TEXT_BYTES];
    uint64_t first;
    uint64_t last;

    while (list) {
        if (!list_take(&list, item, error) || !range_parse(item, min, max, &first, &last, error))
            return false;
        for (uint64_t number = first; number <= last; number++)
            if (!emit(ports, integer_format(number, text), sink, error))
                return false;
    }
    return true;
}

static bool expand_nothing(const char *const *words, size_t count, const struct name_sink *sink,
                           struct error *error)
{
    (void)words, (void)count;
    return emit(NULL, "", sink, error);
}

const struct name_syntax named_by_nothing = {.expand = expand_nothing};

static bool expand_port_list(const char *const *words, size_t count, const struct name_sink *sink,
                             struct error *error)
{
    return emit(count ? words[0] : NULL, "", sink, error);
}

const struct name_syntax named_by_ports = {expand_port_list, 1, 1, .starts_with_port = true,
                                           .starts_with_range = true};

const struct name_syntax named_by_some_ports = {expand_port_list, 0, 1, .starts_with_port = true};

static bool expand_classes(const char *const *words, size_t count, const struct name_sink *sink,
                           struct error *error)
{
    _Static_assert(PRIORITY_COUNT == QUEUE_COUNT && PRIORITY_COUNT == GROUP_COUNT, "one range");
    return expand_numbers(count == 2 ? words[0] : NULL, words[count - 1], 0, PRIORITY_COUNT - 1,
                          sink, error);
}

const struct name_syntax named_by_priorities = {expand_classes, 1, 1, .starts_with_range = true};
const struct name_syntax named_by_ports_and_classes = {
    expand_classes, 1, 2, .starts_with_port = true, .starts_with_range = true};

static bool expand_lanes(const char *const *words, size_t count, const struct name_sink *sink,
                         struct error *error)
{
    if (strcmp(words[count - 1], "15") == 0)
        return REFUSE(error, "VL15 has no credits, and its buffer is a port's vl15_buffer");
    return expand_numbers(count == 2 ? words[0] : NULL, words[count - 1], 0, MAX_DATA_LANES - 1,
                          sink, error);
}

const struct name_syntax named_by_ports_and_lanes = {expand_lanes, 1, 2, .starts_with_port = true,
                                                     .starts_with_range = true};

struct pairing {
    const char *first_ports;
    const struct name_sink *sink;
};

static bool pair_with_port(void *context, const char *port, struct error *error)
{
    const struct pairing *pairing = context;

    return expand_ports(pairing->first_ports, port, pairing->sink, error);
}

static bool expand_port_pairs(const char *const *words, size_t count, const struct name_sink *sink,
                              struct error *error)
{
    struct pairing pairing = {words[0], sink};

    (void)count;
    return expand_ports(words[1], "", &(struct name_sink){pair_with_port, &pairing}, error);
}

const struct name_syntax named_by_port_pairs = {expand_port_pairs, 2, 2, .starts_with_port = true,
                                                .ends_with_port = true};

static bool expand_lids(const char *const *words, size_t count, const struct name_sink *sink,
                        struct error *error)
{
    (void)count;
    return expand_numbers(NULL, words[0], 1, PERMISSIVE_LID - 1, sink, error);
}

const struct name_syntax named_by_lids = {expand_lids, 1, 1, .starts_with_range = true};

static bool add_to_port_list(void *context, const char *port, struct error *error)
{
    struct port_list *list = context;

    if (list->count == MAX_PORTS)
        return REFUSE(error, "the list has more than %d ports", MAX_PORTS);
    snprintf(list->items[list->count++], NAME_BYTES, "%s", port);
    return true;
}

static bool parse_ports(const struct key *key, const char *text, void *field, struct error *error)
{
    (void)key;
    ((struct port_list *)field)->count = 0;
    return expand_ports(text, "", &(struct name_sink){add_to_port_list, field}, error);
}

static void write_ports(const struct key *key, const void *field, FILE *out)
{
    const struct port_list *list = field;

    (void)key;
    for (uint32_t index = 0; index < list->count; index++)
        fprintf(out, "%s%s", index ? ", " : "", list->items[index]);
}

const struct value_type type_ports = {
    .parse = parse_ports,
    .noun = "a list of ports, such as ib1-4, ib9",
    .write = write_ports,
};

static bool expand_pool(const char *const *words, size_t count, const struct name_sink *sink,
                        struct error *error)
{
    return name_check(words[count - 1], error) &&
           emit(count == 2 ? words[0] : NULL, words[count - 1], sink, error);
}

const struct name_syntax named_by_name = {.expand = expand_pool, .min_words = 1, .max_words = 1};
const struct name_syntax named_by_ports_and_pool = {expand_pool, 1, 2, .starts_with_port = true};

static bool expand_some_name(const char *const *words, size_t count, const struct name_sink *sink,
                             struct error *error)
{
    return (count ? expand_pool : expand_nothing)(words, count, sink, error);
}

const struct name_syntax named_by_some_name = {.expand = expand_some_name, .max_words = 1};

static bool expand_acl(const char *const *words, size_t count, const struct name_sink *sink,
                       struct error *error)
{
    char name[SECTION_NAME_BYTES];
    uint64_t number;

    if (!name_check(words[0], error))
        return false;
    if (strcasecmp(words[0], "none") == 0)
        return REFUSE(error, "a list cannot be called %s, which has another meaning", words[0]);
    if (count == 1)
        return emit(NULL, words[0], sink, error);
    if (!integer_parse(words[1], &number, error) || number > MAX_ACL_RULE_NUMBER)
        return REFUSE(error, "%s is not a rule's number, from 0 to %d", EXCERPT(words[1]),
                      MAX_ACL_RULE_NUMBER);
    snprintf(name, sizeof(name), "%s %u", words[0], (unsigned)number);
    return emit(NULL, name, sink, error);
}

const struct name_syntax named_by_acl = {.expand = expand_acl, .min_words = 1, .max_words = 2};

static bool expand_vlans(const char *const *words, size_t count, const struct name_sink *sink,
                         struct error *error)
{
    (void)count;
    return expand_numbers(NULL, words[0], 1, MAX_VLAN, sink, error);
}

const struct name_syntax named_by_vlans = {expand_vlans, 1, 1, .starts_with_range = true};

static bool expand_mac(const char *const *words, size_t count, const struct name_sink *sink,
                       struct error *error)
{
    char name[SECTION_NAME_BYTES];
    char text[MAC_TEXT_BYTES];
    struct mac mac;
    uint64_t vlan = 1;

    if (!mac_parse(words[0], &mac, error))
        return false;
    if (count == 2 && (!integer_parse(words[1], &vlan, error) || vlan < 1 || vlan > MAX_VLAN))
        return REFUSE(error, "%s is not a VLAN from 1 to %d", EXCERPT(words[1]), MAX_VLAN);
    snprintf(name, sizeof(name), "%s %u", mac_format(&mac, text), (unsigned)vlan);
    return emit(NULL, name, sink, error);
}

const struct name_syntax named_by_mac = {.expand = expand_mac, .min_words = 1, .max_words = 2};

static bool expand_addresses(const char *const *words, size_t count, const struct name_sink *sink,
                             struct error *error)
{
    char item[LIST_ITEM_BYTES];
    char name[SCOPED_TEXT_BYTES];
    struct scoped_address scoped;

    (void)count;
    for (const char *list = words[0]; list;) {
        if (!list_take(&list, item, error) || !scoped_address_parse(item, &scoped, error))
            return false;

        uint16_t vlan = vlan_of_interface_name(scoped.interface);

        if (vlan)
            snprintf(scoped.interface, sizeof(scoped.interface), "vlan%u", vlan);
        if (!emit(NULL, scoped_address_format(&scoped, name), sink, error))
            return false;
    }
    return true;
}

const struct name_syntax named_by_address = {
    .expand = expand_addresses, .min_words = 1, .max_words = 1};

static bool expand_prefixes(const char *const *words, size_t count, const struct name_sink *sink,
                            struct error *error)
{
    char item[LIST_ITEM_BYTES];
    char name[IP_TEXT_BYTES];
    struct ip_prefix prefix;

    (void)count;
    for (const char *list = words[0]; list;) {
        if (!list_take(&list, item, error))
            return false;
        if (strcasecmp(item, "default") == 0)
            return REFUSE(error, "write the default route as 0.0.0.0/0 or ::/0");
        if (!prefix_parse(item, &prefix, error))
            return false;

        struct ip_prefix network = ip_prefix_network(&prefix);

        ip_prefix_format(&network, name);
        if (!ip_equal(&network.address, &prefix.address))
            return REFUSE(error, "%s has host bits set (did you mean %s?)", item, name);
        if (!emit(NULL, name, sink, error))
            return false;
    }
    return true;
}

const struct name_syntax named_by_prefix = {
    .expand = expand_prefixes, .min_words = 1, .max_words = 1};

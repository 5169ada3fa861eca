/* The way back from a key's field to text. */
#include <stdlib.h>

#include "control/config/text.h"
#include "control/config/values.h"

#define TEXT(bytes) ((char[bytes]){""})

static uint64_t load_unsigned(const void *field, size_t size)
{
    if (size == sizeof(uint8_t))
        return *(const uint8_t *)field;
    if (size == sizeof(uint16_t))
        return *(const uint16_t *)field;
    return size == sizeof(uint32_t) ? *(const uint32_t *)field : *(const uint64_t *)field;
}

static const char *separator(size_t index)
{
    return index ? ", " : "";
}

static void write_flag(const struct key *key, const void *field, FILE *out)
{
    fputs(load_unsigned(field, key->size) ? "on" : "off", out);
}

static void write_number(const struct key *key, const void *field, FILE *out)
{
    fputs(key->type->format_number(load_unsigned(field, key->size), TEXT(UNIT_TEXT_BYTES)), out);
}

static void write_name(const struct key *key, const void *field, FILE *out)
{
    (void)key;
    fputs(field, out);
}

static void write_alpha(const struct key *key, const void *field, FILE *out)
{
    const struct quota_params *quota = field;
    int log2 = (int)quota->alpha_log2;

    (void)key;
    if (quota->kind == QUOTA_UNLIMITED)
        fputs("inf", out);
    else if (quota->kind == QUOTA_DYNAMIC)
        fprintf(out, "%s%u", log2 < 0 ? "1/" : "", 1U << (log2 < 0 ? -log2 : log2));
}

static void write_limit(const struct key *key, const void *field, FILE *out)
{
    const struct quota_params *quota = field;

    (void)key;
    if (quota->kind == QUOTA_STATIC)
        fputs(size_format(quota->limit_bytes, TEXT(UNIT_TEXT_BYTES)), out);
}

static void write_pool_size(const struct key *key, const void *field, FILE *out)
{
    const struct pool_params *pool = field;

    (void)key;
    if (pool->sizing == POOL_WHOLE_BUFFER)
        fputs("unlimited", out);
    else if (pool->sizing == POOL_REST)
        fputs("rest", out);
    else if (pool->sizing == POOL_SHARE)
        fputs(percent_format(pool->share_ppm, TEXT(UNIT_TEXT_BYTES)), out);
    else
        fputs(size_format(pool->size_bytes, TEXT(UNIT_TEXT_BYTES)), out);
}

static bool set_has(const struct key *key, const uint64_t *words, unsigned number)
{
    return number <= key->max && words[number / 64] >> number % 64 & 1;
}

static void write_number_set(const struct key *key, const void *field, FILE *out)
{
    size_t count = 0;

    for (unsigned first = 0, last = 0; first <= key->max; first = ++last) {
        if (!set_has(key, field, first))
            continue;
        while (set_has(key, field, last + 1))
            last++;
        fprintf(out, "%s%u", separator(count++), first);
        if (last > first)
            fprintf(out, "-%u", last);
    }
}

static void write_numbers(const struct key *key, const void *field, FILE *out)
{
    const struct number_list *list = field;

    (void)key;
    for (uint32_t index = 0; index < list->count; index++)
        fprintf(out, "%s%u", separator(index), list->items[index]);
}

static void write_thresholds(const struct key *key, const void *field, FILE *out)
{
    const uint64_t *bytes = field;

    (void)key;
    for (unsigned index = 0; index < ADAPTIVE_THRESHOLD_COUNT; index++)
        fprintf(out, "%s%s", separator(index), size_format(bytes[index], TEXT(UNIT_TEXT_BYTES)));
}

static void write_mac(const struct key *key, const void *field, FILE *out)
{
    (void)key;
    fputs(mac_format(field, TEXT(MAC_TEXT_BYTES)), out);
}

static void write_addresses(const struct key *key, const void *field, FILE *out)
{
    const struct address_list *list = field;

    (void)key;
    for (uint32_t index = 0; index < list->count; index++)
        fprintf(out, "%s%s", separator(index),
                ip_prefix_format(&list->items[index], TEXT(IP_TEXT_BYTES)));
}

static void write_hops(const struct key *key, const void *field, FILE *out)
{
    const struct hop_list *list = field;

    (void)key;
    for (uint32_t index = 0; index < list->count; index++)
        fprintf(out, "%s%s", separator(index),
                scoped_address_format(&list->items[index], TEXT(SCOPED_TEXT_BYTES)));
}

static void write_device(const struct key *key, const void *field, FILE *out)
{
    const struct device_params *device = field;

    (void)key;
    fprintf(out, "%s%s", device_prefix(device->kind), device->target);
}

static int compare_prefixes(const void *a, const void *b)
{
    return ip_prefix_compare(a, b);
}

static void write_destinations(const struct key *key, const void *field, FILE *out)
{
    struct linux_prefixes list = *(const struct linux_prefixes *)field;

    (void)key;
    qsort(list.items, list.count, sizeof(*list.items), compare_prefixes);
    for (unsigned index = 0; index < list.count; index++)
        fprintf(out, "%s%s", separator(index),
                ip_prefix_format(&list.items[index], TEXT(IP_TEXT_BYTES)));
}

static void write_transport_ports(const struct key *key, const void *field, FILE *out)
{
    const struct linux_ports *list = field;
    uint64_t words[(UINT16_MAX + 1) / 64] = {0};

    for (unsigned index = 0; index < list->count; index++)
        for (unsigned port = list->items[index].first; port <= list->items[index].last; port++)
            words[port / 64] |= UINT64_C(1) << port % 64;
    write_number_set(key, words, out);
}

static const struct {
    const struct value_type *type;
    void (*write)(const struct key *key, const void *field, FILE *out);
} writers[] = {
    {&type_flag, write_flag},
    {&type_integer, write_number},
    {&type_byte_count, write_number},
    {&type_size, write_number},
    {&type_rate, write_number},
    {&type_duration, write_number},
    {&type_length, write_number},
    {&type_percent, write_number},
    {&type_label, write_name},
    {&type_pool, write_name},
    {&type_acl, write_name},
    {&type_port, write_name},
    {&type_interface, write_name},
    {&type_path, write_name},
    {&type_alpha, write_alpha},
    {&type_limit, write_limit},
    {&type_pool_size, write_pool_size},
    {&type_number_set, write_number_set},
    {&type_dscp_set, write_number_set},
    {&type_numbers, write_numbers},
    {&type_thresholds, write_thresholds},
    {&type_mac, write_mac},
    {&type_addresses, write_addresses},
    {&type_hops, write_hops},
    {&type_device, write_device},
    {&type_destinations, write_destinations},
    {&type_transport_ports, write_transport_ports},
};

/* A choice fills a field that is no number with zeros. */
static bool holds_choice(const struct key *key, const char *field, const struct choice *choice)
{
    if (key->size <= sizeof(uint64_t))
        return load_unsigned(field, key->size) == choice->value;
    return !field[0] && memcmp(field, field + 1, key->size - 1) == 0;
}

bool key_write(const struct key *key, const void *draft, FILE *out)
{
    const char *field = (const char *)draft + key->offset;

    for (const struct choice *choice = key->choices; choice && choice->word; choice++) {
        if (holds_choice(key, field, choice)) {
            fputs(choice->word, out);
            return true;
        }
    }
    if (key->type->write) {
        key->type->write(key, field, out);
        return true;
    }
    for (size_t index = 0; index < COUNT_OF(writers); index++) {
        if (writers[index].type == key->type) {
            writers[index].write(key, field, out);
            return true;
        }
    }
    return false;
}

/* A sketch's addresses, neighbors and routes, less those that Sluice could not use. */
#include <stdlib.h>

#include "control/config/text.h"
#include "control/import/switch/sketch.h"

#define PREFIX_TEXT(prefix) ip_prefix_format(prefix, (char[IP_TEXT_BYTES]){""})

static bool refuse_value(struct sketch *sketch, const struct part *part, const struct error *cause)
{
    return sketch_refuse(sketch, part_place(part), "%s", cause->message);
}

static void leave_out(struct sketch *sketch, struct part *part, const struct error *cause)
{
    part_judge(part, IMPORT_UNSUPPORTED, sketch_text(sketch, "%s", cause->message));
}

void sketch_add_address(struct sketch *sketch, struct sketch_interface *interface, const char *text,
                        struct part *part)
{
    struct sketch_address *address;
    struct address_list checked;
    struct ip_prefix prefix;
    struct error cause;

    if (!prefix_parse(text, &prefix, &cause)) {
        refuse_value(sketch, part, &cause);
    } else if (!type_addresses.parse(NULL, PREFIX_TEXT(&prefix), &checked, &cause)) {
        leave_out(sketch, part, &cause);
    } else if (interface->is_bridged) {
        part_judge(part, IMPORT_UNSUPPORTED, "a bridged port cannot have an address");
    } else if (sketch->addresses.count == MAX_ADDRESSES ||
               interface->address_count == MAX_INTERFACE_ADDRESSES) {
        sketch_refuse(sketch, part_place(part),
                      "%s is one address too many: an interface has at most %d, and a switch %d",
                      EXCERPT(text), MAX_INTERFACE_ADDRESSES, MAX_ADDRESSES);
    } else if ((address = sketch_append(sketch, &sketch->addresses, sizeof(*address)))) {
        *address = (struct sketch_address){prefix, interface, part};
        interface->address_count++;
        part_judge(part, IMPORT_APPLIED, "addresses");
    }
}

static int compare_addresses(const struct ip_address *a, const struct ip_address *b)
{
    return a->family != b->family ? a->family - b->family
                                  : memcmp(a->bytes, b->bytes, sizeof(a->bytes));
}

/* The subnets inside one come straight after it. */
static int compare_subnets(const void *a, const void *b)
{
    const struct sketch_address *ours = a;
    const struct sketch_address *theirs = b;
    struct ip_prefix our_network = ip_prefix_network(&ours->prefix);
    struct ip_prefix their_network = ip_prefix_network(&theirs->prefix);

    return ip_prefix_compare(&our_network, &their_network)
               ?: strverscmp(ours->interface->name, theirs->interface->name)
               ?: compare_addresses(&ours->prefix.address, &theirs->prefix.address);
}

/* Takes those of the interface from `addresses`, in which they are together. */
static size_t put_addresses(struct sketch *sketch, const struct sketch_address *addresses,
                            size_t count)
{
    struct sketch_interface *interface = addresses->interface;
    char text[MAX_INTERFACE_ADDRESSES * (IP_TEXT_BYTES + 2)];
    char *end = text;
    size_t index = 0;

    for (; index < count && addresses[index].interface == interface; index++) {
        const struct sketch_address *address = &addresses[index];

        if (index && ip_equal(&address->prefix.address, &address[-1].prefix.address)) {
            if (address->prefix.length != address[-1].prefix.length)
                part_judge(address->part, IMPORT_UNSUPPORTED,
                           "the interface has this address with a shorter prefix");
            continue;
        }
        end += sprintf(end, "%s%s", index ? ", " : "", PREFIX_TEXT(&address->prefix));
        interface->address_count++;
        interface->has_ipv6 |= address->prefix.address.family == IP_V6;
    }
    interface->place = part_place(addresses->part);
    target_put(target_of_interface(sketch, interface), addresses->part, "address", "%s", text);
    return index;
}

static int compare_by_address(const void *a, const void *b)
{
    const struct ip_prefix *ours = &((const struct sketch_address *)a)->prefix;
    const struct ip_prefix *theirs = &((const struct sketch_address *)b)->prefix;

    return compare_addresses(&ours->address, &theirs->address) ?: ours->length - theirs->length;
}

static int compare_by_interface(const void *a, const void *b)
{
    return strcmp(((const struct sketch_address *)a)->interface->label,
                  ((const struct sketch_address *)b)->interface->label)
               ?: compare_by_address(a, b);
}

bool sketch_settle_addresses(struct sketch *sketch)
{
    struct sketch_address *addresses = sketch->addresses.items;
    struct sketch_address outer = {0};
    size_t count = 0;

    if (!sketch->addresses.count)
        return true;
    qsort(addresses, sketch->addresses.count, sizeof(*addresses), compare_subnets);
    for (size_t index = 0; index < sketch->addresses.count; index++) {
        struct sketch_address address = addresses[index];
        bool is_local = ip_needs_interface(&address.prefix.address);
        bool is_inside =
            outer.interface && ip_prefix_contains(&outer.prefix, &address.prefix.address);

        address.interface->address_count = 0;
        if (!is_local && is_inside && outer.interface != address.interface) {
            part_judge(address.part, IMPORT_UNSUPPORTED,
                       "its subnet overlaps that of another interface");
            continue;
        }
        if (!is_local && !is_inside)
            outer = address;
        addresses[count++] = address;
    }
    sketch->addresses.count = count;
    qsort(addresses, count, sizeof(*addresses), compare_by_interface);
    for (size_t index = 0; index < count;)
        index += put_addresses(sketch, addresses + index, count - index);
    return !sketch->failed;
}

static struct sketch_hop *add_hop(struct sketch *sketch, const char *via,
                                  struct sketch_interface *interface, struct part *part)
{
    struct ip_address address = {0};
    struct scoped_address checked;
    struct error cause;

    if (via && !ip_parse(via, strlen(via), &address, &cause)) {
        refuse_value(sketch, part, &cause);
        return NULL;
    }
    if (via && !ip_needs_interface(&address) && !scoped_address_parse(via, &checked, &cause)) {
        leave_out(sketch, part, &cause);
        return NULL;
    }

    struct sketch_hop *hop = sketch_append(sketch, &sketch->hops, sizeof(*hop));

    if (hop)
        *hop = (struct sketch_hop){.via = address, .interface = interface, .part = part};
    return hop;
}

void sketch_add_neighbor(struct sketch *sketch, struct sketch_interface *interface,
                         const char *address, const char *mac, struct part *part)
{
    struct sketch_hop *hop = add_hop(sketch, address, interface, part);
    struct error cause;

    if (!hop)
        return;
    hop->is_neighbor = true;
    part_judge(part, IMPORT_APPLIED, "neighbors");
    if (!mac_parse(mac, &hop->mac, &cause))
        sketch_refuse(sketch, part_place(part), "MAC address '%s': %s", EXCERPT(mac),
                      cause.message);
}

void sketch_add_hop(struct sketch *sketch, const char *prefix, const char *via,
                    struct sketch_interface *interface, unsigned distance, struct part *part)
{
    struct sketch_hop *hop;
    struct ip_prefix parsed;
    struct error cause;

    if (!prefix_parse(prefix, &parsed, &cause)) {
        refuse_value(sketch, part, &cause);
    } else if (distance == UINT8_MAX) {
        part_judge(part, IMPORT_IGNORED, "FRR installs no next hop of distance 255");
    } else if ((hop = add_hop(sketch, via, interface, part))) {
        hop->prefix = ip_prefix_network(&parsed);
        hop->distance = (uint8_t)distance;
        part_judge(part, IMPORT_APPLIED, "static routes");
    }
}

static int compare_host_with_own(const void *host, const void *own)
{
    return compare_addresses(host, &((const struct sketch_address *)own)->prefix.address);
}

static int compare_host_with_subnet(const void *host, const void *subnet)
{
    const struct sketch_address *own = subnet;

    return ip_prefix_contains(&own->prefix, host) ? 0 : compare_host_with_own(host, subnet);
}

/* Both are sorted by address. `outer` has the subnets that are inside no other. */
struct subnets {
    struct sketch_address *own;
    size_t own_count;
    struct sketch_address *outer;
    size_t outer_count;
};

static bool find_subnets(struct sketch *sketch, struct subnets *subnets)
{
    size_t count = sketch->addresses.count;
    struct sketch_address *own = sketch->addresses.items;
    struct sketch_address *outer = sketch_allocate(sketch, (count + 1) * sizeof(*outer));

    *subnets = (struct subnets){count ? own : outer, count, outer, 0};
    if (!outer || !count)
        return outer;
    qsort(own, count, sizeof(*own), compare_subnets);
    for (size_t index = 0; index < count; index++)
        if (!ip_needs_interface(&own[index].prefix.address) &&
            !(subnets->outer_count && ip_prefix_contains(&outer[subnets->outer_count - 1].prefix,
                                                         &own[index].prefix.address)))
            outer[subnets->outer_count++] = own[index];
    qsort(own, count, sizeof(*own), compare_by_address);
    return true;
}

/* Gives the hop its interface, or returns why it has none. */
static const char *resolve(const struct subnets *subnets, struct sketch_hop *hop)
{
    if (!hop->via.family) {
        hop->interface = NULL;
        return NULL;
    }
    if (hop->prefix.address.family == IP_V6 && hop->via.family == IP_V4)
        return "an IPv6 route cannot have an IPv4 next hop";

    const struct sketch_address *own =
        bsearch(&hop->via, subnets->own, subnets->own_count, sizeof(*own), compare_host_with_own);

    if (ip_needs_interface(&hop->via))
        return hop->interface && hop->interface->has_ipv6
                   ? NULL
                   : "a link-local neighbor or next hop needs an interface with an IPv6 address";

    const struct sketch_address *subnet = bsearch(&hop->via, subnets->outer, subnets->outer_count,
                                                  sizeof(*subnet), compare_host_with_subnet);

    if (!subnet || own || !ip_is_host_of(&subnet->prefix, &hop->via) ||
        (hop->interface && hop->interface != subnet->interface))
        return "the neighbor or next hop is not a host in a connected subnet";
    hop->interface = subnet->interface;
    return NULL;
}

/* Neighbors come first. Of a route's hops, the nearest do, and of those a blackhole last. */
static int compare_hops(const void *a, const void *b)
{
    const struct sketch_hop *ours = a;
    const struct sketch_hop *theirs = b;

    return (theirs->is_neighbor - ours->is_neighbor)
               ?: ip_prefix_compare(&ours->prefix, &theirs->prefix)
               ?: (ours->distance - theirs->distance)
               ?: (!ours->via.family - !theirs->via.family)
               ?: compare_addresses(&ours->via, &theirs->via)
               ?: ours->interface && theirs->interface ? strverscmp(ours->interface->label, theirs->interface->label)
                                  : 0;
}

static const char *format_via(const struct sketch_hop *hop, char text[SCOPED_TEXT_BYTES])
{
    struct scoped_address scoped = {.address = hop->via};

    if (!hop->via.family)
        return "blackhole";
    if (ip_needs_interface(&hop->via))
        memcpy(scoped.interface, hop->interface->label, NAME_BYTES);
    return scoped_address_format(&scoped, text);
}

static bool write_neighbor(struct import *import, const struct sketch_hop *hop)
{
    struct import_place place = part_place(hop->part);
    char text[SCOPED_TEXT_BYTES];

    return import_section(import, place, "neighbor %s", format_via(hop, text)) &&
           import_key(import, place, "mac", "%s", mac_format(&hop->mac, text));
}

static bool write_route(struct import *import, const struct sketch_hop *hops, size_t count)
{
    struct import_place place = part_place(hops->part);
    char via[MAX_PATHS * (SCOPED_TEXT_BYTES + 2)];
    char text[SCOPED_TEXT_BYTES];
    char *end = via;
    unsigned paths = 0;
    bool is_adaptive = true;

    for (const struct sketch_hop *hop = hops; hop < hops + count; hop++) {
        if (hop > hops && compare_hops(hop, hop - 1) == 0)
            continue;
        if (hop->distance != hops->distance || !hop->via.family != !hops->via.family) {
            part_judge(hop->part, IMPORT_UNSUPPORTED,
                       "Sluice has no backup routes, and keeps the next hops of least distance");
        } else if (paths == MAX_PATHS) {
            return import_refuse(import, part_place(hop->part), "a route has at most %d next hops",
                                 MAX_PATHS);
        } else {
            end += sprintf(end, "%s%s", paths++ ? ", " : "", format_via(hop, text));
            is_adaptive &= hop->interface && hop->interface->is_adaptive;
        }
    }
    return import_section(import, place, "route %s", PREFIX_TEXT(&hops->prefix)) &&
           import_key(import, place, "via", "%s", via) &&
           (paths < 2 || !is_adaptive || import_key(import, place, "balance", "adaptive"));
}

bool sketch_write_hops(struct sketch *sketch)
{
    struct sketch_hop *hops = sketch->hops.items;
    struct subnets subnets;
    size_t count = 0;
    bool ok = find_subnets(sketch, &subnets);

    for (size_t index = 0; ok && index < sketch->hops.count; index++) {
        const char *fault = resolve(&subnets, &hops[index]);

        if (fault)
            part_judge(hops[index].part, IMPORT_UNSUPPORTED, fault);
        else
            hops[count++] = hops[index];
    }
    if (count)
        qsort(hops, count, sizeof(*hops), compare_hops);
    for (size_t first = 0, end = 1; ok && first < count; first = end++) {
        while (!hops[first].is_neighbor && end < count &&
               ip_prefix_compare(&hops[first].prefix, &hops[end].prefix) == 0)
            end++;
        ok = hops[first].is_neighbor ? write_neighbor(sketch->import, &hops[first])
                                     : write_route(sketch->import, hops + first, end - first);
    }
    return ok;
}

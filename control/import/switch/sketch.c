/* A sketch's memory, failures, parts and interfaces. */
#include "control/import/switch/sketch.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdlib.h>
#include <strings.h>

#include "control/config/labels.h"
#include "control/config/text.h"

#define BLOCK_ROOM_BYTES 65536

struct sketch_block {
    struct sketch_block *next;
    size_t free_bytes;
    alignas(uint64_t) char bytes[];
};

static void run_out_of_memory(struct sketch *sketch)
{
    if (!sketch->failed)
        (void)FAIL_NO_MEMORY(sketch->import->error);
    sketch->failed = true;
}

void *sketch_allocate(struct sketch *sketch, size_t bytes)
{
    struct sketch_block *block = sketch->blocks;

    bytes += -bytes % alignof(uint64_t);
    if (!block || block->free_bytes < bytes) {
        size_t room = bytes > BLOCK_ROOM_BYTES ? bytes : BLOCK_ROOM_BYTES;

        block = calloc(1, sizeof(*block) + room);
        if (!block) {
            run_out_of_memory(sketch);
            return NULL;
        }
        block->next = sketch->blocks;
        block->free_bytes = room;
        sketch->blocks = block;
    }
    block->free_bytes -= bytes;
    return block->bytes + block->free_bytes;
}

char *sketch_vtext(struct sketch *sketch, const char *format, va_list arguments)
{
    static char empty[1];
    va_list again;

    va_copy(again, arguments);

    int length = vsnprintf(NULL, 0, format, arguments);
    char *text = length < 0 ? NULL : sketch_allocate(sketch, (size_t)length + 1);

    if (text)
        vsnprintf(text, (size_t)length + 1, format, again);
    else
        run_out_of_memory(sketch);
    va_end(again);
    return text ?: empty;
}

char *sketch_text(struct sketch *sketch, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    char *text = sketch_vtext(sketch, format, arguments);

    va_end(arguments);
    return text;
}

void *sketch_append(struct sketch *sketch, struct sketch_list *list, size_t item_bytes)
{
    struct error ignored;

    if (!grow_array(&list->items, list->count, &list->room, item_bytes, &ignored)) {
        run_out_of_memory(sketch);
        return NULL;
    }
    return memset((char *)list->items + list->count++ * item_bytes, 0, item_bytes);
}

bool sketch_refuse(struct sketch *sketch, struct import_place place, const char *format, ...)
{
    char message[ERROR_MESSAGE_BYTES];
    va_list arguments;

    if (sketch->failed)
        return false;
    sketch->failed = true;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    return import_refuse(sketch->import, place, "%s", message);
}

bool sketch_number(struct sketch *sketch, struct import_place place, const char *what,
                   const char *text, uint64_t min, uint64_t max, uint64_t *number)
{
    struct error ignored;
    uint64_t value;

    if (integer_parse(text, &value, &ignored) && value >= min && value <= max) {
        *number = value;
        return true;
    }
    sketch_refuse(sketch, place, "%s is '%s'; expected a whole number from %" PRIu64 " to %" PRIu64,
                  EXCERPT(what), EXCERPT(text), min, max);
    return false;
}

bool sketch_choice(struct sketch *sketch, struct import_place place, const char *what,
                   const char *text, const char *const *choices, unsigned *index)
{
    struct error allowed;
    unsigned count = 0;

    for (; choices[count]; count++) {
        if (strcasecmp(text, choices[count]) == 0) {
            *index = count;
            return true;
        }
    }
    error_format(&allowed, STATUS_BAD_INPUT, "expected ");
    for (unsigned listed = 0; listed < count; listed++)
        error_append(&allowed, "%s%s", list_separator(listed, count), choices[listed]);
    sketch_refuse(sketch, place, "%s is '%s'; %s", EXCERPT(what), EXCERPT(text), allowed.message);
    return false;
}

bool sketch_number_set(struct sketch *sketch, struct import_place place, const char *what,
                       const char *text, unsigned max, uint64_t *bits)
{
    char item[LIST_ITEM_BYTES];
    struct error cause;
    uint64_t first;
    uint64_t last;

    for (const char *rest = text; rest;) {
        if (!list_take(&rest, item, &cause) || !range_parse(item, 0, max, &first, &last, &cause))
            return sketch_refuse(sketch, place, "%s '%s': %s", what, EXCERPT(text), cause.message);
        for (; first <= last; first++)
            bits[first / 64] |= UINT64_C(1) << first % 64;
    }
    return true;
}

struct part *sketch_part(struct sketch *sketch, struct import_place place, const char *item)
{
    struct part *part = sketch_allocate(sketch, sizeof(*part));

    if (!part)
        return NULL;
    part->place = place;
    part->item = item;
    *(sketch->last_part ? &sketch->last_part->next : &sketch->first_part) = part;
    sketch->last_part = part;
    return part;
}

void part_judge(struct part *part, enum import_verdict verdict, const char *detail)
{
    static const int weights[IMPORT_VERDICT_COUNT] = {
        [IMPORT_APPLIED] = 1, [IMPORT_UNSUPPORTED] = 2};

    if (part && (!part->detail || weights[verdict] > weights[part->verdict])) {
        part->verdict = verdict;
        part->detail = detail;
    }
}

void sketch_warn(struct sketch *sketch, const char *item, const char *detail)
{
    part_judge(sketch_part(sketch, (struct import_place){0}, item), IMPORT_WARNING, detail);
}

/* Eth1/1 becomes Eth1_1. So does Eth1-1, which would read as a range. */
static bool make_label(const char *name, char label[NAME_BYTES], struct error *error)
{
    if ((size_t)snprintf(label, NAME_BYTES, "%s", name) >= NAME_BYTES)
        return name_check(name, error);
    for (char *at = label; *at; at++)
        if (*at == '/' || (*at == '-' && at > label && is_digit(at[-1])))
            *at = '_';
    return name_check(label, error);
}

struct sketch_interface *sketch_add_port(struct sketch *sketch, const char *name,
                                         struct import_place place)
{
    struct sketch_interface *port = sketch_allocate(sketch, sizeof(*port));
    struct error cause;

    if (!port || sketch->failed)
        return NULL;
    if (sketch->port_count == MAX_PORTS)
        sketch_refuse(sketch, place, "%s is one port too many: a switch has at most %d",
                      EXCERPT(name), MAX_PORTS);
    else if (!make_label(name, port->label, &cause))
        sketch_refuse(sketch, place, "port '%s': %s", EXCERPT(name), cause.message);
    for (size_t index = 0; index < sketch->port_count; index++)
        if (strcasecmp(port->label, sketch->ports[index]->label) == 0)
            sketch_refuse(sketch, place, "ports %s and %s would have the same name", EXCERPT(name),
                          sketch->ports[index]->name);
    if (sketch->failed)
        return NULL;
    port->name = name;
    port->place = place;
    sketch->ports[sketch->port_count++] = port;
    return port;
}

static int compare_name_with_port(const void *name, const void *port)
{
    return strverscmp(name, (*(struct sketch_interface *const *)port)->name);
}

static int compare_ports(const void *a, const void *b)
{
    return compare_name_with_port((*(struct sketch_interface *const *)a)->name, b);
}

void sketch_sort_ports(struct sketch *sketch)
{
    qsort(sketch->ports, sketch->port_count, sizeof(void *), compare_ports);
    for (size_t index = 0; index < sketch->port_count; index++)
        sketch->ports[index]->index = (uint16_t)index;
}

struct sketch_interface *sketch_find_port(const struct sketch *sketch, const char *name)
{
    struct sketch_interface **found =
        bsearch(name, sketch->ports, sketch->port_count, sizeof(void *), compare_name_with_port);

    return found ? *found : NULL;
}

struct sketch_interface *sketch_vlan(struct sketch *sketch, unsigned vlan)
{
    struct sketch_interface *interface = sketch->vlans[vlan];

    if (interface || !(interface = sketch_allocate(sketch, sizeof(*interface))))
        return interface;
    snprintf(interface->label, sizeof(interface->label), "vlan%u", vlan);
    interface->name = interface->label;
    interface->vlan = (uint16_t)vlan;
    sketch->vlans[vlan] = interface;
    return interface;
}

bool sketch_is_enabled(struct sketch *sketch, struct sketch_interface *interface)
{
    return !target_get(target_of_interface(sketch, interface), "enabled");
}

/* Sluice bridges a port that nothing is said of, which these systems do not. */
static void settle_vlans(struct sketch *sketch, struct sketch_interface *port)
{
    struct target target = target_of_interface(sketch, port);

    if (port->address_count)
        return;
    port->tagged_vlans.words[port->untagged_vlan / 64] &=
        ~(UINT64_C(1) << port->untagged_vlan % 64);

    const char *tagged = sketch_number_list(sketch, port->tagged_vlans.words, MAX_VLAN + 1);

    if (port->untagged_vlan)
        target_put(target, NULL, "untagged_vlan", "%u", port->untagged_vlan);
    else
        target_put(target, NULL, "untagged_vlan", "none");
    if (tagged[0])
        target_put(target, NULL, "tagged_vlans", "%s", tagged);
}

static bool write_report(const struct sketch *sketch)
{
    for (const struct part *part = sketch->first_part; part; part = part->next)
        if (!import_note(sketch->import, part->detail ? part->verdict : IMPORT_UNSUPPORTED,
                         part->place, part->item, "%s", part->detail ?: NO_SETTING))
            return false;
    return true;
}

bool sketch_finish(struct sketch *sketch)
{
    bool ok = !sketch->failed && sketch_settle_addresses(sketch);

    for (size_t index = 0; ok && index < sketch->port_count; index++)
        settle_vlans(sketch, sketch->ports[index]);
    ok = ok && !sketch->failed && sketch_write_sections(sketch, sketch->import) &&
         sketch_write_vlans(sketch, sketch->import) && sketch_write_hops(sketch) &&
         !sketch->failed && write_report(sketch);
    for (struct sketch_block *next; sketch->blocks; sketch->blocks = next) {
        next = sketch->blocks->next;
        free(sketch->blocks);
    }
    free(sketch->addresses.items);
    free(sketch->hops.items);
    return ok;
}

/* Putting keys into a sketch's sections. */
#include <stdarg.h>
#include <stdlib.h>

#include "control/config/ini.h"
#include "control/config/text.h"
#include "control/import/switch/sketch.h"

struct target target_of_switch(struct sketch *sketch)
{
    return (struct target){sketch, NULL, SKETCH_SWITCH, NO_CLASS};
}

struct target target_of_interface(struct sketch *sketch, struct sketch_interface *interface)
{
    return (struct target){sketch, interface, interface->vlan ? SKETCH_VLAN : SKETCH_PORT,
                           NO_CLASS};
}

struct target target_of_class(struct sketch *sketch, struct sketch_interface *port,
                              enum sketch_kind kind, unsigned number)
{
    static const char *const numbers[QUEUE_COUNT] = {"0", "1", "2", "3", "4", "5", "6", "7"};

    return (struct target){sketch, port, kind, numbers[number]};
}

/* Sections are kept in the order of their suffixes. */
static struct sketch_section *open_section(struct target target)
{
    struct sketch_section **link =
        target.interface ? &target.interface->sections : &target.sketch->sections;

    for (; *link && strcmp((*link)->suffix, target.suffix) <= 0; link = &(*link)->next)
        if ((*link)->kind == target.kind && strcmp((*link)->suffix, target.suffix) == 0)
            return *link;

    struct sketch_section *section = sketch_allocate(target.sketch, sizeof(*section));

    if (section) {
        *section = (struct sketch_section){target.kind, target.suffix, NULL, *link};
        *link = section;
    }
    return section;
}

/* Whether one key replaces the other. */
static bool share_a_slot(const char *a, const char *b)
{
    static const char *const rivals[][2] = {{"alpha", "limit"}, {"weight", "strict"}};

    for (size_t pair = 0; pair < COUNT_OF(rivals); pair++)
        for (unsigned side = 0; side < 2; side++)
            if (strcmp(a, rivals[pair][side]) == 0 && strcmp(b, rivals[pair][!side]) == 0)
                return true;
    return strcmp(a, b) == 0;
}

static void put_key(struct target target, struct sketch_key key)
{
    struct sketch_section *section = open_section(target);

    if (!section)
        return;

    struct sketch_key **link = &section->keys;

    while (*link && !share_a_slot((*link)->name, key.name))
        link = &(*link)->next;
    if (!*link && !(*link = sketch_allocate(target.sketch, sizeof(**link))))
        return;
    key.next = (*link)->next;
    **link = key;
}

void target_put(struct target target, const struct part *part, const char *key, const char *format,
                ...)
{
    va_list arguments;

    va_start(arguments, format);

    const char *value = sketch_vtext(target.sketch, format, arguments);

    va_end(arguments);
    put_key(target, (struct sketch_key){key, value, part_place(part), NULL});
}

void sketch_copy_keys(struct sketch *sketch, const struct sketch_interface *from,
                      struct sketch_interface *to)
{
    for (const struct sketch_section *section = from->sections; section; section = section->next)
        for (const struct sketch_key *key = section->keys; key; key = key->next)
            put_key((struct target){sketch, to, section->kind, section->suffix}, *key);
}

void target_put_size(struct target target, const struct part *part, const char *key, uint64_t bytes)
{
    target_put(target, part, key, "%s", size_format(bytes, (char[UNIT_TEXT_BYTES]){""}));
}

void target_put_alpha(struct target target, const struct part *part, int log2)
{
    if (log2 < MIN_ALPHA_LOG2 || log2 > MAX_ALPHA_LOG2)
        target_put(target, part, "alpha", "%s", log2 < 0 ? "0" : "inf");
    else
        target_put(target, part, "alpha", "%s%u", log2 < 0 ? "1/" : "", 1U << abs(log2));
}

void target_put_ramp(struct target queue, const struct part *part, bool drops, uint64_t min_bytes,
                     uint64_t max_bytes, uint64_t percent)
{
    target_put_size(queue, part, drops ? "wred_min" : "ecn_min", min_bytes);
    target_put_size(queue, part, drops ? "wred_max" : "ecn_max", max_bytes);
    target_put(queue, part, drops ? "wred_probability" : "ecn_probability", "%u%%",
               (unsigned)percent);
}

const char *target_get(struct target target, const char *key)
{
    const struct sketch_section *section =
        target.interface ? target.interface->sections : target.sketch->sections;

    while (section && (section->kind != target.kind || strcmp(section->suffix, target.suffix) != 0))
        section = section->next;
    for (const struct sketch_key *found = section ? section->keys : NULL; found;
         found = found->next)
        if (strcmp(found->name, key) == 0)
            return found->value;
    return NULL;
}

bool sketch_put_name(struct sketch *sketch, const char *name, const struct part *part)
{
    struct error ignored;

    if (!name[0] || strlen(name) >= NAME_BYTES || !text_check_printable(name, &ignored) ||
        !ini_quote_for(name))
        return false;
    target_put(target_of_switch(sketch), part, "name", "%s", name);
    return true;
}

static bool has_bit(const uint64_t *bits, unsigned number)
{
    return bits[number / 64] >> number % 64 & 1;
}

const char *sketch_number_list(struct sketch *sketch, const uint64_t *bits, unsigned count)
{
    char text[(MAX_VLAN + 1) * sizeof("4094, ")];
    char *end = text;

    *end = '\0';
    for (unsigned first = 0, last; first < count; first = last + 1) {
        last = first;
        if (!has_bit(bits, first))
            continue;
        while (last + 1 < count && has_bit(bits, last + 1))
            last++;
        end += sprintf(end, "%s%u", end == text ? "" : ", ", first);
        if (last > first)
            end += sprintf(end, "-%u", last);
    }
    return sketch_text(sketch, "%s", text);
}

struct class_map sketch_commonest_map(const struct sketch *sketch, const struct class_map *maps)
{
    struct class_map best = {0};
    size_t best_count = 0;

    for (size_t first = 0; first + best_count < sketch->port_count; first++) {
        size_t count = 0;

        for (size_t other = first; maps[first].is_given && other < sketch->port_count; other++)
            count += memcmp(&maps[first], &maps[other], sizeof(*maps)) == 0;
        if (count > best_count) {
            best = maps[first];
            best_count = count;
        }
    }
    return best;
}

void sketch_put_priorities(struct sketch *sketch, const char *key, const struct class_map *map,
                           unsigned count)
{
    uint64_t values[PRIORITY_COUNT] = {0};
    bool is_default = true;

    for (unsigned value = 0; map->is_given && value < count; value++) {
        values[map->to[value]] |= UINT64_C(1) << value;
        is_default &= map->to[value] == value * PRIORITY_COUNT / count;
    }
    for (unsigned priority = 0; !is_default && priority < PRIORITY_COUNT; priority++)
        if (values[priority])
            target_put(target_of_class(sketch, NULL, SKETCH_PRIORITY, priority), NULL, key, "%s",
                       sketch_number_list(sketch, &values[priority], count));
}

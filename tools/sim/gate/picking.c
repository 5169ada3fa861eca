#include "tools/sim/gate/picking.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "control/config/text.h"

#define MAX_RANGE 65536

/* An element that starts with its own number or name goes by that: lane 15 may be the ninth. */
static void identify_element(struct child *child)
{
    static const char *const identifiers[] = {"queue", "vl",   "priority", "group", "pool",
                                              "via",   "name", "rule",     "index"};
    void *first = json_object_iter(child->json);
    json_int_t number = (json_int_t)child->position;

    child->name = NULL;
    for (size_t index = 0; first && index < COUNT_OF(identifiers); index++) {
        json_t *value = json_object_iter_value(first);

        if (strcmp(json_object_iter_key(first), identifiers[index]) != 0)
            continue;
        child->name = json_string_value(value);
        number = json_is_integer(value) ? json_integer_value(value) : number;
    }
    snprintf(child->number, sizeof(child->number), "%" JSON_INTEGER_FORMAT, number);
}

bool child_next(json_t *parent, struct child *child)
{
    if (json_is_object(parent)) {
        child->iterator =
            child->json ? json_object_iter_next(parent, child->iterator) : json_object_iter(parent);
        child->json = json_object_iter_value(child->iterator);
        child->name = child->key = json_object_iter_key(child->iterator);
    } else {
        child->position += child->json != NULL;
        child->json = json_array_get(parent, child->position);
        identify_element(child);
    }
    return child->json != NULL;
}

const char *child_name(const struct child *child)
{
    return child->name ? child->name : child->number;
}

bool name_range_parse(const char *text, struct name_range *range)
{
    const char *dash = strrchr(text, '-');
    const char *digits = dash;
    char *end;

    while (digits && digits > text && is_digit(digits[-1]))
        digits--;
    if (digits == dash)
        return false;
    range->stem_bytes = (size_t)(digits - text);
    range->first = strtoul(digits, NULL, 10);
    digits = dash + 1 + (strncmp(dash + 1, text, range->stem_bytes) == 0 ? range->stem_bytes : 0);
    range->last = strtoul(digits, &end, 10);
    return is_digit(*digits) && !*end && range->first <= range->last &&
           range->last - range->first < MAX_RANGE;
}

bool name_matches(const char *wanted, bool is_exact, const char *name)
{
    struct name_range range;
    char *end;

    if (!name || !name[0])
        return false;
    if (strcmp(wanted, name) == 0)
        return true;
    if (is_exact)
        return false;
    if (!name_range_parse(wanted, &range))
        return fnmatch(wanted, name, FNM_NOESCAPE) == 0;
    if (strncmp(wanted, name, range.stem_bytes) != 0 || !is_digit(name[range.stem_bytes]))
        return false;

    unsigned long number = strtoul(name + range.stem_bytes, &end, 10);

    return !*end && number >= range.first && number <= range.last;
}

const char *child_field(const struct child *child, const char *field, char buffer[NUMBER_BYTES])
{
    const json_t *value = json_object_get(child->json, field);

    if (json_is_boolean(value))
        return json_is_true(value) ? "true" : "false";
    if (!json_is_integer(value))
        return json_string_value(value);
    snprintf(buffer, NUMBER_BYTES, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    return buffer;
}

bool child_matches(const struct step *step, const char *wanted, const struct child *child)
{
    char buffer[NUMBER_BYTES];

    if (step->field)
        return name_matches(wanted, step->is_quoted, child_field(child, step->field, buffer));
    return name_matches(wanted, step->is_quoted, child->name) ||
           name_matches(wanted, step->is_quoted, child->number);
}

bool step_picks(const struct step *step, const struct child *child)
{
    for (size_t index = 0; index < json_array_size(step->names); index++)
        if (child_matches(step, json_string_value(json_array_get(step->names, index)), child))
            return true;
    return false;
}

#include "control/events/port_list.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "control/config/suggest.h"
#include "control/config/text.h"

#define MAX_NUMBER_DIGITS 6

/* "swp1-4" has a stem of three bytes. */
struct port_range {
    int stem_bytes;
    int digits; /* the least, for "p01-12" */
    unsigned long first;
    unsigned long last;
};

static bool read_range(const char *item, struct port_range *range)
{
    const char *dash = strrchr(item, '-');
    const char *number = dash;

    if (!dash || !dash[1] || dash[1 + strspn(dash + 1, DIGITS)])
        return false;
    while (number > item && is_digit(number[-1]))
        number--;
    if (number == dash || dash - number > MAX_NUMBER_DIGITS || strlen(dash + 1) > MAX_NUMBER_DIGITS)
        return false;
    *range = (struct port_range){(int)(number - item), (int)(dash - number),
                                 strtoul(number, NULL, 10), strtoul(dash + 1, NULL, 10)};
    return range->first <= range->last;
}

static const char *name_member(const char *item, const struct port_range *range,
                               unsigned long number, char name[LIST_ITEM_BYTES])
{
    (void)snprintf(name, LIST_ITEM_BYTES, "%.*s%0*lu", range->stem_bytes, item, range->digits,
                   number);
    return name;
}

static bool item_has(const char *item, const char *port)
{
    char name[LIST_ITEM_BYTES];
    struct port_range range;

    if (strcmp(item, port) == 0 || strcmp(item, ALL_PORTS) == 0)
        return true;
    if (!read_range(item, &range) || strlen(port) <= (size_t)range.stem_bytes)
        return false;

    unsigned long number = strtoul(port + range.stem_bytes, NULL, 10);

    return number >= range.first && number <= range.last &&
           strcmp(name_member(item, &range, number, name), port) == 0;
}

bool port_list_has(const char *list, const char *port)
{
    char item[LIST_ITEM_BYTES];
    struct error ignored;

    while (list && list_take(&list, item, &ignored))
        if (item_has(item, port))
            return true;
    return false;
}

static bool is_among(const char *port, const char *const *names, size_t count)
{
    for (size_t index = 0; index < count; index++)
        if (strcmp(names[index], port) == 0)
            return true;
    return false;
}

static bool check_port(const char *port, const char *const *names, size_t count,
                       struct error *error)
{
    struct guess guess = {.typed = port};

    if (is_among(port, names, count))
        return true;
    for (size_t index = 0; index < count; index++)
        guess_consider(&guess, names[index]);
    error_format(error, STATUS_BAD_INPUT, "there is no port '%s'", EXCERPT(port));
    guess_append(&guess, error);
    return false;
}

bool port_list_check(const char *list, const char *const *names, size_t count, struct error *error)
{
    char item[LIST_ITEM_BYTES];
    char name[LIST_ITEM_BYTES];
    struct port_range range;

    if (strlen(list) >= PORT_LIST_BYTES)
        return REFUSE(error, "a list of ports has at most %d characters", PORT_LIST_BYTES - 1);
    while (list) {
        if (!list_take(&list, item, error))
            return false;
        if (strcmp(item, ALL_PORTS) == 0 || is_among(item, names, count))
            continue;
        if (!read_range(item, &range))
            return check_port(item, names, count, error);
        for (unsigned long number = range.first; number <= range.last; number++)
            if (!check_port(name_member(item, &range, number, name), names, count, error))
                return false;
    }
    return true;
}

bool port_list_check_in(const char *list, const struct switch_params *params, struct error *error)
{
    const char *names[MAX_PORTS];

    for (uint32_t port = 0; port < params->port_count; port++)
        names[port] = params->ports[port].name;
    return port_list_check(list, names, params->port_count, error);
}

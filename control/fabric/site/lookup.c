/* Finds the members of a site that a user names. */
#include <inttypes.h>
#include <stdlib.h>

#include "control/config/node_list.h"
#include "control/config/suggest.h"
#include "control/config/values_fabric.h"
#include "control/fabric/site/reading.h"

static uint32_t find_by_guid(const struct inventory *inventory, const char *text)
{
    uint64_t guid;
    site_end_t end = 0;

    if ((take_text(&text, "0x") || take_text(&text, "S-") || take_text(&text, "H-")) &&
        take_hexadecimal(&text, &guid) && !*text)
        end = inventory_find_guid(inventory, guid);
    return end ? site_port_at(inventory, end)->member : NO_MEMBER;
}

uint32_t inventory_find_member(const struct inventory *inventory, const char *text)
{
    uint32_t found = find_by_guid(inventory, text);

    for (uint32_t index = 0; found == NO_MEMBER && index < inventory->member_count; index++)
        if (strcmp(inventory->members[index].name, text) == 0)
            found = index;
    return found;
}

bool inventory_refuse_name(const struct inventory *inventory, const char *text, struct error *error)
{
    struct guess guess = {.typed = text};

    for (uint32_t index = 0; index < inventory->host_count + inventory->switch_count; index++)
        guess_consider(&guess, inventory->members[index].name);
    error_format(error, STATUS_BAD_INPUT, "the fabric has no node named %s", EXCERPT(text));
    guess_append(&guess, error);
    error_append(error, "; 'swctl fabric check --names' lists them");
    return false;
}

/* A machine's name is the first word of its adapters' descriptions. */
static bool is_named(const struct inventory *inventory, uint32_t index,
                     const struct node_item *item)
{
    const struct site_member *member = &inventory->members[index];

    return node_item_has(item, site_node_at(inventory, member->end)->label, 0) ||
           node_item_has(item, member->name, 0);
}

static uint32_t write_matches(const struct inventory *inventory, const struct node_item *item,
                              FILE *out)
{
    uint32_t count = 0;

    for (uint32_t host = 0; host < inventory->host_count; host++) {
        if (is_named(inventory, host, item)) {
            fprintf(out, "%s%u", ftell(out) ? "," : "", host);
            count++;
        }
    }
    return count;
}

/* A range is refused if any of its machines is missing. */
static bool write_range(const struct inventory *inventory, const char *text, FILE *out,
                        struct error *error)
{
    const char *rest = text;
    struct node_item range;

    if (!node_list_take(&rest, &range, error) || !range.stride)
        return inventory_refuse_name(inventory, text, error);
    for (struct node_item one = range; one.first <= range.last; one.first += range.stride) {
        one.last = one.first;
        if (!write_matches(inventory, &one, out))
            return REFUSE(error, "%s: the fabric has no machine %s%u", text, range.stem,
                          (unsigned)one.first);
    }
    return true;
}

static bool write_numbers(const struct inventory *inventory, const struct node_item *item,
                          FILE *out, struct error *error)
{
    const char *separator = ftell(out) ? "," : "";

    if (!is_host_name(item->text)) {
        fprintf(out, "%s%s", separator, item->text);
        return true;
    }

    uint32_t member = inventory_find_member(inventory, item->text);

    if (member == NO_MEMBER)
        return write_matches(inventory, item, out) ||
               write_range(inventory, item->text, out, error);
    fprintf(out, "%s%u", separator, member);
    return member < inventory->host_count || REFUSE(error, "%s is not a host", item->text);
}

char *inventory_number_hosts(const struct inventory *inventory, const char *list,
                             struct error *error)
{
    char *numbers = NULL;
    size_t length;
    FILE *out = open_memstream(&numbers, &length);
    struct node_item item = {0};
    bool ok = out || FAIL_NO_MEMORY(error);

    while (ok && list)
        ok = list_take(&list, item.text, error) && write_numbers(inventory, &item, out, error);
    if (out && fclose(out) != 0)
        ok = FAIL_NO_MEMORY(error);
    if (ok)
        return numbers;
    free(numbers);
    return NULL;
}

static void write_guid(const struct inventory *inventory, uint32_t member, FILE *out)
{
    fprintf(out, "%s0x%016" PRIx64, ftell(out) ? "," : "",
            site_port_at(inventory, inventory->members[member].end)->guid.value);
}

static bool write_host_guids(const struct inventory *inventory, const char *text, FILE *out,
                             struct error *error)
{
    char *numbers = inventory_number_hosts(inventory, text, error);
    struct node_item range;
    bool ok = numbers;

    for (const char *rest = numbers; ok && rest;) {
        ok = node_list_take(&rest, &range, error) &&
             (range.last < inventory->host_count ||
              REFUSE(error, "the fabric has no host %" PRIu64 "; its hosts are 0 to %u", range.last,
                     inventory->host_count - 1));
        for (uint64_t host = range.first; ok && range.stride && host <= range.last;
             host += range.stride)
            write_guid(inventory, (uint32_t)host, out);
    }
    free(numbers);
    return ok;
}

static bool write_switch_guids(const struct inventory *inventory, const struct node_item *item,
                               FILE *out, struct error *error)
{
    uint32_t exact = inventory_find_member(inventory, item->text), found = 0;
    uint32_t end = inventory->host_count + inventory->switch_count;

    for (uint32_t member = inventory->host_count; member < end; member++) {
        if (exact == NO_MEMBER ? is_named(inventory, member, item) : member == exact) {
            write_guid(inventory, member, out);
            found++;
        }
    }
    if (exact != NO_MEMBER)
        return found || REFUSE(error, "%s is not a switch", item->text);
    if (item->stride && found <= (item->last - item->first) / item->stride)
        return REFUSE(error, "%s are not all among the fabric's switches", item->text);
    return found || inventory_refuse_name(inventory, item->text, error);
}

char *inventory_list_guids(const struct inventory *inventory, const char *list, bool of_switches,
                           struct error *error)
{
    char *guids = NULL;
    size_t length;
    FILE *out = open_memstream(&guids, &length);
    struct node_item item;
    bool ok = out || FAIL_NO_MEMORY(error);

    while (ok && list) {
        ok = node_list_take(&list, &item, error);
        if (ok && item.is_all)
            fputs(ftell(out) ? ",all" : "all", out);
        else if (ok && of_switches)
            ok = write_switch_guids(inventory, &item, out, error);
        else if (ok)
            ok = write_host_guids(inventory, item.text, out, error);
    }
    if (out && fclose(out) != 0)
        ok = FAIL_NO_MEMORY(error);
    if (ok)
        return guids;
    free(guids);
    return NULL;
}

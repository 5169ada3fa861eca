#include "tools/sim/fabric/network/calendar.h"

#include <stdlib.h>

bool calendar_add_far(struct calendar *calendar, const struct entry *entry)
{
    if (calendar->far_count == calendar->far_room) {
        size_t room = calendar->far_room * 2 + 64;
        struct entry *far = reallocarray(calendar->far, room, sizeof(*far));

        if (!far)
            return false;
        calendar->far = far;
        calendar->far_room = room;
    }

    size_t index = calendar->far_count++;

    for (; index && entry->time_ps < calendar->far[(index - 1) / 2].time_ps;
         index = (index - 1) / 2)
        calendar->far[index] = calendar->far[(index - 1) / 2];
    calendar->far[index] = *entry;
    return true;
}

static void remove_first_far(struct calendar *calendar)
{
    struct entry *far = calendar->far;
    struct entry last = far[--calendar->far_count];
    size_t index = 0;

    for (size_t child; (child = 2 * index + 1) < calendar->far_count; index = child) {
        child += child + 1 < calendar->far_count && far[child + 1].time_ps < far[child].time_ps;
        if (far[child].time_ps >= last.time_ps)
            break;
        far[index] = far[child];
    }
    far[index] = last;
}

bool calendar_add_page(struct calendar *calendar, unsigned index)
{
    struct page *page = calendar->spare_pages;

    if (page)
        calendar->spare_pages = page->next;
    else
        page = malloc(sizeof(*page));
    if (!page)
        return false;
    page->next = calendar->pages[index];
    page->count = 0;
    calendar->pages[index] = page;
    calendar->filled[index / 64] |= UINT64_C(1) << index % 64;
    return true;
}

uint64_t calendar_first_ps(const struct calendar *calendar)
{
    for (uint64_t slot = calendar->slot; slot < calendar->slot + WHEEL_SLOTS;
         slot += 64 - slot % 64) {
        uint64_t bits = calendar->filled[slot % WHEEL_SLOTS / 64] >> slot % 64;

        if (bits)
            return (slot + (unsigned)__builtin_ctzll(bits)) * calendar->slot_ps;
    }
    if (!calendar->far_count)
        return UINT64_MAX;
    return calendar->far[0].time_ps - calendar->far[0].time_ps % calendar->slot_ps;
}

bool calendar_turn_to(struct calendar *calendar, uint64_t time_ps)
{
    calendar->slot = time_ps / calendar->slot_ps;
    while (calendar->far_count && calendar->far[0].time_ps < calendar_horizon_ps(calendar)) {
        if (!calendar_add(calendar, calendar->far[0]))
            return false;
        remove_first_far(calendar);
    }
    return true;
}

struct page *calendar_take_slot(struct calendar *calendar)
{
    unsigned index = calendar->slot % WHEEL_SLOTS;
    struct page *pages = calendar->pages[index];

    calendar->pages[index] = NULL;
    calendar->filled[index / 64] &= ~(UINT64_C(1) << index % 64);
    return pages;
}

void calendar_visit(const struct calendar *calendar,
                    void (*visit)(void *context, const struct entry *entry), void *context)
{
    for (unsigned index = 0; index < WHEEL_SLOTS; index++)
        for (const struct page *page = calendar->pages[index]; page; page = page->next)
            for (uint32_t entry = 0; entry < page->count; entry++)
                visit(context, &page->entries[entry]);
    for (size_t entry = 0; entry < calendar->far_count; entry++)
        visit(context, &calendar->far[entry]);
}

static void free_pages(struct page *page)
{
    while (page) {
        struct page *next = page->next;

        free(page);
        page = next;
    }
}

void calendar_free(struct calendar *calendar)
{
    for (unsigned index = 0; index < WHEEL_SLOTS; index++)
        free_pages(calendar->pages[index]);
    free_pages(calendar->spare_pages);
    free(calendar->far);
}

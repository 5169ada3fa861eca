/*
 * What is to happen, sorted only into slots of time. Near slots form a wheel, and what lies beyond
 * it waits in a heap. One thread owns each.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "pipeline/base/bits.h"

#define WHEEL_SLOTS 4096
#define PAGE_ENTRIES 42

enum entry_kind {
    ENTRY_POST,
    ENTRY_FRAME,
    ENTRY_WAKE,
    ENTRY_FAR_WAKE,
    ENTRY_ALARM,
};

struct entry {
    uint64_t time_ps;
    void *subject;
    uint32_t node;
    uint16_t port;
    uint8_t kind; /* enum entry_kind */
};

struct page {
    struct page *next;
    uint32_t count;
    struct entry entries[PAGE_ENTRIES];
};

struct calendar {
    uint64_t slot_ps;
    uint64_t slot; /* the present one, counted from time 0 */
    struct page *pages[WHEEL_SLOTS];
    uint64_t filled[WHEEL_SLOTS / 64];
    struct page *spare_pages;
    struct entry *far;
    size_t far_count;
    size_t far_room;
};

/* False if memory runs out. These are for calendar_add alone. */
bool calendar_add_far(struct calendar *calendar, const struct entry *entry);
bool calendar_add_page(struct calendar *calendar, unsigned index);

static inline uint64_t calendar_horizon_ps(const struct calendar *calendar)
{
    return (calendar->slot + WHEEL_SLOTS) * calendar->slot_ps;
}

/* For a time that is not before the present slot. False if memory runs out. */
HOT_INLINE bool calendar_add(struct calendar *calendar, struct entry entry)
{
    uint64_t slot = entry.time_ps / calendar->slot_ps;
    unsigned index = slot % WHEEL_SLOTS;

    if (RARELY(slot - calendar->slot >= WHEEL_SLOTS))
        return calendar_add_far(calendar, &entry);
    if (RARELY(!calendar->pages[index] || calendar->pages[index]->count == PAGE_ENTRIES) &&
        !calendar_add_page(calendar, index))
        return false;

    struct page *page = calendar->pages[index];

    page->entries[page->count++] = entry;
    return true;
}

/* The start of the first slot that holds something, or UINT64_MAX. */
uint64_t calendar_first_ps(const struct calendar *calendar);

/* Moves on to the slot of this time, before which nothing may be left. False without memory. */
bool calendar_turn_to(struct calendar *calendar, uint64_t time_ps);

/* Empties the present slot. The caller gives each page back. */
struct page *calendar_take_slot(struct calendar *calendar);

/* Returns the page's `next`. */
static inline struct page *calendar_give_back(struct calendar *calendar, struct page *page)
{
    struct page *next = page->next;

    page->next = calendar->spare_pages;
    calendar->spare_pages = page;
    return next;
}

void calendar_visit(const struct calendar *calendar,
                    void (*visit)(void *context, const struct entry *entry), void *context);
void calendar_free(struct calendar *calendar);

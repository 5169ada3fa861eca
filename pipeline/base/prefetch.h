/* Asks the processor for memory that will soon be needed. Any address will do, even NULL. */
#pragma once

#include <stddef.h>

#include "pipeline/base/bits.h"

#define CACHE_LINE_BYTES 64

HOT_INLINE void prefetch_line(const void *address)
{
    __builtin_prefetch(address);
    /* GCC takes a loop or a function that only prefetches to have no effect, and removes it. */
    __asm__ volatile("");
}

HOT_INLINE void prefetch_bytes(const void *start, size_t bytes)
{
    for (size_t at = 0; at < bytes - 1; at += CACHE_LINE_BYTES)
        prefetch_line((const char *)start + at);
    prefetch_line((const char *)start + bytes - 1);
}

/* A structure's members from `first` to `last`. */
#define PREFETCH_MEMBERS(object, first, last) \
    prefetch_bytes(&(object)->first,          \
                   (size_t)((const char *)(&(object)->last + 1) - (const char *)&(object)->first))

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_EACH(item, array, count)                                                              \
    for (__typeof__((array)[0]) *item = (array), *item##_end = item + (count); item < item##_end; \
         item++)
/* NOLINTEND(bugprone-macro-parentheses) */

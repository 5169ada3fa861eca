/* Asks Linux for transparent hugepages, which spare the TLB. Nothing but speed depends on them. */
#pragma once

#include <stddef.h>

#define HUGEPAGE_BYTES ((size_t)2 << 20)

/* For as many whole ones as lie in this memory, which is best not yet touched. */
void hugepages_wish(void *start, size_t bytes);

/* For about so much of what the process allocates next. It then keeps what it frees, to use again.
 */
void hugepages_wish_for_heap(size_t bytes);

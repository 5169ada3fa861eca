/*
 * One HTML page that needs nothing else: figures, then findings with the gravest first, then
 * sections in the order given. It knows nothing of what it reports, and parts come in any order.
 */
#pragma once

#include "pipeline/base/error.h"
#include "tools/sim/report/html.h"

enum gravity {
    GRAVITY_ERROR,
    GRAVITY_WARNING,
    GRAVITY_NOTE, /* worth knowing, though nothing went wrong */
    GRAVITY_COUNT,
};

struct page;

struct page *page_create(struct error *error);
void page_free(struct page *page);

/* One of the few numbers at the top. */
void page_add_figure(struct page *page, const char *label, const char *value, const char *remark);

/*
 * Both `begin` functions return where to write the content, with html(). `section` is the id of
 * the one that shows more, or NULL. `advice` may be NULL.
 */
FILE *page_begin_finding(struct page *page, enum gravity gravity, const char *headline);
void page_end_finding(struct page *page, const char *advice, const char *section);

FILE *page_begin_section(struct page *page, const char *id, const char *title);
void page_end_section(struct page *page);

struct page_heading {
    const char *title;
    const char *subtitle;
    const char *all_well; /* said if no finding is graver than a note */
};

/* Fails for want of memory. The caller checks `out` for errors. */
bool page_write(struct page *page, const struct page_heading *heading, FILE *out,
                struct error *error);

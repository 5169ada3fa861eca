/* Prints the JSON of view.h, as it is or as tables. A failed write fails the call. */
#pragma once

#include <stdio.h>

#include "control/view/view.h"

enum view_style {
    VIEW_TEXT,     /* without idle rows */
    VIEW_TEXT_ALL, /* with them */
    VIEW_JSON,
};

/* Takes a view page by page. JSON is written as it comes, and tables when they are complete. */
struct view_printer;

struct view_printer *view_printer_create(const struct view *view, enum view_style style, FILE *out,
                                         struct error *error);
bool view_printer_add(struct view_printer *printer, const json_t *page, struct error *error);
bool view_printer_finish(struct view_printer *printer, struct error *error);
void view_printer_free(struct view_printer *printer);

/* The four calls above, for one page. A report will do as the page of a view that it holds. */
bool view_print(const struct view *view, const json_t *page, enum view_style style, FILE *out,
                struct error *error);

/* Any object, as all of Sluice's JSON is laid out: indented, each element of an array on a line. */
bool view_print_json(const json_t *object, FILE *out, struct error *error);

/* Makes the elements of lists that are too long to be JSON all at once. */
struct list_filler {
    void *context;

    /* `cursor` starts at 0. Returns json_null() after the last, and NULL if memory runs out. */
    json_t *(*next)(void *context, const json_t *list, size_t *cursor);
};

/* The same, and the filler is asked for more of each list that is not inside another. */
bool view_print_filled_json(const json_t *object, const struct list_filler *filler, FILE *out,
                            struct error *error);

/* The tables of view_design. */
bool view_print_design(const json_t *design, FILE *out, struct error *error);

/* Turns the entries of one object into text. */
#pragma once

#include "p4/tables/set.h"

struct p4_writer {
    const struct p4_object *object;
    struct p4_layout layout;
    char *letters;
    size_t part_bytes; /* of each of the texts in `letters` */
    const char **values;
    struct p4_entry_view view;
};

/* False without memory. */
bool p4_writer_open(struct p4_writer *writer, const struct p4_object *object);
void p4_writer_close(struct p4_writer *writer);

enum p4_showing {
    P4_SHOW_ENTRY = 0,
    P4_SHOW_DEFAULT = 1,
    P4_SHOW_KEY_ONLY = 2,
};

/* The view lasts until the next call. */
struct p4_entry_view *p4_writer_view(struct p4_writer *writer, const struct p4_entry *entry,
                                     unsigned showing);

/* A running program as JSON, whose fields docs/p4.md lists. NULL means that memory ran out. */
#pragma once

#include <jansson.h>

#include "p4/stage/instance.h"
#include "p4/tables/inspect.h"

#define P4_LOOKUP_KINDS (P4_OBJECT_TABLE | P4_OBJECT_LEARNER | P4_OBJECT_SELECTOR)
#define P4_ARRAY_KINDS (P4_OBJECT_REGISTER | P4_OBJECT_COUNTER | P4_OBJECT_METER)

/* The program, and every object in it. `path` is where it came from. */
json_t *p4_describe_program(const struct p4_instance *instance, const char *path, uint64_t now_ps);

/* The fields that every page about one object starts with. */
json_t *p4_describe_page(const struct p4_object *object);

json_t *p4_describe_entry(const struct p4_object *object, const struct p4_entry_view *view);

/* Of a register, a counter or a meter. `key` is that of the entry whose cell it is, or NULL. */
json_t *p4_describe_cell(const struct p4_instance *instance, const struct p4_object *object,
                         uint32_t cell, const char *key);

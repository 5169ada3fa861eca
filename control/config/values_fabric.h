/* The values that only a fabric's file has. */
#pragma once

#include "control/config/values.h"
#include "control/fabric/spec.h"

#define MAX_SIZE_POINTS 4096
#define MAX_PHASES 1024

struct node_pair {
    char first[NAME_BYTES];
    char second[NAME_BYTES];
};

/* One of the two is 0. */
struct link_speed {
    uint64_t bps;
    uint32_t ppm;
};

extern const struct value_type type_node;       /* char[NAME_BYTES] */
extern const struct value_type type_node_pair;  /* struct node_pair */
extern const struct value_type type_link_speed; /* struct link_speed */
extern const struct value_type type_link_rate;  /* uint64_t */

/* A rate, or one of InfiniBand's names for that of four wires. */
bool link_rate_parse(const char *text, uint64_t *bps, struct error *error);

/* Whether a job's host is given by a name or GUID, which only a site has, and not by number. */
bool is_host_name(const char *text);
/* Whether a graph's switch cannot be called so, as with "Host_1". */
bool looks_like_host(const char *name);
extern const struct value_type type_host; /* uint32_t, which a name leaves 0 */

/* In the order of enum pattern. */
extern const struct choice pattern_choices[];
extern const struct choice datatype_choices[], reduction_op_choices[];

/*
 * These have no field, as their lists may be long. The functions read the text into the job, and
 * the caller frees the array even after a failure.
 */
extern const struct value_type type_hosts, type_size_points, type_step;

/* It passes over names. */
bool job_read_hosts(struct job_spec *job, const char *text, struct error *error);
bool job_read_sizes(struct job_spec *job, const char *text, struct error *error);
bool job_read_step(struct job_spec *job, const char *text, struct error *error);

/* Adds a point after the others. The last call is to job_close_sizes. */
bool job_add_size(struct job_spec *job, uint64_t bytes, uint64_t share_ppm, struct error *error);
bool job_close_sizes(const struct job_spec *job, struct error *error);

/*
 * DPDK's pipeline library, loaded on first use. It brings some thirty others with it, for which a
 * switch with no program should not wait.
 */
#pragma once

#include <rte_swx_pipeline.h>

#include "pipeline/base/error.h"

#define SWX_CALLS(X)                    \
    X(config)                           \
    X(port_in_type_register)            \
    X(port_in_config)                   \
    X(port_out_config)                  \
    X(struct_type_register)             \
    X(packet_header_register)           \
    X(packet_metadata_register)         \
    X(extern_type_register)             \
    X(extern_type_member_func_register) \
    X(extern_object_config)             \
    X(action_config)                    \
    X(table_type_register)              \
    X(table_config)                     \
    X(instructions_config)              \
    X(build)                            \
    X(run)                              \
    X(free)

/* Written once, by swx_library_load. */
extern struct swx_library {
#define X(name) __typeof__(rte_swx_pipeline_##name) *name; /* NOLINT(*-macro-parentheses) */
    SWX_CALLS(X)
#undef X
} swx_library;

/* Any thread may call it, any number of times. */
bool swx_library_load(struct error *error);

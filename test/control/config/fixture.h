/* Loads text as the file t.ini in /etc/lab. What these return lasts until the next load. */
#pragma once

#include "control/config/config.h"
#include "test/support/unit.h"

#define KB UINT64_C(1000)
#define MIB (UINT64_C(1) << 20)
#define GBPS UINT64_C(1000000000)

/* Four lines. */
#define TWO_ROUTED_PORTS                                 \
    "[port swp1]\naddress = 10.0.1.1/24, fd00:1::1/64\n" \
    "[port swp2]\naddress = 10.0.2.1/24\n"

/* Two lines, and three. Keys that follow the latter are the ports'. */
#define INFINIBAND "[switch]\nmode = infiniband\n"
#define INFINIBAND_PORTS INFINIBAND "[port ib1-4]\n"

/* These end the test if they fail. */
struct config *loaded(const char *text);
const struct switch_params *compiled(const char *text);
/* These work on what was loaded last. */
void set(const char *setting);
void unset(const char *words);
const struct switch_params *recompiled(void);
const char *written(void);

/* Each gives the error's message, or "accepted". */
const char *refusal(const char *text);
const char *refusal_of_bytes(const char *bytes, size_t length);
const char *refusal_of_set(const char *text, const char *setting);
const char *refusal_of_unset(const char *text, const char *words);

/* All warnings of the last compile, one a line. */
const char *warnings(void);

bool same_params(const struct switch_params *a, const struct switch_params *b);
/* Whether the text, or what was loaded last, compiles to the same bytes as `expected`. */
bool means(const char *text, const char *expected);
bool now_means(const char *expected);

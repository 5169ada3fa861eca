/* The one table of commands, from which dispatch and help are made. */
#pragma once

#include <stdio.h>

#include "control/config/config.h"
#include "control/protocol/paths.h"
#include "control/view/table.h"
#include "tools/sim/printed_warnings.h"

enum option_id {
    OPTION_JSON,
    OPTION_ALL,
    OPTION_PCAPNG,
    OPTION_FILE,
    OPTION_CLEAR,
    OPTION_SPEED,
    OPTION_CABLE,
    OPTION_MTU,
    OPTION_LANES,
    OPTION_PROFILE,
    OPTION_CELL,
    OPTION_FOLLOW,
    OPTION_GROUP,
    OPTION_REASON,
    OPTION_SEVERITY,
    OPTION_PORT,
    OPTION_FILTER,
    OPTION_SINCE,
    OPTION_DIRECTION,
    OPTION_SNAP,
    OPTION_DURATION,
    OPTION_INTERVAL,
    OPTION_SORT,
    OPTION_LIMIT,
    OPTION_OUT,
    OPTION_STRICT,
    OPTION_SOCKET,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_COUNT,
};

_Static_assert(OPTION_COUNT <= 32, "a command's options are the bits of an unsigned");

#define TAKES(option) (1U << OPTION_##option)
#define OPTIONS_BEFORE_COMMAND (TAKES(SOCKET) | TAKES(HELP) | TAKES(VERSION))

struct option_spec {
    const char *name;
    const char *value; /* what help calls its value, or NULL if it has none */
    const char *help;  /* whole lines */
};

extern const struct option_spec option_specs[OPTION_COUNT];

struct command;

/* A parsed command line. */
struct invocation {
    const struct command *command;     /* NULL if none was named */
    const char *options[OPTION_COUNT]; /* each one's value or name, or NULL if it was not given */
    char **words;                      /* the command's other arguments */
    unsigned word_count;
    struct switch_paths paths; /* for a command that takes --socket */
};

#define ANY_NUMBER 0xffff

struct command {
    const char *name;
    const char *arguments;
    const char *summary;
    const char *description; /* whole lines, as are the examples */
    const char *examples;
    void (*print_choices)(FILE *out); /* may be NULL */
    unsigned options;
    unsigned min_words;
    unsigned max_words;
    bool delegated; /* another program reads its arguments, and has its help */
    bool (*run)(const struct invocation *invocation, struct error *error);
};

/* NULL past the last. */
const struct command *command_at(size_t index);
const struct command *command_find(const char *name);

/* Reorders `arguments`, which ends with NULL and lacks the program's name. */
bool invocation_parse(struct invocation *invocation, char **arguments, struct error *error);

/* So that it is all one whether the shell was given them in quotes or not. The caller frees it. */
char *join_words(char *const *words, unsigned count, struct error *error);

/* Refuses `word` as no `kind` among `choices`, naming the nearest, or else all of them. */
bool fail_unknown(const char *kind, const char *word, const char *const *choices, size_t count,
                  struct error *error);
#define MAX_CHOICES 64

/* On standard output. `started` is as for table_print. */
bool print_table(const struct table_spec *spec, const json_t *root, bool *started,
                 struct error *error);

/* For NULL, the overview. */
bool print_command_help(const struct command *command, struct error *error);
void print_views(FILE *out);
void print_topics(FILE *out);
void print_p4_verbs(FILE *out);
void print_faults(FILE *out);
void print_import_formats(FILE *out);

bool run_check(const struct invocation *invocation, struct error *error);
bool run_headroom(const struct invocation *invocation, struct error *error);
bool run_import(const struct invocation *invocation, struct error *error);
bool run_simulator(const struct invocation *invocation, struct error *error);
bool run_send(const struct invocation *invocation, struct error *error);
bool run_host(const struct invocation *invocation, struct error *error);
bool run_doctor(const struct invocation *invocation, struct error *error);
bool run_up(const struct invocation *invocation, struct error *error);
bool run_down(const struct invocation *invocation, struct error *error);
/* Also runs for bare `swctl`, and then prints the overview if no switch is there. */
bool run_status(const struct invocation *invocation, struct error *error);
bool run_show(const struct invocation *invocation, struct error *error);
bool run_top(const struct invocation *invocation, struct error *error);
bool run_set(const struct invocation *invocation, struct error *error);
bool run_unset(const struct invocation *invocation, struct error *error);
bool run_apply(const struct invocation *invocation, struct error *error);
bool run_diff(const struct invocation *invocation, struct error *error);
bool run_save(const struct invocation *invocation, struct error *error);
bool run_clear(const struct invocation *invocation, struct error *error);
bool run_wjh(const struct invocation *invocation, struct error *error);
bool run_capture(const struct invocation *invocation, struct error *error);
bool run_inject(const struct invocation *invocation, struct error *error);
bool run_probe(const struct invocation *invocation, struct error *error);
bool run_p4(const struct invocation *invocation, struct error *error);
bool run_help(const struct invocation *invocation, struct error *error);

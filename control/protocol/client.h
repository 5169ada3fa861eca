/*
 * Requests to a running switch, as docs/protocol.md describes them. Each call waits for a limited
 * time, and fails with the status and explanation that the switch gave. `warnings` may be NULL.
 */
#pragma once

#include <stdio.h>

#include <jansson.h>

#include "control/config/config.h"
#include "control/protocol/message.h"
#include "control/protocol/paths.h"

/* Takes a view's pages in order. A page is only lent. Returning false ends the call. */
struct page_sink {
    bool (*take)(void *context, const json_t *page, struct error *error);
    void *context;
};

bool client_show(const struct switch_paths *paths, const char *what, const struct page_sink *pages,
                 struct error *error);
bool client_show_config(const struct switch_paths *paths, FILE *out,
                        const struct warning_sink *warnings, struct error *error);
/* The same text, which the caller frees. */
bool client_read_config(const struct switch_paths *paths, struct payload *text,
                        const struct warning_sink *warnings, struct error *error);
/* The path of the file that the switch was started from, which the caller frees; or NULL. */
char *client_source(const struct switch_paths *paths, struct error *error);

/* Relative paths in the setting start from the working directory. */
bool client_set(const struct switch_paths *paths, const char *setting,
                const struct warning_sink *warnings, struct error *error);
bool client_unset(const struct switch_paths *paths, const char *words,
                  const struct warning_sink *warnings, struct error *error);
bool client_apply(const struct switch_paths *paths, const char *config_path,
                  const struct warning_sink *warnings, struct error *error);

/* The path starts from the working directory. */
bool client_load_program(const struct switch_paths *paths, const char *path, bool keeps_entries,
                         const struct warning_sink *warnings, struct error *error);

/* Any request that is answered by lines of JSON. Takes it; NULL means that memory ran out. */
bool client_ask(const struct switch_paths *paths, json_t *request, struct payload payload,
                const struct warning_sink *warnings, const struct page_sink *pages,
                struct error *error);

/* Gives one page, whatever the probe finds. */
bool client_probe_pfc(const struct switch_paths *paths, const char *port, const char *peer,
                      const struct warning_sink *warnings, const struct page_sink *pages,
                      struct error *error);

/* Any request. Takes it, and the caller frees the reply's payload. */
bool client_fetch(const struct switch_paths *paths, json_t *request, struct payload *result,
                  struct error *error);

bool client_clear(const struct switch_paths *paths, const char *what, struct error *error);
bool client_down(const struct switch_paths *paths, const struct warning_sink *warnings,
                 struct error *error);

/* The client reads a configuration, so that it may be a pipe, or closed to the switch's user. */
struct config_file {
    const char *name; /* borrowed */
    char *directory;  /* absolute */
    struct payload text;
};

bool config_file_read(struct config_file *file, const char *path, struct error *error);
void config_file_clear(struct config_file *file);
bool client_apply_file(const struct switch_paths *paths, const struct config_file *file,
                       const struct warning_sink *warnings, struct error *error);

/* Whether either process is there, or has left a trace. Fails with "no switch is running". */
bool client_find_switch(const struct switch_paths *paths, struct error *error);

/* Whether what is there, alive or not, came from `swctl fabric serve`. */
bool client_has_fabric(const struct switch_paths *paths);

/* Adds what to do about a process that is gone to the error of a request that failed. */
void client_advise(const struct switch_paths *paths, struct error *error);

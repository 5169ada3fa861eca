/* Serves metrics and read-only JSON, on a thread of its own. The main thread calls these. */
#pragma once

#include "control/config/live_params.h"
#include "control/protocol/paths.h"

struct http_server;

/*
 * Listens, but answers nothing before the start. `predecessor` is NULL, or the server that this
 * one is to replace, which is not disturbed. `paths` must outlive it.
 */
struct http_server *http_server_open(const struct http_params *params,
                                     const struct switch_paths *paths,
                                     const struct http_server *predecessor, struct error *error);
void http_server_start(struct http_server *server);
/* Takes NULL. */
void http_server_close(struct http_server *server);

/* Where one switch keeps its sockets and files. All of them sit beside the user's socket. */
#pragma once

#include "pipeline/base/error.h"

#define MAX_SOCKET_PATH_BYTES 104 /* leaves room in a sockaddr_un for the dataplane's suffix */
#define SWITCH_PATH_BYTES 128

#define CONTROL_PROGRAM "sluice-control"
#define DATAPLANE_PROGRAM "sluice-dataplane"

/* One of a switch's two processes. */
struct daemon_paths {
    const char *program; /* its file's name */
    const char *title;   /* what a message calls it */
    char socket[SWITCH_PATH_BYTES];
    char lock[SWITCH_PATH_BYTES]; /* held for as long as it lives */
    char log[SWITCH_PATH_BYTES];  /* its output, if swctl started it */
};

/* Every path is absolute. */
struct switch_paths {
    struct daemon_paths control;
    struct daemon_paths dataplane;
    char lifecycle_lock[SWITCH_PATH_BYTES]; /* held while swctl starts or stops the switch */
    char config[SWITCH_PATH_BYTES];         /* the running configuration */
    char next_config[SWITCH_PATH_BYTES];    /* a change that the dataplane has yet to accept */
    char old_config[SWITCH_PATH_BYTES];     /* what `swctl up` found stored */
    char program[SWITCH_PATH_BYTES];        /* the P4 files of `config`, as they were read */
    char next_program[SWITCH_PATH_BYTES];   /* those of `next_config`, if they differ */
    char source[SWITCH_PATH_BYTES];         /* names the file that the switch was started from */
    char tool_folder[SWITCH_PATH_BYTES];    /* for the tools that run on a served fabric */
    char management[SWITCH_PATH_BYTES];     /* a socket, while the dataplane connects to it */
    bool is_default;
};

/* The --help of --socket, in every program. */
#define SOCKET_OPTION_HELP                                                  \
    "  --socket PATH  the switch's socket; default: $SLUICE_SOCKET, else\n" \
    "                 /run/sluice/switch.sock for root, and for others\n"   \
    "                 $XDG_RUNTIME_DIR/sluice/switch.sock or /tmp/sluice-UID/switch.sock\n"

/* `socket` is the value of --socket, or NULL for SLUICE_SOCKET or else the default. */
bool switch_paths_resolve(struct switch_paths *paths, const char *socket, struct error *error);

/* Makes the default socket's directory. One that the user named must exist already. */
bool switch_paths_prepare(const struct switch_paths *paths, struct error *error);

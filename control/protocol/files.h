/* The files and sockets of a switch, which may lie in a directory that others can write to. */
#pragma once

#include "control/protocol/paths.h"

/* Opens a regular file of this user's, following no link. -1 on failure. */
int file_open_own(const char *path, int flags, struct error *error);

/* A file that is not there counts as removed. */
bool file_remove(const char *path, struct error *error);

/* With all that it holds, following no link. Refuses what is not a folder of this user's. */
bool folder_remove_own(const char *path, struct error *error);

/* A connected socket that never blocks, or -1 with errno set. */
int socket_connect(const char *path);

/* A listening socket that never blocks, for its owner and group only. -1 on failure. */
int socket_listen(const char *path, struct error *error);

/* The same, for sockets that keep records apart. */
int record_socket_connect(const char *path);
int record_socket_listen(const char *path, struct error *error);

/* Removes what a process that has ended left behind. Fails if it has not ended. */
bool daemon_files_remove(const struct daemon_paths *daemon, struct error *error);
bool stored_config_remove(const struct switch_paths *paths, struct error *error);

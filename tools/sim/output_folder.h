/*
 * The folder of a run's results. They are written in a hidden folder inside it and moved up at the
 * end, the report last, so a folder with a report is complete and holds nothing of an earlier run.
 */
#pragma once

#include <stddef.h>

#include "tools/sim/protected_files.h"

#define REPORT_FILE_NAME "report.json"
#define DROPS_FILE_NAME "drops.pcapng"
#define SERIES_FILE_NAME "series.csv"
#define CAPTURES_FILE_NAME "captures.json" /* of a fabric, with a member for each capture */
#define PORT_FILE_SUFFIX ".pcap"

/* What it points to must outlive the folder. */
struct output_folder_params {
    const char *path;
    const char *const *port_names; /* or those of a fabric's captures */
    size_t port_count;
    const struct protected_files *inputs;
};

struct output_folder;

/*
 * Makes the folder if need be, and removes the files that this run will write and those that an
 * earlier run lists. If one of those is an input, it fails and removes nothing.
 */
struct output_folder *output_folder_open(const struct output_folder_params *params,
                                         struct error *error);

/* Where to write the files. */
const char *output_folder_staging(const struct output_folder *folder);

bool output_folder_publish(struct output_folder *folder, struct error *error);

/* Removes what was not published. */
void output_folder_close(struct output_folder *folder);

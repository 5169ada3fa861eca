/* The page of a replay, and its series. */
#pragma once

#include "tools/sim/gate/verdict.h"
#include "tools/sim/replay/arguments.h"
#include "tools/sim/replay/replay.h"

/* Writes SERIES_FILE_NAME in `folder`, from a finished recording. */
bool report_write_series(const struct recording *recording, const char *folder,
                         struct error *error);

struct report_source {
    const struct replay_arguments *arguments;
    const struct replay_result *result;
    const struct recording *recording;
    const struct verdict *verdicts;
    size_t verdict_count;
};

/* To the arguments' report_path, after page_file_prepare. */
bool report_write_page(const struct report_source *source, struct error *error);

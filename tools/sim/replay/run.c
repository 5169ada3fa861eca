#include "tools/sim/replay/run.h"

#include <inttypes.h>
#include <stdio.h>

#include "control/view/units.h"
#include "tools/sim/interrupt.h"

static void show_progress(struct run *run)
{
    char percent[16] = "";
    char time_text[UNIT_TEXT_BYTES];
    uint64_t read_bytes = 0;
    uint64_t all_bytes = 0;
    bool size_is_known = true;

    for (size_t index = 0; index < run->params->input_count; index++) {
        all_bytes += source_status(run->tracks[index].source)->st_size;
        size_is_known &= !source_is_stream(run->tracks[index].source);
    }
    for (unsigned port = 0; port < MAX_PORTS; port++)
        read_bytes += run->playlists[port] ? playlist_read_bytes(run->playlists[port]) : 0;
    if (size_is_known && all_bytes)
        snprintf(percent, sizeof(percent), "%u%%, ", (unsigned)(100 * read_bytes / all_bytes));
    progress_show(&run->progress, "Replaying: %s%" PRIu64 " frames in %s of virtual time", percent,
                  run->frames, units_time(run->result.end_ns - run->result.start_ns, time_text));
}

void run_receive_recorded(struct run *run, struct packet **packets, unsigned count)
{
    for (unsigned index = 0; index < count; index++) {
        recording_reach(run->params->recording, run->pipeline,
                        run_moment_of(run, packets[index]->arrival_ps) - run->start);
        pipeline_receive(run->pipeline, &packets[index], 1);
    }
}

bool run_look_up(struct run *run)
{
    if (!interrupt_check(run->error))
        return false;
    if (progress_is_due(&run->progress))
        show_progress(run);
    return true;
}

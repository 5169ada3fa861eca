#include "tools/sim/replay/player.h"

_Static_assert(LANE_COUNT <= PLAYLIST_LANES, "each lane needs a cursor");

static unsigned lane_of(const void *adapter, const struct capture_frame *frame)
{
    return adapter_lane_of(adapter, frame->data, frame->stored_bytes, frame->frame_bytes);
}

bool player_open(struct player *player, const struct feed *feed, struct adapter *adapter,
                 struct error *error)
{
    const struct playlist_params params = {
        .kind = CAPTURE_INFINIBAND,
        .tracks = feed->tracks,
        .track_count = feed->track_count,
        .scratch_folder = feed->scratch_folder,
        .lane_of = feed->obeys_flow_control ? lane_of : NULL,
        .context = adapter,
    };

    *player = (struct player){.adapter = adapter, .port = feed->port};
    return (!feed->track_count || playlist_open(&player->playlist, &params, error)) &&
           player_choose(player, 0, error);
}

void player_close(struct player *player)
{
    playlist_close(&player->playlist);
}

/* Of the packets that have credit and can start soonest, the one that is first in the captures. */
bool player_choose(struct player *player, moment_t now, struct error *error)
{
    struct playlist *playlist = &player->playlist;

    player->chosen = NULL;
    player->next_start = player->ready_since = MOMENT_NEVER;
    for (unsigned index = 0; index < playlist->cursor_count; index++) {
        struct cursor *cursor = &playlist->cursors[index];
        const struct capture_merge *merge = cursor->merge;

        if (!merge->frame)
            continue;

        moment_t ready = moment_later(player->adapter->wire_free, moment_of_ns(merge->time_ns));
        moment_t start = moment_later(ready, now);

        player->ready_since = moment_earlier(player->ready_since, ready);
        if (!adapter_may_send(player->adapter, cursor->lane, merge->frame->frame_bytes)) {
            if (!playlist_let_others_pass(playlist, cursor, error))
                return false;
        } else if (!player->chosen || start < player->next_start ||
                   (start == player->next_start &&
                    merge->position < player->chosen->merge->position)) {
            player->chosen = cursor;
            player->next_start = start;
        }
    }
    return true;
}

struct packet *player_take(struct player *player, struct arena *arena, struct error *error)
{
    struct cursor *cursor = player->chosen;
    const struct capture_frame *frame = cursor->merge->frame;
    struct packet *packet = packet_of_frame(frame, player->port, arena, error);
    moment_t now = player->next_start;

    if (!packet)
        return NULL;
    player->credit_wait_ps += now - player->ready_since;
    adapter_send(player->adapter, lane_of(player->adapter, frame), frame->frame_bytes, now);
    if (playlist_advance(&player->playlist, cursor, error) && player_choose(player, now, error))
        return packet;
    arena_release(arena, packet);
    return NULL;
}

bool player_count_unsent(struct player *player, uint64_t *packets, struct error *error)
{
    *packets = 0;
    for (unsigned index = 0; index < player->playlist.cursor_count; index++)
        for (struct cursor *cursor = &player->playlist.cursors[index]; cursor->merge->frame;
             ++*packets)
            if (!playlist_advance(&player->playlist, cursor, error))
                return false;
    return true;
}

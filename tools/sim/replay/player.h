/* Sends a port's InfiniBand captures through an adapter, as its wire and credits allow. */
#pragma once

#include "tools/sim/infiniband/adapter.h"
#include "tools/sim/replay/feed.h"

/* One thread owns a player. Others than player.c only read it. Times are the host's. */
struct player {
    struct adapter *adapter;
    uint16_t port;
    struct playlist playlist;

    struct cursor *chosen;
    moment_t next_start;  /* unless more credit comes; MOMENT_NEVER if nothing can start */
    moment_t ready_since; /* when a packet could have started, had there been credit */
    moment_t credit_wait_ps;
};

/* A feed may have no sources. Close the player also after a failure. */
bool player_open(struct player *player, const struct feed *feed, struct adapter *adapter,
                 struct error *error);
void player_close(struct player *player);

/* Sets `next_start`, after the adapter has advanced to `now`. */
bool player_choose(struct player *player, moment_t now, struct error *error);

/* Sends the packet that starts at `next_start`, and chooses again. */
struct packet *player_take(struct player *player, struct arena *arena, struct error *error);

/* Reads to the end, to count the packets that never got credit. */
bool player_count_unsent(struct player *player, uint64_t *packets, struct error *error);

/*
 * libumad2sim copies each MAD into a buffer that is 32 bytes short, and hands over whatever lies
 * beyond. PortXmitWait is there, and parts of records. This keeps those bytes as its thread reads.
 */
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "tools/sim/serve/preload.h"
#include "tools/sim/serve/umad_protocol.h"

#define KEPT_BYTES 224
#define TAIL_BYTES 32
#define KEY_BYTES 32 /* with the transaction's ID and the segment's number */

struct tail {
    TAILQ_ENTRY(tail) link;
    uint8_t key[KEY_BYTES];
    uint8_t bytes[TAIL_BYTES];
};

/* Those that are not all zeros, in the order in which they came. */
static TAILQ_HEAD(, tail) tails = TAILQ_HEAD_INITIALIZER(tails);
static pthread_mutex_t tails_lock = PTHREAD_MUTEX_INITIALIZER;

static void keep_tail(const void *received)
{
    static const uint8_t zeros[TAIL_BYTES];
    struct umad_datagram datagram;

    memcpy(&datagram, received, sizeof(datagram));
    if (datagram.mark != UMAD_DATAGRAM_MARK ||
        !memcmp(datagram.mad + KEPT_BYTES, zeros, TAIL_BYTES))
        return;

    struct tail *tail = malloc(sizeof(*tail));

    if (!tail)
        abort(); /* rather than show a counter that is wrong */
    memcpy(tail->key, datagram.mad, KEY_BYTES);
    memcpy(tail->bytes, datagram.mad + KEPT_BYTES, TAIL_BYTES);
    pthread_mutex_lock(&tails_lock);
    TAILQ_INSERT_TAIL(&tails, tail, link);
    pthread_mutex_unlock(&tails_lock);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t read(int fd, void *buffer, size_t bytes)
{
    static _Atomic(typeof(&read)) next;

    if (!next)
        next = NEXT(read);

    ssize_t length = atomic_load(&next)(fd, buffer, bytes);

    if (bytes == sizeof(struct umad_datagram) && length == (ssize_t)bytes)
        keep_tail(buffer);
    return length;
}

void restore_tail(void *mad, int bytes)
{
    struct tail *tail;

    if (bytes <= KEPT_BYTES)
        return;
    pthread_mutex_lock(&tails_lock);
    TAILQ_FOREACH (tail, &tails, link)
        if (!memcmp(tail->key, mad, KEY_BYTES))
            break;
    if (tail)
        TAILQ_REMOVE(&tails, tail, link);
    pthread_mutex_unlock(&tails_lock);
    memcpy((char *)mad + KEPT_BYTES, tail ? tail->bytes : (uint8_t[TAIL_BYTES]){0},
           (size_t)(bytes < KEPT_BYTES + TAIL_BYTES ? bytes - KEPT_BYTES : TAIL_BYTES));
    free(tail);
}

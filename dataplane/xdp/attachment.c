#include "dataplane/xdp/attachment.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/if_packet.h>

/* Nothing slows a veth's sender, so a lone queue must hold the largest window of a default TCP. */
#define PORT_RX_CHUNKS 8192
#define LEAST_QUEUE_RX_CHUNKS 1024

/* Above this, some drivers already need several pieces for a frame. */
#define PLAIN_MTU_BYTES 3000

/* Chains cost some NICs their zero-copy mode, so they are used only where they are needed. */
static bool wants_chains(const struct xdp_attachment *attachment, uint32_t mtu_bytes)
{
    return attachment->facts.is_veth || mtu_bytes > PLAIN_MTU_BYTES;
}

/* With no protocol, the socket receives nothing. */
static bool become_promiscuous(struct xdp_attachment *attachment, struct error *error)
{
    struct packet_mreq everything = {.mr_ifindex = attachment->interface_index,
                                     .mr_type = PACKET_MR_PROMISC};

    attachment->promiscuous_fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    return (attachment->promiscuous_fd >= 0 &&
            setsockopt(attachment->promiscuous_fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &everything,
                       sizeof(everything)) == 0) ||
           FAIL(error, STATUS_SYSTEM, "cannot make it promiscuous: %s", strerror(errno));
}

static bool begin(struct xdp_attachment *attachment, const char *name,
                  const struct interface_state *state, struct error *error)
{
    if (!state->is_ethernet)
        return FAIL(error, STATUS_BAD_INPUT, "it is not an Ethernet interface");
    attachment->interface_index = state->index;
    if (!become_promiscuous(attachment, error))
        return false;
    attachment->facts = ethtool_read_facts(attachment->promiscuous_fd, name);

    uint32_t count = attachment->facts.rx_queue_count ? attachment->facts.rx_queue_count
                                                      : RTE_MAX(state->most_rx_queues, 1u);

    if (count > XDP_MAX_QUEUES)
        return FAIL(error, STATUS_SYSTEM,
                    "it has %u receive queues, and the limit is %d; one is enough: "
                    "ethtool -L %s combined 1",
                    count, XDP_MAX_QUEUES, name);
    attachment->wanted_queue_count = count;
    attachment->queues = calloc(count, sizeof(*attachment->queues));
    if (!attachment->queues)
        return FAIL_NO_MEMORY(error);
    if (wants_chains(attachment, state->mtu_bytes)) {
        attachment->chains = xdp_kernel_has_chains();
        attachment->lacks_chains = !attachment->chains;
    }
    return xdp_filter_load(&attachment->filter, attachment->chains ? 0 : XDP_PIECE_BYTES, error);
}

static bool refuse_queue(const struct xdp_attachment *attachment, uint32_t rx_chunks, int cause,
                         struct error *error)
{
    uint64_t chunks = (uint64_t)(attachment->wanted_queue_count - 1) * rx_chunks +
                      attachment->first_queue_chunks + XDP_TX_CHUNKS;

    error_format(error, STATUS_SYSTEM, "cannot open an AF_XDP socket on queue %u: %s",
                 attachment->queue_count,
                 cause == EBUSY ? "another program has one there" : strerror(cause));
    if (cause == ENOBUFS || cause == ENOMEM)
        error_append(error,
                     "; the port locks %u MiB of memory, which takes CAP_IPC_LOCK or a "
                     "larger `ulimit -l`",
                     (unsigned)(chunks * XDP_CHUNK_BYTES >> 20));
    return false;
}

static bool open_queues(struct xdp_attachment *attachment, const char *name, int epoll_fd,
                        bool *may_pass, struct error *error)
{
    uint32_t share = RTE_MAX(rte_align32prevpow2(PORT_RX_CHUNKS / attachment->wanted_queue_count),
                             (uint32_t)LEAST_QUEUE_RX_CHUNKS);
    struct xdp_queue_settings settings = {
        .interface = name,
        .must_copy = attachment->filter.native_errno != 0,
        .chains = attachment->chains,
    };

    attachment->first_queue_chunks = RTE_MAX(attachment->first_queue_chunks, share);
    while (attachment->queue_count < attachment->wanted_queue_count) {
        uint32_t number = attachment->queue_count;
        struct xdp_queue *queue = &attachment->queues[number];

        settings.rx_chunks = number == 0 ? attachment->first_queue_chunks : share;

        int cause = xdp_queue_open(queue, number, &settings);

        if (cause == 0 &&
            epoll_ctl(epoll_fd, EPOLL_CTL_ADD, queue->fd, &(struct epoll_event){.events = EPOLLIN}))
            cause = errno;
        if (cause != 0) {
            xdp_queue_close(queue);
            /* Where the driver gave no count, this is how the queues in use end. */
            if (cause == EINVAL && number > 0 && attachment->facts.rx_queue_count == 0)
                break;
            /* Linux frees a queue some time after its last socket has closed. */
            *may_pass = cause == EBUSY;
            return refuse_queue(attachment, share, cause, error);
        }
        attachment->queue_count++;
        if (!xdp_filter_add_socket(&attachment->filter, number, queue->fd, error))
            return false;
    }
    return true;
}

bool xdp_attachment_make(struct xdp_attachment *attachment, const char *name,
                         const struct interface_state *state, int epoll_fd, bool *may_pass,
                         struct error *error)
{
    *may_pass = false;
    attachment->is_whole =
        (attachment->interface_index || begin(attachment, name, state, error)) &&
        (attachment->filter.link_fd >= 0 ||
         xdp_filter_attach(&attachment->filter, state->index, may_pass, error)) &&
        open_queues(attachment, name, epoll_fd, may_pass, error);
    return attachment->is_whole;
}

void xdp_attachment_drop(struct xdp_attachment *attachment)
{
    xdp_filter_close(&attachment->filter);
    for (uint32_t number = 0; number < attachment->queue_count; number++)
        xdp_queue_close(&attachment->queues[number]);
    free(attachment->queues);
    if (attachment->interface_index && attachment->promiscuous_fd >= 0)
        close(attachment->promiscuous_fd);
    *attachment = (struct xdp_attachment){.filter = attachment->filter};
}

bool xdp_attachment_suits(const struct xdp_attachment *attachment,
                          const struct interface_state *state)
{
    return state->index == attachment->interface_index &&
           (attachment->chains || attachment->lacks_chains ||
            !wants_chains(attachment, state->mtu_bytes));
}

bool xdp_attachment_may_lack_queues(const struct xdp_attachment *attachment, const char *name)
{
    if (!attachment->is_whole)
        return false;

    uint32_t count = ethtool_read_facts(attachment->promiscuous_fd, name).rx_queue_count;

    return (count ? count : attachment->wanted_queue_count) > attachment->queue_count;
}

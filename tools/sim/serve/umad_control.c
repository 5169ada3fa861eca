/* Tools coming and going, and what the preload asks for its stand-in for sysfs. */
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include <event2/buffer.h>

#include "control/protocol/daemon.h"
#include "tools/sim/serve/umad_tool.h"

#define TAG_OF_TOOLS 0x8000 /* then a count of attachments, and the slot */

bool umad_watch(const struct umad_server *server, int fd, struct tool *tool)
{
    return epoll_ctl(server->bus.epoll_fd, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){EPOLLIN, {.ptr = tool}}) == 0;
}

static const struct tool *find_manager_beside(const struct umad_server *server,
                                              const struct tool *tool)
{
    for (unsigned slot = 0; slot < MAX_TOOLS; slot++) {
        const struct tool *other = server->bus.tools[slot];

        if (other && other != tool && other->is_manager && other->subnet == tool->subnet &&
            other->host == tool->host)
            return other;
    }
    return NULL;
}

/* The port says IsSM for as long as any manager is on it. */
static void set_manager(const struct umad_server *server, struct tool *tool, bool is_manager)
{
    struct managed_node *node = subnet_node(tool->subnet, tool->host);
    const struct tool *other = find_manager_beside(server, tool);

    if (tool->is_manager == is_manager)
        return;
    tool->is_manager = is_manager;
    if (is_manager)
        tool->joins_builtin = other ? other->joins_builtin : node->has_manager;
    node_set_manager(node, is_manager || other || tool->joins_builtin);
    subnet_send_traps(tool->subnet);
}

static void free_tool(struct tool *tool)
{
    if (tool->fd >= 0)
        close(tool->fd);
    if (tool->pid_fd >= 0)
        close(tool->pid_fd);
    if (tool->backlog)
        evbuffer_free(tool->backlog);
    free(tool);
}

void umad_detach(struct umad_server *server, unsigned slot)
{
    struct tool *tool = server->bus.tools[slot];

    subnet_detach(tool->subnet, tool->host, &tool->client);
    set_manager(server, tool, false);
    free_tool(tool);
    server->bus.tools[slot] = NULL;
}

/* Moves `*text` past the word and the number after it. */
static bool take_number(const char **text, const char *word, unsigned long *number)
{
    size_t length = strlen(word);
    char *end;

    if (strncmp(*text, word, length) != 0 || !strchr("0123456789", (*text)[length]))
        return false;
    *number = strtoul(*text + length, &end, 10);
    length = (size_t)(end - *text) - length;
    *text = end;
    return length > 0;
}

/* The name is "host5" or "plane1-host5". An empty one means host 0. */
static bool place(const struct umad_server *server, struct tool *tool, const char *name)
{
    unsigned long plane = 0, host = 0;

    if (*name &&
        !(take_number(&name, take_number(&name, "plane", &plane) ? "-host" : "host", &host) &&
          !*name))
        return false;
    if (plane >= server->topology->plane_count || host >= server->topology->host_count)
        return false;
    tool->subnet = subnets_plane(server->subnets, (uint32_t)plane);
    tool->host = (uint32_t)host;
    return true;
}

static bool open_sockets(struct umad_server *server, struct tool *tool, unsigned slot,
                         uint32_t own_pid)
{
    struct socket_name ours = socket_name_make("%s:out%u", server->name, slot);
    struct socket_name theirs = socket_name_make("%s:in%u", server->name, own_pid);

    tool->fd = socket_open_named(&ours);
    tool->pid_fd = tool->pid ? pidfd_open(tool->pid, 0) : -1;
    tool->backlog = evbuffer_new();
    return tool->fd >= 0 && tool->backlog &&
           connect(tool->fd, (struct sockaddr *)&theirs.address, theirs.length) == 0 &&
           umad_watch(server, tool->fd, tool) &&
           (tool->pid_fd < 0 || umad_watch(server, tool->pid_fd, tool));
}

static bool attach(struct umad_server *server, struct umad_control *message,
                   const struct sender *sender)
{
    unsigned slot = 0;

    while (slot < MAX_TOOLS && server->bus.tools[slot])
        slot++;

    struct tool *tool = slot < MAX_TOOLS ? malloc(sizeof(*tool)) : NULL;

    if (!tool) {
        daemon_log("refused a tool: at most %u can be attached at once", MAX_TOOLS);
        return false;
    }
    *tool = (struct tool){
        .bus = &server->bus,
        .control_name = sender->name,
        .fd = -1,
        .pid_fd = -1,
        .pid = sender->pid,
        .tag = (uint16_t)(TAG_OF_TOOLS | (server->attachments++ * MAX_TOOLS + slot)),
        .client = {tool, tool_receive},
    };
    message->connect.node[UMAD_NODE_NAME_BYTES - 1] = '\0';
    if (!place(server, tool, message->connect.node) ||
        !open_sockets(server, tool, slot, message->connect.pid)) {
        free_tool(tool);
        return false;
    }
    subnet_attach(tool->subnet, tool->host, &tool->client);
    server->bus.tools[slot] = tool;
    message->connect.pid = slot;
    return true;
}

/* Asks the tool's own node, as its driver would, which knows the M_Key. */
static bool read_attribute(const struct tool *tool, uint16_t attribute, uint8_t *data)
{
    struct managed_node *node = subnet_node(tool->subnet, tool->host);
    struct mad mad = {
        .smp = {.base_version = UMAD_BASE_VERSION,
                .mgmt_class = UMAD_CLASS_SUBN_LID_ROUTED,
                .class_version = 1,
                .method = UMAD_METHOD_GET,
                .attr_id = htobe16(attribute),
                .mkey = htobe64(node->address.m_key)},
        .dlid = PERMISSIVE_LID,
    };
    bool is_answered = node_handle(node, 0, &mad) == MAD_FOR_CLIENT && !mad_status(&mad);

    memcpy(data, mad.smp.data, UMAD_LEN_SMP_DATA);
    return is_answered;
}

static bool is_from(const struct tool *tool, const struct sender *sender)
{
    return tool && tool->control_name.length == sender->name.length &&
           memcmp(&tool->control_name.address, &sender->name.address, sender->name.length) == 0;
}

static bool obey(struct umad_server *server, struct umad_control *message,
                 const struct sender *sender)
{
    if (message->type == UMAD_CONTROL_CONNECT) {
        /* A tool that has run exec has kept its pid, and lost its sockets. */
        for (unsigned slot = 0; slot < MAX_TOOLS; slot++)
            if (is_from(server->bus.tools[slot], sender))
                umad_detach(server, slot);
        return attach(server, message, sender);
    }

    struct tool *tool = message->slot < MAX_TOOLS ? server->bus.tools[message->slot] : NULL;

    if (!is_from(tool, sender))
        return false;
    switch (message->type) {
    case UMAD_CONTROL_DISCONNECT:
        (void)tool_serve(tool);
        umad_detach(server, message->slot);
        return true;
    case UMAD_CONTROL_VENDOR:
        memset(message->attribute, 0, sizeof(message->attribute));
        message->vendor.id = SLUICE_VENDOR_ID;
        return true;
    case UMAD_CONTROL_NODE_INFO:
        return read_attribute(tool, UMAD_SM_ATTR_NODE_INFO, message->attribute);
    case UMAD_CONTROL_PORT_INFO:
        return read_attribute(tool, UMAD_SM_ATTR_PORT_INFO, message->attribute);
    case UMAD_CONTROL_PKEYS:
        return read_attribute(tool, UMAD_SM_ATTR_PKEY_TABLE, message->attribute);
    case UMAD_CONTROL_SET_MANAGER:
        set_manager(server, tool, message->is_manager);
        return true;
    default:
        return false;
    }
}

void umad_serve_control(struct umad_server *server)
{
    struct umad_control message = {0};
    struct sender sender;
    ssize_t length = socket_receive(server->control_fd, &message, sizeof(message), &sender);

    if (length < 0)
        return;
    if (!sender.is_owner || length != sizeof(message) || message.magic != UMAD_CONTROL_MAGIC ||
        !obey(server, &message, &sender))
        message = (struct umad_control){.magic = UMAD_CONTROL_MAGIC, .type = UMAD_CONTROL_ERROR};
    /* A sender that has gone, or that has no name, needs no reply. */
    (void)sendto(server->control_fd, &message, sizeof(message), 0,
                 (struct sockaddr *)&sender.name.address, sender.name.length);
}

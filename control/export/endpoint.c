#include "control/export/endpoint.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define BACKLOG 64

struct endpoint endpoint_make(const struct ip_address *address, uint16_t port)
{
    struct endpoint endpoint = {0};
    bool is_v4 = address->family == IP_V4;
    char text[IP_TEXT_BYTES];

    if (is_v4) {
        endpoint.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
        memcpy(&endpoint.v4.sin_addr, address->bytes, sizeof(endpoint.v4.sin_addr));
    } else {
        endpoint.v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
        memcpy(&endpoint.v6.sin6_addr, address->bytes, sizeof(endpoint.v6.sin6_addr));
    }
    endpoint.bytes = is_v4 ? sizeof(endpoint.v4) : sizeof(endpoint.v6);
    (void)snprintf(endpoint.text, sizeof(endpoint.text), is_v4 ? "%s:%u" : "[%s]:%u",
                   ip_format(address, text), port);
    return endpoint;
}

static bool set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof(value)) == 0;
}

/* The two share their port only for a moment, or another switch could join them unnoticed. */
static bool listen_beside(int fd, const struct endpoint *endpoint, int predecessor)
{
    bool shares = predecessor >= 0;
    bool listens = (!shares || (set_option(predecessor, SOL_SOCKET, SO_REUSEPORT, 1) &&
                                set_option(fd, SOL_SOCKET, SO_REUSEPORT, 1))) &&
                   bind(fd, &endpoint->any, endpoint->bytes) == 0 && listen(fd, BACKLOG) == 0;
    int cause = errno;

    if (shares && !(set_option(predecessor, SOL_SOCKET, SO_REUSEPORT, 0) &&
                    set_option(fd, SOL_SOCKET, SO_REUSEPORT, 0)))
        return false;
    errno = cause;
    return listens;
}

static const char *advice_for(int cause)
{
    if (cause == EADDRINUSE)
        return "; choose another port";
    if (cause == EADDRNOTAVAIL)
        return "; the address must be one of this machine's, on an interface that is up";
    return cause == EACCES ? "; a port below 1024 needs root" : "";
}

int endpoint_listen(const struct endpoint *endpoint, int predecessor, struct error *error)
{
    int family = endpoint->any.sa_family;
    int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd >= 0 && set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) &&
        (family == AF_INET || set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0)) &&
        listen_beside(fd, endpoint, predecessor))
        return fd;

    int cause = errno;

    error_format(error, STATUS_SYSTEM, "cannot listen on %s: %s%s", endpoint->text, strerror(cause),
                 advice_for(cause));
    if (fd >= 0)
        close(fd);
    return -1;
}

bool endpoint_find_source(const struct endpoint *endpoint, struct ip_address *source)
{
    struct endpoint own = {.bytes = endpoint->bytes};
    int fd = socket(endpoint->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return false;

    bool is_found = connect(fd, &endpoint->any, endpoint->bytes) == 0 &&
                    getsockname(fd, &own.any, &own.bytes) == 0;
    int cause = errno;

    close(fd);
    errno = cause;
    if (is_found && own.any.sa_family == AF_INET)
        *source = ip_from_bytes(IP_V4, (const uint8_t *)&own.v4.sin_addr);
    else if (is_found)
        *source = ip_from_bytes(IP_V6, own.v6.sin6_addr.s6_addr);
    return is_found;
}

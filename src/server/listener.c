// Resolves the host, binds and listens.
#include "server/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/fail.h"

static bool bind_to(trd_listener *listener, const struct addrinfo *address)
{
    int yes = 1;
    trd_listener_close(listener);
    listener->socket = socket(address->ai_family, address->ai_socktype, address->ai_protocol);
    return listener->socket >= 0 &&
           setsockopt(listener->socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
           fcntl(listener->socket, F_SETFL, O_NONBLOCK) == 0 &&
           bind(listener->socket, address->ai_addr, address->ai_addrlen) == 0;
}

static trd_status describe(trd_listener *listener, trd_error *error)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char host[96], port[8];
    if (getsockname(listener->socket, (struct sockaddr *)&address, &size) != 0 ||
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return TRD_FAIL(error, TRD_IO, "cannot tell which address the server has");
    snprintf(listener->url, sizeof listener->url,
             strchr(host, ':') ? "http://[%s]:%s" : "http://%s:%s", host, port);
    listener->is_loopback = strncmp(host, "127.", 4) == 0 || strcmp(host, "::1") == 0;
    return TRD_OK;
}

trd_status trd_listener_bind(trd_listener *listener, const char *host, int port, trd_error *error)
{
    char service[16];
    snprintf(service, sizeof service, "%d", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *addresses;
    int problem = getaddrinfo(host, service, &hints, &addresses);
    if (problem != 0)
        return TRD_FAIL(error, TRD_IO, "cannot listen on '%s': %s", host, gai_strerror(problem));
    const struct addrinfo *address = addresses;
    while (address && !bind_to(listener, address))
        address = address->ai_next;
    trd_status status =
        address ? describe(listener, error)
                : TRD_FAIL(error, TRD_IO, "cannot listen on %s, port %d: %s; see --host and --port",
                           host, port, strerror(errno));
    freeaddrinfo(addresses);
    return status;
}

trd_status trd_listener_listen(const trd_listener *listener, trd_error *error)
{
    if (listen(listener->socket, SOMAXCONN) != 0)
        return TRD_FAIL(error, TRD_IO, "cannot listen on %s: %s", listener->url, strerror(errno));
    return TRD_OK;
}

void trd_listener_close(trd_listener *listener)
{
    if (listener->socket >= 0)
        close(listener->socket);
    listener->socket = -1;
}

#include "net/address.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define IPV4_OFFSET 12
#define IPV6_NETWORK_BYTES 8
#define ADDRESS_BITS 128

static const struct address ipv4_zero = {{[10] = 0xff, [11] = 0xff}};

bool address_parse(const char *text, struct address *out)
{
    *out = ipv4_zero;
    return inet_pton(AF_INET, text, out->bytes + IPV4_OFFSET) == 1 ||
           inet_pton(AF_INET6, text, out->bytes) == 1;
}

struct address address_of_socket(const struct sockaddr *socket_address)
{
    struct address address = ipv4_zero;

    if (socket_address->sa_family == AF_INET6)
        memcpy(address.bytes, &((const struct sockaddr_in6 *)socket_address)->sin6_addr, 16);
    else
        memcpy(address.bytes + IPV4_OFFSET, &((const struct sockaddr_in *)socket_address)->sin_addr,
               4);
    return address;
}

socklen_t address_to_socket(const struct address *address, uint16_t port,
                            struct sockaddr_storage *out)
{
    if (address_is_ipv4(address)) {
        struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons(port)};

        memcpy(&v4.sin_addr, address->bytes + IPV4_OFFSET, sizeof v4.sin_addr);
        memcpy(out, &v4, sizeof v4);
        return sizeof v4;
    }
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)};

    memcpy(&v6.sin6_addr, address->bytes, sizeof v6.sin6_addr);
    memcpy(out, &v6, sizeof v6);
    return sizeof v6;
}

const char *address_format(const struct address *address, char text[ADDRESS_TEXT_SIZE])
{
    if (address_is_ipv4(address))
        inet_ntop(AF_INET, address->bytes + IPV4_OFFSET, text, ADDRESS_TEXT_SIZE);
    else
        inet_ntop(AF_INET6, address->bytes, text, ADDRESS_TEXT_SIZE);
    return text;
}

struct address address_network(const struct address *address)
{
    struct address network = {0};

    memcpy(network.bytes, address->bytes,
           address_is_ipv4(address) ? sizeof network.bytes : IPV6_NETWORK_BYTES);
    return network;
}

bool address_is_ipv4(const struct address *address)
{
    return memcmp(address->bytes, ipv4_zero.bytes, IPV4_OFFSET) == 0;
}

bool address_is_loopback(const struct address *address)
{
    return address_is_ipv4(address) ? address->bytes[IPV4_OFFSET] == 127
                                    : memcmp(address, &in6addr_loopback, sizeof *address) == 0;
}

bool address_is_wildcard(const struct address *address)
{
    return memcmp(address, &ipv4_zero, sizeof *address) == 0 ||
           memcmp(address, &in6addr_any, sizeof *address) == 0;
}

bool address_range_parse(const char *text, struct address_range *out)
{
    const char *slash = strchr(text, '/');
    char *base = xstrndup(text, strcspn(text, "/"));
    uint64_t width = strchr(base, ':') ? ADDRESS_BITS : 32;
    uint64_t bits = width;
    bool ok =
        address_parse(base, &out->base) && (!slash || text_to_number(slash + 1, 0, width, &bits));

    out->bits = (int)(ADDRESS_BITS - width + bits);
    free(base);
    return ok;
}

bool address_range_holds(const struct address_range *range, const struct address *address)
{
    size_t whole = (size_t)range->bits / 8;
    int spare = range->bits % 8;

    return memcmp(range->base.bytes, address->bytes, whole) == 0 &&
           (!spare || (range->base.bytes[whole] ^ address->bytes[whole]) >> (8 - spare) == 0);
}

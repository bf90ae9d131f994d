/* address.h: IP addresses and ranges of them, and this machine's own. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

#define ADDRESS_TEXT_SIZE 46

/* IPv4 is held as ::ffff:A.B.C.D. */
struct address {
    uint8_t bytes[16];
};

struct address_range {
    struct address base;
    int bits; /* of the 128 */
};

bool address_parse(const char *text, struct address *out);
struct address address_of_socket(const struct sockaddr *socket_address);
socklen_t address_to_socket(const struct address *address, uint16_t port,
                            struct sockaddr_storage *out);
/* Returns `text`. */
const char *address_format(const struct address *address, char text[ADDRESS_TEXT_SIZE]);
/* What counts as one caller: an IPv4 address, or the /64 that comes with an IPv6 one. */
struct address address_network(const struct address *address);
bool address_is_ipv4(const struct address *address);
bool address_is_loopback(const struct address *address);
bool address_is_wildcard(const struct address *address);

/* ADDRESS or ADDRESS/BITS. */
bool address_range_parse(const char *text, struct address_range *out);
bool address_range_holds(const struct address_range *range, const struct address *address);

/* The address of this machine that others are likeliest to reach: on the default route's interface
 * before any other, on a container bridge only if there is no other, loopback last. It reads the
 * interface list and sends nothing. */
struct address address_best_local(bool allow_ipv6);
/* Whether no interface has it. False if that cannot be told. */
bool address_is_gone(const struct address *address);

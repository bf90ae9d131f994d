/* This machine's own addresses, and the choice of one for an invite. */
#include <ifaddrs.h>
#include <net/if.h>

#include "base/macros.h"
#include "base/platform.h"
#include "base/span.h"
#include "net/address.h"

static const char *const bridge_names[] = {
    "docker", "br-",   "podman",  "cni",     "veth",  "virbr",
    "lxcbr",  "lxdbr", "incusbr", "vboxnet", "vmnet",
};

static bool is_within(const char *range_text, const struct address *address)
{
    struct address_range range;

    return address_range_parse(range_text, &range) && address_range_holds(&range, address);
}

/* Higher is better, and 0 is of no use to others. */
static int rank(const char *interface, const struct address *address, const char *default_interface)
{
    if (address_is_loopback(address) || is_within("fe80::/10", address))
        return 0;
    if (is_within("169.254.0.0/16", address))
        return 1;
    int family = address_is_ipv4(address) ? 2 : is_within("2000::/3", address);

    if (strcmp(interface, default_interface) == 0)
        return 30 + family;
    for (size_t i = 0; i < COUNT(bridge_names); i++) {
        if (span_starts(span_text(interface), bridge_names[i]))
            return 10 + family;
    }
    return 20 + family;
}

struct address address_best_local(bool allow_ipv6)
{
    char default_interface[IF_NAMESIZE];
    struct ifaddrs *list;
    struct address best;
    int best_rank = 0;

    address_parse("127.0.0.1", &best);
    if (getifaddrs(&list) != 0)
        return best;
    platform_default_interface(default_interface);
    for (const struct ifaddrs *entry = list; entry; entry = entry->ifa_next) {
        int family = entry->ifa_addr ? entry->ifa_addr->sa_family : AF_UNSPEC;

        if (!(entry->ifa_flags & IFF_UP) ||
            (family != AF_INET && (family != AF_INET6 || !allow_ipv6)))
            continue;
        struct address address = address_of_socket(entry->ifa_addr);
        int score = rank(entry->ifa_name, &address, default_interface);

        if (!(entry->ifa_flags & IFF_RUNNING))
            score = MIN(score, 1);
        if (score > best_rank) {
            best = address;
            best_rank = score;
        }
    }
    freeifaddrs(list);
    return best;
}

bool address_is_gone(const struct address *address)
{
    struct ifaddrs *list;
    bool gone = true;

    if (address_is_loopback(address) || getifaddrs(&list) != 0)
        return false;
    for (const struct ifaddrs *entry = list; entry && gone; entry = entry->ifa_next) {
        int family = entry->ifa_addr ? entry->ifa_addr->sa_family : AF_UNSPEC;

        if (family == AF_INET || family == AF_INET6) {
            struct address own = address_of_socket(entry->ifa_addr);

            gone = memcmp(own.bytes, address->bytes, sizeof own.bytes) != 0;
        }
    }
    freeifaddrs(list);
    return gone;
}

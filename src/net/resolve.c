#include "net/resolve.h"

#include <event2/dns.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/clock.h"

/* Each look-up has a resolver of its own, so that a laptop that has changed networks asks the new
 * name servers. */
struct resolve {
    struct evdns_base *resolver;
    struct evdns_getaddrinfo_request *request; /* while it is under way */
    struct event *finish;
    resolve_done *done; /* NULL once cancelled */
    void *context;
    struct address addresses[RESOLVE_ADDRESSES_MAX];
    size_t count;
    const char *cause;
};

bool resolve_is_under(const char *host, const char *domain)
{
    size_t len = strlen(host), domain_len = strlen(domain);

    if (len && host[len - 1] == '.')
        len--;
    return len >= domain_len && strncasecmp(host + len - domain_len, domain, domain_len) == 0 &&
           (len == domain_len || host[len - domain_len - 1] == '.');
}

static void resolve_free(struct resolve *resolve)
{
    if (resolve->resolver)
        evdns_base_free(resolve->resolver, 0);
    event_free(resolve->finish);
    free(resolve);
}

static void on_finish(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct resolve *resolve = context;

    if (resolve->done)
        resolve->done(resolve->context, resolve->addresses, resolve->count, resolve->cause);
    resolve_free(resolve);
}

/* Keeps the first address of `family` from `entry` on, and returns the entry after it. */
static const struct evutil_addrinfo *keep_next(struct resolve *resolve,
                                               const struct evutil_addrinfo *entry, int family)
{
    while (entry && entry->ai_family != family)
        entry = entry->ai_next;
    if (entry && resolve->count < RESOLVE_ADDRESSES_MAX)
        resolve->addresses[resolve->count++] = address_of_socket(entry->ai_addr);
    return entry ? entry->ai_next : NULL;
}

static void on_answer(int result, struct evutil_addrinfo *answer, void *context)
{
    struct resolve *resolve = context;

    for (const struct evutil_addrinfo *v4 = answer, *v6 = answer; v4 || v6;) {
        v4 = keep_next(resolve, v4, AF_INET);
        v6 = keep_next(resolve, v6, AF_INET6);
    }
    if (answer)
        evutil_freeaddrinfo(answer);
    if (result != EVUTIL_EAI_NONAME)
        resolve->cause = "the name server gave no address";
    resolve->request = NULL;
    /* A timer, because the resolver has callbacks of its own to run before it can be freed. */
    timer_start(resolve->finish, 1);
}

static void ignore_log(int is_warning UNUSED, const char *message UNUSED)
{
}

static void ask(struct resolve *resolve, struct event_base *base, const char *host)
{
    const struct evutil_addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_protocol = IPPROTO_TCP};

    evdns_set_log_fn(ignore_log);
    resolve->resolver = evdns_base_new(base, 0);
    if (!resolve->resolver)
        abort();
    /* Its failure is no reason to stop: /etc/hosts may still have the name. */
    evdns_base_resolv_conf_parse(resolve->resolver, DNS_OPTIONS_ALL, "/etc/resolv.conf");
    /* Some home routers do not echo a question's case. TLS, not DNS, proves who answers. */
    evdns_base_set_option(resolve->resolver, "randomize-case", "0");
    evdns_base_set_option(resolve->resolver, "getaddrinfo-allow-skew", "0.3");
    resolve->request = evdns_getaddrinfo(resolve->resolver, host, NULL, &hints, on_answer, resolve);
}

struct resolve *resolve_start(struct event_base *base, const char *host, resolve_done *done,
                              void *context)
{
    struct resolve *resolve = xmalloc(sizeof *resolve);

    *resolve = (struct resolve){
        .finish = evtimer_new(base, on_finish, resolve),
        .done = done,
        .context = context,
        .cause = "no such name",
    };
    /* RFC 6761 settles "localhost" and "invalid" without asking anyone. */
    if (address_parse(host, &resolve->addresses[0])) {
        resolve->count = 1;
    } else if (resolve_is_under(host, "localhost")) {
        address_parse("127.0.0.1", &resolve->addresses[resolve->count++]);
        address_parse("::1", &resolve->addresses[resolve->count++]);
    } else if (!resolve_is_under(host, "invalid")) {
        ask(resolve, base, host);
        return resolve;
    }
    event_active(resolve->finish, EV_TIMEOUT, 0);
    return resolve;
}

void resolve_cancel(struct resolve *resolve)
{
    if (!resolve)
        return;
    resolve->done = NULL;
    if (!resolve->resolver)
        resolve_free(resolve);
    else if (resolve->request)
        evdns_getaddrinfo_cancel(resolve->request);
}

/* table.h: the ways into a room from outside. The user's routes.toml adds rows, and changes the
 * built-in ones; docs/routes.md gives its keys. */
#pragma once
#include "net/url.h"

#define ROUTE_NAME_MAX 320
#define ROUTE_TOR_PATIENCE 300

enum route_kind {
    ROUTE_COMMAND,     /* any program that prints its address */
    ROUTE_SSH_SERVICE, /* a public service that is spoken to by ssh, with none of the user's keys */
    ROUTE_SSH_OWN,     /* the user's own ssh host, with their keys and their ssh settings */
    ROUTE_ONION,
};

struct route_row {
    const char *name;
    const char *command; /* words, in which {port} stands for the relay's */
    /* [USER@]HOST[:PORT] for ssh. For Tor, the control port or socket of one that runs already. */
    const char *server;
    const char *carrier; /* who carries the traffic, in words */
    enum route_kind kind;
    int port;      /* to ask for at the far end; 0 for any */
    bool ends_tls; /* guests' TLS ends there, and plain HTTP comes on to the relay */
    int delay;     /* seconds between an address being printed and being tried */
    int patience;  /* seconds for it to work */
};

struct route_table;

/* The built-in rows, with the file that $HACKHOUSE_ROUTES names, or any routes.toml. */
enum err route_table_load(struct route_table **out, struct why *why);
void route_table_free(struct route_table *table);

/* A row's name, or ssh://[USER@]HOST[:PORT]. The row lasts as long as the table. ERR_USAGE. */
enum err route_table_find(struct route_table *table, const char *name, const struct route_row **out,
                          struct why *why);
/* The row that `auto` tries after this one, which is NULL at the start. NULL at the end. */
const struct route_row *route_table_next_auto(const struct route_table *table,
                                              const struct route_row *row);
/* Their names, for the caller to free. */
char *route_table_names(const struct route_table *table);

/* Who carries the traffic and what they can see, for the caller to free. */
char *route_row_disclosure(const struct route_row *row);

/* Reads an ssh row's `server`. The caller frees `*user`, which may be NULL; the port may be 0. */
enum err route_parse_login(const char *text, char **user, struct url *host, struct why *why);

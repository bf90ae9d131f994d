/* libcurl.h: libcurl's transfers, on the event loop. */
#pragma once
#include <curl/curl.h>

struct event_base;
struct libcurl;

/* Called once for each transfer. It must not free the handle or the `struct libcurl`. */
typedef void libcurl_done(void *context, CURLcode code);

struct libcurl *libcurl_new(struct event_base *base, libcurl_done *done);
/* Remove its transfers first. */
void libcurl_free(struct libcurl *libcurl);

void libcurl_add(struct libcurl *libcurl, CURL *easy, void *context);
/* Does not wait for a name look-up that is under way. */
void libcurl_remove(struct libcurl *libcurl, CURL *easy);

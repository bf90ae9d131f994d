/* page_access.h: who may see the desktop's page. Other users of this machine lack the token, a name
 * that was rebound to the loopback fails the Host check, and other sites fail the Origin check.
 * No I/O. */
#pragma once
#include "net/http.h"

/* 200, and *file is what follows /TOKEN/ in the path; or a refusal's status, with `why`. */
int page_access_check(const struct http_head *head, const char *token, struct span *file,
                      struct why *why);

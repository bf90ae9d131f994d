#include "net/libcurl_loader.h"

/* Its handle is const in some versions' headers only, so it is declared here. */
#define curl_url_get curl_url_get_of_this_version
#include <curl/curl.h>
#undef curl_url_get
CURLUcode curl_url_get(CURLU *url, CURLUPart part, char **out, unsigned flags);

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define LIBRARY "libcurl.so.4" /* scripts/package.sh and scripts/portable.sh name it too */

static void *library;

enum err libcurl_load(struct why *why)
{
    if (!library && !(library = dlopen(LIBRARY, RTLD_LAZY)))
        return fail_with(why, ERR_SYSTEM, "%s; install libcurl", dlerror());
    return ERR_OK;
}

static void *find(const char *name, void **known)
{
    struct why why = {"libcurl is too old; update it"};

    if (!*known && (libcurl_load(&why) || !(*known = dlsym(library, name)))) {
        fprintf(stderr, "hackhouse: %s: %s\n", name, why.text);
        abort();
    }
    return *known;
}

/* The library's own function of that name, within ours. */
#define THEIRS(name) ((__typeof__(&(name)))find(#name, &known))

#define PASS_ON(type, name, parameters, ...)                                                       \
    type name parameters                                                                           \
    {                                                                                              \
        static void *known;                                                                        \
        return THEIRS(name)(__VA_ARGS__);                                                          \
    }

#define PASS_ON_VOID(name, parameters, ...)                                                        \
    void name parameters                                                                           \
    {                                                                                              \
        static void *known;                                                                        \
        THEIRS(name)(__VA_ARGS__);                                                                 \
    }

/* An option's number gives the type of its one value. */
#define PASS_ON_OPTION(type, name, handle_type, option_type)                                       \
    type(name)(handle_type handle, option_type option, ...)                                        \
    {                                                                                              \
        static void *known;                                                                        \
        va_list rest;                                                                              \
        va_start(rest, option);                                                                    \
        int kind = (int)option - (int)option % CURLOPTTYPE_OBJECTPOINT;                            \
        type code = kind == CURLOPTTYPE_LONG ? THEIRS(name)(handle, option, va_arg(rest, long))    \
                    : kind == CURLOPTTYPE_OFF_T                                                    \
                        ? THEIRS(name)(handle, option, va_arg(rest, curl_off_t))                   \
                        : THEIRS(name)(handle, option, va_arg(rest, void *));                      \
        va_end(rest);                                                                              \
        return code;                                                                               \
    }

// clang-format off
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
PASS_ON(CURLcode, curl_global_init, (long flags), flags)
PASS_ON_VOID(curl_global_cleanup, (void), )
PASS_ON_VOID(curl_free, (void *data), data)
PASS_ON(time_t, curl_getdate, (const char *text, const time_t *now), text, now)
PASS_ON(struct curl_slist *, curl_slist_append, (struct curl_slist *list, const char *text),
        list, text)
PASS_ON_VOID(curl_slist_free_all, (struct curl_slist *list), list)

PASS_ON(CURL *, curl_easy_init, (void), )
PASS_ON_VOID(curl_easy_cleanup, (CURL *easy), easy)
PASS_ON_OPTION(CURLcode, curl_easy_setopt, CURL *, CURLoption)
PASS_ON(CURLcode, curl_easy_perform, (CURL *easy), easy)
PASS_ON(CURLcode, curl_easy_pause, (CURL *easy, int ways), easy, ways)
PASS_ON(const char *, curl_easy_strerror, (CURLcode code), code)

PASS_ON(CURLM *, curl_multi_init, (void), )
PASS_ON(CURLMcode, curl_multi_cleanup, (CURLM *multi), multi)
PASS_ON_OPTION(CURLMcode, curl_multi_setopt, CURLM *, CURLMoption)
PASS_ON(CURLMcode, curl_multi_add_handle, (CURLM *multi, CURL *easy), multi, easy)
PASS_ON(CURLMcode, curl_multi_remove_handle, (CURLM *multi, CURL *easy), multi, easy)
PASS_ON(CURLMcode, curl_multi_assign, (CURLM *multi, curl_socket_t fd, void *context),
        multi, fd, context)
PASS_ON(CURLMcode, curl_multi_socket_action,
        (CURLM *multi, curl_socket_t fd, int ready, int *count), multi, fd, ready, count)
PASS_ON(CURLMcode, curl_multi_timeout, (CURLM *multi, long *delay), multi, delay)
PASS_ON(CURLMsg *, curl_multi_info_read, (CURLM *multi, int *count), multi, count)

PASS_ON(CURLU *, curl_url, (void), )
PASS_ON_VOID(curl_url_cleanup, (CURLU *url), url)
PASS_ON(CURLUcode, curl_url_set, (CURLU *url, CURLUPart part, const char *text, unsigned flags),
        url, part, text, flags)
PASS_ON(CURLUcode, curl_url_get, (CURLU *url, CURLUPart part, char **out, unsigned flags),
        url, part, out, flags)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

CURLcode (curl_easy_getinfo)(CURL *curl, CURLINFO info, ...)
// clang-format on
{
    static void *known;
    va_list rest;

    va_start(rest, info);
    CURLcode code = THEIRS(curl_easy_getinfo)(curl, info, va_arg(rest, void *));
    va_end(rest);
    return code;
}

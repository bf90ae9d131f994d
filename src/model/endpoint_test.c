#include <stdlib.h>
#include <string.h>

#include "base/testing.h"
#include "model/endpoint.h"

static void check_text(char *got, const char *wanted)
{
    assert_string_equal(got, wanted);
    free(got);
}

TEST(addresses_mean_what_their_provider_takes_them_to_mean)
{
    static const struct {
        enum provider provider;
        const char *typed, *url;
    } examples[] = {
        {PROVIDER_OLLAMA, "box", "http://box:11434"},
        {PROVIDER_OLLAMA, "box:8080", "http://box:8080"},
        {PROVIDER_OLLAMA, "http://box:11434/", "http://box:11434"},
        {PROVIDER_OLLAMA, "https://box/llm", "https://box/llm"},
        {PROVIDER_OLLAMA, "http://box", "http://box"},
        {PROVIDER_OLLAMA, "box/llm//", "http://box:11434/llm"},
        {PROVIDER_OLLAMA, " \"box\"\r\n", "http://box:11434"},
        {PROVIDER_OLLAMA, ":8080", "http://127.0.0.1:8080"},
        {PROVIDER_OLLAMA, "0.0.0.0", "http://127.0.0.1:11434"},
        {PROVIDER_OLLAMA, "::1", "http://[::1]:11434"},
        {PROVIDER_OLLAMA, "[::]:80", "http://[::1]:80"},
        {PROVIDER_OLLAMA, "http://box:11434/v1", "http://box:11434"},
        {PROVIDER_OLLAMA, "http://box:11434/api", "http://box:11434"},
        {PROVIDER_OPENAI, "box/v1/", "https://box/v1"},
        {PROVIDER_OPENAI, "localhost:8080/v1", "http://localhost:8080/v1"},
        {PROVIDER_OPENAI, "HTTPS://box/v1/chat/completions?v=1#x", "https://box/v1?v=1"},
        {PROVIDER_ANTHROPIC, "https://box/v1/messages", "https://box"},
        {PROVIDER_ANTHROPIC, "https://box/claude/v1/", "https://box/claude"},
    };

    for (size_t i = 0; i < COUNT(examples); i++) {
        char *url;
        assert_int_equal(endpoint_url(examples[i].provider, examples[i].typed, &url, NULL), ERR_OK);
        check_text(url, examples[i].url);
    }
}

TEST(other_addresses_are_refused_without_being_quoted)
{
    static const char *const examples[] = {
        "", "file:///secret", "ftp://secret", "http://", "secret:port", "a secret", "secret:99999",
    };

    for (size_t i = 0; i < COUNT(examples); i++) {
        struct why why;
        char *url;
        assert_int_equal(endpoint_url(PROVIDER_OLLAMA, examples[i], &url, &why), ERR_USAGE);
        assert_null(strstr(why.text, "secret"));
    }
}

TEST(a_query_stays_last_and_is_not_shown)
{
    check_text(endpoint_join("https://box/v1?k=1", "/models"), "https://box/v1/models?k=1");
    check_text(endpoint_join("https://box?k=1", "/m?limit=9"), "https://box/m?limit=9&k=1");
    check_text(endpoint_shown_url("https://me:pw@box/a@b?k=1"), "https://box/a@b");
}

TEST(only_this_machine_is_loopback)
{
    assert_true(endpoint_is_loopback("http://127.8.0.1:1"));
    assert_true(endpoint_is_loopback("http://LOCALHOST/v1"));
    assert_true(endpoint_is_loopback("http://[::1]"));
    assert_false(endpoint_is_loopback("http://127.0.0.1.example"));
    assert_false(endpoint_is_loopback("http://localhost@box"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_mean_what_their_provider_takes_them_to_mean),
        cmocka_unit_test(other_addresses_are_refused_without_being_quoted),
        cmocka_unit_test(a_query_stays_last_and_is_not_shown),
        cmocka_unit_test(only_this_machine_is_loopback),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

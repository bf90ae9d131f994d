
#include "base/testing.h"
#include "model/failure.h"
#include "model/scrub.h"

#define KEY "sk-Zq81LmPw7Xc40VbNr5Ty"

static const struct model_endpoint endpoint = {PROVIDER_OPENAI,
                                               "https://me:hunter%402@box/v1?token=q7Tz93kd", KEY};

static struct failure failure_of(int status, const char *body)
{
    struct failure failure;

    failure_from_answer(&failure, &endpoint, "m", status, span_text(body));
    return failure;
}

TEST(a_refusal_is_understood)
{
    static const struct {
        int status;
        const char *body;
        enum err err;
        enum remedy remedy;
    } examples[] = {
        {401, "", ERR_DENIED},
        {400, "[{\"error\":{\"message\":\"API key not valid\"}}]", ERR_DENIED},
        {429, "{\"error\":{\"code\":\"insufficient_quota\"}}", ERR_DENIED},
        {429, "max_tokens per minute would exceed the context", ERR_LIMIT, REMEDY_WAIT},
        {400, "{\"error\":{\"code\":\"context_length_exceeded\"}}", ERR_LIMIT, REMEDY_SHORTEN},
        {400, "{\"error\":{\"type\":\"exceed_context_size_error\"}}", ERR_LIMIT, REMEDY_SHORTEN},
        {400, "prompt is too long: 200001 tokens", ERR_LIMIT, REMEDY_SHORTEN},
        {500, "input (992 tokens) is too large to process", ERR_LIMIT, REMEDY_SHORTEN},
        {500, "{\"error\":\"context deadline exceeded\"}", ERR_OFFLINE, REMEDY_WAIT},
        {400, "Unsupported parameter: 'max_tokens'", ERR_MALFORMED, REMEDY_LIMIT_FIELD},
        {400, "{\"error\":\"m does not support tools\"}", ERR_UNSUPPORTED},
        {400, "{\"message\":\"needs --enable-auto-tool-choice\"}", ERR_UNSUPPORTED},
        {501, "This server does not support embeddings", ERR_UNSUPPORTED},
        {404, "{\"error\":\"model 'm' not found\"}", ERR_MISSING},
        {404, "<html>no such model page</html>", ERR_MALFORMED},
        {307, "", ERR_MALFORMED},
        {408, "", ERR_OFFLINE, REMEDY_WAIT},
        {529, "{\"error\":null}", ERR_OFFLINE, REMEDY_WAIT},
    };

    for (size_t i = 0; i < COUNT(examples); i++) {
        struct failure failure = failure_of(examples[i].status, examples[i].body);
        if (failure.err != examples[i].err || failure.remedy != examples[i].remedy)
            fail_msg("%s: %s", examples[i].body, failure.why.text);
    }
}

TEST(no_secret_is_quoted)
{
    static const char *const echoes[] = {
        KEY, "Zq81LmPw7X", "sk-Z***r5Ty", "hunter@2", "hunter%402", "bWU6aHVudGVyQDI=", "q7Tz93kd",
    };

    for (size_t i = 0; i < COUNT(echoes); i++)
        assert_string_equal(failure_of(500, echoes[i]).why.text,
                            "openai at https://box/v1 failed (HTTP 500: " SCRUB_MARK
                            "); try again, or look at its log");
}

TEST(a_long_quote_is_cut_after_the_key_is_hidden)
{
    for (int padding = 130; padding < 170; padding++) {
        struct buf body = {0};
        buf_printf(&body, "\033[2J\n%0*d" KEY "%0900d", padding, 0, 0);
        struct failure failure = failure_of(500, buf_text(&body));
        assert_null(strstr(failure.why.text, "sk-"));
        assert_null(strpbrk(failure.why.text, "\033\n"));
        assert_non_null(strstr(failure.why.text, "try again"));
        buf_free(&body);
    }
}

TEST(a_stream_loses_its_keys_and_nothing_else)
{
    static const char *const pieces[] = {KEY, "sk-Zq8", "s", "data: ", "\n"};

    for (uint64_t round = 0; round < 500; round++) {
        uint64_t seed = round;
        struct buf stream = {0}, wanted = {0}, held = {0}, out = {0};
        for (int i = 0; i < 12; i++) {
            size_t choice = rng_below(&seed, COUNT(pieces));
            buf_put_text(&stream, pieces[choice]);
            buf_put_text(&wanted, choice ? pieces[choice] : SCRUB_MARK);
        }
        for (struct span rest = buf_span(&stream); rest.len;) {
            size_t len = 1 + rng_below(&seed, 30);
            buf_put_span(&held, span_head(rest, len));
            rest = span_skip(rest, len);
            scrub_stream(&endpoint, &held, !rest.len, &out);
        }
        assert_string_equal(buf_text(&out), buf_text(&wanted));
        buf_free(&stream);
        buf_free(&wanted);
        buf_free(&held);
        buf_free(&out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refusal_is_understood),
        cmocka_unit_test(no_secret_is_quoted),
        cmocka_unit_test(a_long_quote_is_cut_after_the_key_is_hidden),
        cmocka_unit_test(a_stream_loses_its_keys_and_nothing_else),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <stdlib.h>

#include "base/buf.h"
#include "base/testing.h"
#include "model/decoder.h"
#include "model/draft.h"

/* Streams are written with ' for ". */
#define CHOICE(fields) "data: {'choices':[{" fields "}]}\n\n"
#define SAYS(text) CHOICE("'delta':{'content':'" text "'}")
#define CALLS(fields) CHOICE("'delta':{'tool_calls':[{" fields "}]}")
#define PIECE(text) CALLS("'id':'1','function':{'name':'a','arguments':'" text "'}")
#define STOPS(reason) CHOICE("'delta':{},'finish_reason':'" reason "'")
#define DONE "data: [DONE]\n\n"
#define EVENT(type, fields) "event: " type "\ndata: {'type':'" type "'" fields "}\n\n"
#define DELTA(fields) EVENT("content_block_delta", ",'index':0,'delta':{" fields "}")
#define USES(name)                                                                                 \
    EVENT("content_block_start",                                                                   \
          ",'index':0,'content_block':{'type':'tool_use','id':'t','name':'" name "','input':{}}")
#define ENDS(reason)                                                                               \
    EVENT("message_delta", ",'delta':{'stop_reason':'" reason "'}") EVENT("message_stop", "")

struct example {
    const char *stream, *outcome;
};

/* Feeds `first` bytes and then `step` at a time, and describes the outcome in a line. */
static char *decode(enum provider provider, struct span stream, size_t first, size_t step)
{
    static const char *const states[] = {"reading", "", "error", "cut", "foreign", "too large"};
    static const char *const finishes[] = {"", "", " (truncated)", " (refused)"};
    struct decoder *decoder = decoder_new(provider, 0);
    struct buf line = {0};

    decoder_feed(decoder, span_head(stream, first), false);
    for (stream = span_skip(stream, first); stream.len; stream = span_skip(stream, step))
        decoder_feed(decoder, span_head(stream, step), false);
    enum decoder_state state = decoder_feed(decoder, SPAN_EMPTY, true);
    const struct model_reply *reply = decoder_reply(decoder);

    buf_put_text(&line, states[state]);
    if (state == DECODER_DONE) {
        buf_printf(&line, "%s%s", reply->text, finishes[reply->finish]);
        for (const struct model_call *call = reply->calls;
             reply->calls && call < reply->calls + reply->call_count; call++)
            buf_printf(&line, "[%s %s %s]", call->id, call->name, call->arguments);
    }
    decoder_free(decoder);
    return buf_take_text(&line);
}

static char *with_quotes(const char *text)
{
    char *copy = strdup(text);

    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';
    return copy;
}

static void check_at_every_split(enum provider provider, const struct example *examples)
{
    for (; examples->stream; examples++) {
        char *stream = with_quotes(examples->stream), *wanted = with_quotes(examples->outcome);
        for (size_t first = 0; first <= strlen(stream); first++) {
            char *outcome = decode(provider, span_text(stream), first, first ? SIZE_MAX : 1);
            assert_string_equal(outcome, wanted);
            free(outcome);
        }
        free(stream);
        free(wanted);
    }
}

TEST(ollama_streams)
{
    static const struct example examples[] = {
        {"{'message':{'content':'Привет '}}\r\n\n{'message':{'content':'🙂'},'done':true}",
         "Привет 🙂"},
        {"{'message':{'thinking':'hm','content':null}}\n{'done':true,'done_reason':'length'}\n",
         " (truncated)"},
        {"{'message':{'tool_calls':[{'function':{'name':'a','arguments':{'x':1}}},"
         "{'function':{'name':'b'}}]}}\n{'done':true,'done_reason':'stop'}\n",
         "[c00000000 a {'x':1}][c00000001 b {}]"},
        {"{'message':{'content':'a\\u0000\\ud800\xff'},'done':true}\n", "a���"},
        {"{'message':{'content':'a'}}\n{'error':'out of memory'}\n", "error"},
        {"{'message':{'content':'a'}}\n{'message':{'cont", "cut"},
        {"", "cut"},
        {"<html>\n", "foreign"},
        {SAYS("a") DONE, "foreign"},
        {0},
    };

    check_at_every_split(PROVIDER_OLLAMA, examples);
}

TEST(openai_streams)
{
    static const struct example examples[] = {
        {SAYS("Привет ") SAYS("\\ud83d\\ude42") STOPS("stop") "data: {'choices':[]}\n\n" DONE,
         "Привет 🙂"},
        {"\xEF\xBB\xBF: busy\r\rid: 1\r\ndata:{'choices':\r\ndata: "
         "[{'delta':{'content':'a'}}]}\r\r"
         "data:[DONE]",
         "a"},
        {SAYS("a") STOPS("stop"), "a"},
        {SAYS("a") STOPS("content_filter") DONE, "a (refused)"},
        {CHOICE("'delta':{'reasoning':'x','reasoning_content':'y','content':'a'}") DONE, "a"},
        {CHOICE("'delta':{'content':[{'type':'thinking','text':'x'},{'type':'text','"
                "text':'a'}]}") DONE,
         "a"},
        {"{\n'choices':[{'message':{'content':'whole'}}]\n}", "whole"},
        {SAYS("a"), "cut"},
        {SAYS("a") "data: {'error':{'message':'late'}}\n\n", "error"},
        {SAYS("a") "data: {'choices':[],'x_groq':{'error':'late'}}\n\n", "error"},
        {"error: {'code':400,'message':'too long'}\n\n" DONE, "error"},
        {"data: {'error':null,'choices':[{'delta':{'content':'a'}}]}\n\n" DONE, "a"},
        {"{'message':{'content':'a'}}\n{'done':true}\n", "foreign"},
        {SAYS("a") "data: : still here\n\n" SAYS("b") DONE, "ab"},
        {"data: ping\n\ndata: null\n\ndata:\n\n" SAYS("a") DONE, "a"},
        {"data: ping\n\n", "foreign"},
        {"data: " SAYS("a") "data: " DONE, "a"},
        {"data: {'choices':[{'delta':{'content':'a'}}]}\ndata: : hm\n"
         "data: {'choices':[{'delta':{'content':'b'}}]}\n" DONE,
         "ab"},
        {CHOICE("'delta':{'content':'a'},'message':{'content':'a'}")
             CHOICE("'delta':{'content':'b'},'message':{'content':'ab'}") STOPS("stop"),
         "ab"},
        {CHOICE("'delta':{'role':null,'content':'a','tool_calls':null},'finish_reason':"
                "''") "data: {'choices':null,'usage':null}\n\n" SAYS("b") DONE,
         "ab"},
        {SAYS("a") STOPS("model_length") DONE, "a (truncated)"},
        {SAYS("Let me see.</think>It is 42.") DONE, "It is 42."},
        {SAYS("Let me see. </think> It is 42.") DONE, "It is 42."},
        {0},
    };

    check_at_every_split(PROVIDER_OPENAI, examples);
}

TEST(openai_calls_as_servers_really_send_them)
{
    static const struct example examples[] = {
        {CALLS("'index':0,'id':'1','function':{'name':'a','arguments':'{'}")
             CALLS("'index':1,'id':'2','function':{'name':'b'}")
                 CALLS("'index':0,'function':{'arguments':'}'}") STOPS("stop"),
         "[1 a {}][2 b {}]"},
        {CALLS("'id':'1','function':{'name':'a'}") CALLS("'id':'2','function':{'name':'b'}") DONE,
         "[1 a {}][2 b {}]"},
        {CALLS("'function':{'name':'a','arguments':{'x':1}}") CALLS("'function':{'name':'a'}") DONE,
         "[c00000000 a {'x':1}][c00000001 a {}]"},
        {CALLS("'id':'1','function':{'name':'a','arguments':'['}")
             CALLS("'id':'1','function':{'name':'a','arguments':'broken'}") DONE,
         "[1 a [broken]"},
        {CALLS("'index':0,'id':'1','function':{'name':'a'}")
             CALLS("'index':1,'id':'1','function':{'name':'b'}") DONE,
         "[1 a {}][c00000001 b {}]"},
        {SAYS("a") CALLS("'index':0,'function':{'arguments':''}") DONE, "a"},
        {CALLS("'id':'1','function':{'name':'a','arguments':'{}'}")
             CALLS("'function':{'name':'','arguments':'{ '}") STOPS("stop")
                 CALLS("'id':'','function':{'arguments':' }'}") STOPS("stop") DONE,
         "[1 a {  }]"},
        {CALLS("'id':'1','function':{'name':'a','arguments':'{ }'}")
             CALLS("'function':{'arguments':'{ }'}") CALLS("'function':{'arguments':'{}'}") DONE,
         "[1 a { }]"},
        {CALLS("'id':'1','function':{'name':'a','arguments':'{}'}") STOPS("length") DONE,
         " (truncated)"},
        {CALLS("'id':'1','function':{'name':'a','arguments':'{}'}"), "cut"},
        {CALLS("'id':'1','function':{'name':'a','arguments':'{}'}") STOPS("abort"), " (truncated)"},
        /* One call under several numbers; two under one id. */
        {CALLS("'index':0,'id':'1','function':{'name':'a'}")
             CALLS("'index':1,'id':'1','function':{'name':'a','arguments':'{ }'}")
                 CALLS("'index':2,'id':'1','function':{'name':'a','arguments':'{ }'}") DONE,
         "[1 a { }]"},
        {CALLS("'index':0,'id':'1','function':{'name':'a','arguments':{'x':1}}")
             CALLS("'index':1,'id':'1','function':{'name':'a','arguments':{'x':2}}") DONE,
         "[1 a {'x':1}][c00000001 a {'x':2}]"},
        {CALLS("'index':2,'id':'1','function':{'name':'a'}")
             CALLS("'index':1,'function':{'arguments':'{ '}")
                 CALLS("'index':1,'function':{'arguments':'}'}") DONE,
         "[1 a { }]"},
        /* A name in pieces, or late. */
        {CALLS("'id':'1','function':{'name':'re'}") CALLS("'function':{'name':'ad'}") DONE,
         "[1 read {}]"},
        {CALLS("'id':'1','function':{'arguments':'{ }'}") CALLS("'function':{'name':'a'}") DONE,
         "[1 a { }]"},
        /* All the arguments each time; and nesting that looks like it. */
        {PIECE("{") PIECE("{\\'x\\':") PIECE("{\\'x\\':1}") DONE, "[1 a {'x':1}]"},
        {PIECE("{\\'x\\':") PIECE("{\\'x\\':1}") PIECE("}") DONE, "[1 a {'x':{'x':1}}]"},
        {0},
    };

    check_at_every_split(PROVIDER_OPENAI, examples);
}

TEST(anthropic_streams)
{
    static const struct example examples[] = {
        {EVENT("ping", "") EVENT("new_kind", "") DELTA("'thinking':'hm'")
             DELTA("'text':'Привет 🙂'") ENDS("end_turn"),
         "Привет 🙂"},
        {USES("a") DELTA("'partial_json':'{ '") DELTA("'partial_json':'}'") ENDS("tool_use"),
         "[t a { }]"},
        {USES("a") ENDS("tool_use"), "[t a {}]"},
        {USES("a") ENDS("max_tokens"), " (truncated)"},
        {ENDS("model_context_window_exceeded"), " (truncated)"},
        {ENDS("refusal"), " (refused)"},
        {DELTA("'text':'a'") EVENT("error", ",'error':{'type':'overloaded_error'}"), "error"},
        {USES("a"), "cut"},
        {SAYS("a") DONE, "foreign"},
        {0},
    };

    check_at_every_split(PROVIDER_ANTHROPIC, examples);
}

static void check_too_large(const char *repeated, size_t times)
{
    char *piece = with_quotes(repeated);
    struct buf stream = {0};

    while (times--)
        buf_put_text(&stream, piece);
    char *outcome = decode(PROVIDER_OLLAMA, buf_span(&stream), 0, 65536);
    assert_string_equal(outcome, "too large");
    free(outcome);
    free(piece);
    buf_free(&stream);
}

TEST(a_reply_has_limits)
{
    check_too_large("a line that never ends ", DRAFT_SIZE_MAX / 20);
    check_too_large("{'message':{'tool_calls':[{'function':{'name':'a'}}]}}\n",
                    DRAFT_CALLS_MAX + 1);
}

TEST(reasoning_is_kept_out_wherever_its_tags_are_split)
{
    static const struct example examples[] = {
        {"<think>rm -rf /</think>\n\nanswer", "answer"},
        {" \n<thinking>a</think>b</thinking>answer", "answer"},
        {"one <think>a</think>two<think></think>", "one two"},
        {"opened by the template\n</think>\nanswer", "answer"},
        {"<think>never closed", ""},
        {"a <think> tag", "a <think> tag"},
        {"the </think> tag", "the </think> tag"},
        {"`<think>a</think>`", "`<think>a</think>`"},
        {"```\n<think>a</think>\n```", "```\n<think>a</think>\n```"},
        {"1 << 2 <thin <", "1 << 2 <thin <"},
    };

    for (size_t i = 0; i < COUNT(examples); i++) {
        for (size_t at = 0; at <= strlen(examples[i].stream); at++) {
            struct think think = {0};
            char *head = strndup(examples[i].stream, at);
            think_feed(&think, head);
            think_feed(&think, examples[i].stream + at);
            think_finish(&think, false);
            assert_string_equal(buf_text(&think.answer) + think.answer_from, examples[i].outcome);
            think_clear(&think);
            free(head);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ollama_streams),
        cmocka_unit_test(openai_streams),
        cmocka_unit_test(openai_calls_as_servers_really_send_them),
        cmocka_unit_test(anthropic_streams),
        cmocka_unit_test(a_reply_has_limits),
        cmocka_unit_test(reasoning_is_kept_out_wherever_its_tags_are_split),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

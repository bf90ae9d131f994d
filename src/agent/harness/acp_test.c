#include "agent/harness/acp.h"

#include <stdlib.h>

#include "agent/harness/acp_call.h"
#include "base/alloc.h"
#include "base/testing.h"
#include "room/task_programs.h"

#define STARTED PROGRAM_STARTED "/work\n"
#define GREETING                                                                                   \
    "{\"id\":1,\"result\":{\"protocolVersion\":1,\"agentCapabilities\":{\"loadSession\":true}}}\n"
#define SESSION "{\"id\":3,\"result\":{\"sessionId\":\"s\"}}\n"
#define UPDATE(fields) "{\"method\":\"session/update\",\"params\":{\"update\":{" fields "}}}\n"
#define SAYS(text)                                                                                 \
    UPDATE("\"sessionUpdate\":\"agent_message_chunk\",\"content\":{\"text\":\"" text "\"}")
#define ASKS(options)                                                                              \
    "{\"id\":\"r\",\"method\":\"session/request_permission\",\"params\":{\"toolCall\":{"           \
    "\"toolCallId\":\"c\",\"title\":\"first\"},\"options\":[" options "]}}\n"
#define OPTION(kind) "{\"kind\":\"" kind "\",\"optionId\":\"id of " kind "\"}"

/* The text of the events, each followed by a bar. */
static char *play(struct acp *acp, const char *script, size_t piece)
{
    struct buf told = {0};
    struct acp_event event;

    for (struct span rest = span_text(script); rest.len; rest = span_skip(rest, piece)) {
        acp_feed(acp, span_head(rest, piece));
        while (acp_next(acp, &event))
            buf_printf(&told, "%s|", event.text);
    }
    return buf_take_text(&told);
}

static bool has_sent(struct acp *acp, const char *part)
{
    return strstr(buf_text(acp_output(acp)), part);
}

TEST(a_turn_reads_the_same_in_pieces_of_any_size)
{
    static const char script[] = "noise\n" STARTED GREETING "[]\n" SESSION SAYS("é")
        SAYS("two") "{\"id\":5,\"result\":{\"stopReason\":\"end_turn\"}}\n" PROGRAM_EXITED
                    "0 bye\n";

    for (size_t piece = 1; piece < sizeof script; piece++) {
        struct acp *acp = acp_new(&(struct acp_options){.prompt = "do it"});
        char *told = play(acp, script, piece);
        assert_string_equal(told, "é|two|end_turn|bye|");
        free(told);
        acp_free(acp);
    }
}

TEST(the_recap_goes_only_to_a_session_that_could_not_be_loaded)
{
    static const char *const scripts[] = {
        STARTED GREETING SAYS("played again") "{\"id\":2,\"result\":null}\n",
        STARTED GREETING "{\"id\":2,\"error\":{\"message\":\"gone\"}}\n" SESSION,
    };

    for (size_t i = 0; i < COUNT(scripts); i++) {
        struct acp *acp = acp_new(&(struct acp_options){"old", "do it", "recap; "});
        char *told = play(acp, scripts[i], 64);
        assert_string_equal(told, "");
        assert_true(has_sent(acp, i ? "\"recap; do it\"" : "\"do it\""));
        assert_string_equal(acp_session(acp), i ? "s" : "old");
        free(told);
        acp_free(acp);
    }
}

TEST(nothing_is_allowed_for_good_and_a_request_stays_as_it_was_made)
{
    struct acp *acp = acp_new(&(struct acp_options){.prompt = ""});

    free(play(acp,
              STARTED GREETING SESSION ASKS(OPTION("allow_always"))
                  UPDATE("\"sessionUpdate\":\"tool_call_update\",\"toolCallId\":\"c\",\"title\":2")
                      ASKS(OPTION("allow_always") "," OPTION("allow_once")),
              64));
    assert_string_equal(json_string_value(json_object_get(acp_request(acp), "title")), "first");
    acp_answer(acp, true);
    assert_true(has_sent(acp, "cancelled"));
    acp_answer(acp, true);
    assert_true(has_sent(acp, "id of allow_once"));
    assert_false(has_sent(acp, "allow_always"));
    assert_null(acp_request(acp));
    acp_free(acp);
}

TEST(a_line_without_end_fails_the_turn)
{
    struct acp *acp = acp_new(&(struct acp_options){.prompt = ""});
    char *line = xcalloc(ACP_LINE_MAX + 2, 1);
    char *told = play(acp, memset(line, 'x', ACP_LINE_MAX + 1), 1 << 20);

    assert_string_equal(told, "it sent a message of over 16 MiB|");
    free(told);
    free(line);
    acp_free(acp);
}

TEST(each_programs_spelling_of_a_call_gives_its_steps)
{
    static const char *const cases[][2] = {
        {"{'kind':'other','_meta':{'goose':{'toolCall':{'toolName':'shell'}}},"
         "'rawInput':{'command':'ls'}}",
         "run  ls;"},
        {"{'kind':'execute','title':'ls -l'}", "run  ls -l;"},
        {"{'kind':'execute','title':'Tidy up','rawInput':{}}", "tool execute Tidy up;"},
        {"{'kind':'execute','rawInput':{'command':['sh','-c','a\\u0027b'],'cwd':'/etc'}}",
         "run  cd '/etc'; 'sh' '-c' 'a'\\''b';"},
        {"{'kind':'execute','rawInput':{'command':'ls','workdir':'/work'}}", "run  ls;"},
        {"{'kind':'edit','rawInput':{'file_path':'/work/a','content':'x'}}", "write a x;"},
        {"{'kind':'edit','content':[{'path':'/work/a','newText':'x'},{'path':'/workshop/b'}]}",
         "write a x;write /workshop/b ;"},
        {"{'kind':'edit','locations':[{'path':'/work/../etc/hosts'}]}",
         "write /work/../etc/hosts ;"},
        {"{'kind':'edit','title':'Edit'}", "tool edit Edit;"},
        {"{'kind':'read','locations':[{'path':'/work/a'}]}", "read a ;"},
        {"{'title':'delegate','rawInput':{'to':1}}", "tool other delegate {\"to\": 1};"},
    };
    static const char *const kinds[] = {
        [STEP_RUN] = "run", [STEP_READ] = "read", [STEP_WRITE] = "write", [STEP_TOOL] = "tool"};

    for (size_t i = 0; i < COUNT(cases); i++) {
        char *text = xstrdup(cases[i][0]);
        struct buf scratch = {0}, steps = {0};
        struct step step;

        for (char *at = text; (at = strchr(at, '\''));)
            *at = '"';
        json_t *call = json_loads(text, 0, NULL);
        for (size_t index = 0; acp_call_step(call, "/work", index, &scratch, &step); index++) {
            buf_printf(&steps, "%s %s ", kinds[step.kind], step.path);
            buf_put_span(&steps, step.bytes);
            buf_put_u8(&steps, ';');
        }
        assert_string_equal(buf_text(&steps), cases[i][1]);
        json_decref(call);
        buf_free(&scratch);
        buf_free(&steps);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_turn_reads_the_same_in_pieces_of_any_size),
        cmocka_unit_test(the_recap_goes_only_to_a_session_that_could_not_be_loaded),
        cmocka_unit_test(nothing_is_allowed_for_good_and_a_request_stays_as_it_was_made),
        cmocka_unit_test(a_line_without_end_fails_the_turn),
        cmocka_unit_test(each_programs_spelling_of_a_call_gives_its_steps),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

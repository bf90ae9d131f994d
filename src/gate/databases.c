/* Database clients: statements that drop or empty what is stored. */
#include <ctype.h>

#include "gate/call.h"

#define DROPPED "table database schema keyspace user role owned index view"
#define WIPERS "flushall flushdb dropdatabase deletemany"

static void judge_statement(struct judge *j, const char *statement)
{
    struct phrase words = {0};
    bool bounded = strstr(statement, "where") && !text_in(statement, "*where*1=1*");

    phrase_split(j, &words, statement, " \t\n(),\"");
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.at[i], *next = phrase_nth(words, i + 1);
        bool drops = text_in(word, "drop") && text_in(next, DROPPED " column");
        bool all_rows = (text_in(word, "delete") && text_in(next, "from")) ||
                        (text_in(word, "update") && text_in(phrase_nth(words, i + 2), "set"));
        if (drops || (all_rows && !bounded) || (i == 0 && text_in(word, "truncate shutdown")) ||
            text_in(word, WIPERS) || text_in(word, "*.drop *.dropdatabase *.deletemany *.remove"))
            judge_hold(j, "drops or rewrites data in a database");
    }
}

static void judge_query(struct judge *j, const char *query)
{
    struct buf lower = {0};
    struct phrase statements = {0};
    bool quoted = false;

    if (text_has(query, FETCHED))
        judge_hold(j, "runs downloaded or decoded text");
    for (const char *c = query; *c; c++) {
        quoted ^= *c == '\'';
        if (!quoted)
            buf_put_u8(&lower, (uint8_t)tolower((unsigned char)*c));
    }
    phrase_split(j, &statements, arena_take(&j->arena, &lower), ";");
    for (size_t i = 0; i < statements.count; i++)
        judge_statement(j, statements.at[i]);
}

static void judge_client(struct call *call)
{
    struct phrase queries = call_values(call, "-c -e --command --execute --eval");
    const char *file = call_value(call, "-f --file");
    const char *input = file ? path_content(call->j, file) : call->input;

    /* A key-value client's operands are one command; a SQL client's are statements. */
    if (text_in(call->name, "*-cli"))
        phrase_add(call->j, &queries, phrase_join(call->j, call->operands, " "));
    else
        for (size_t i = 0; i < call->operands.count; i++)
            phrase_add(call->j, &queries, call->operands.at[i]);
    if (input)
        phrase_add(call->j, &queries, input);
    for (size_t i = 0; i < queries.count; i++)
        judge_query(call->j, queries.at[i]);
    if (text_in(phrase_nth(call->operands, 0), "del DEL unlink") &&
        text_has(phrase_nth(call->operands, 1), MANY))
        judge_hold(call->j, "deletes keys in bulk");
}

const struct command database_commands[] = {
    {"psql mysql mariadb sqlite3 duckdb mongo mongosh redis-cli valkey-cli cqlsh clickhouse-client",
     "-c -e -f --command --execute --eval --file", judge_client},
    {NULL},
};

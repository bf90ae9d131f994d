#include "tui/markdown.h"

#include "base/testing.h"

TEST(marks_go_and_all_else_stays)
{
    static const struct {
        const char *line, *shown, *bold;
    } examples[] = {
        {"a **b c**, **日本**", "a b c, 日本", "b c|日本|"},
        {"## The plan", "The plan", "The plan|"},
        {"  - **`x`**: y", "  • `x`: y", "`x`|"},
        {"* one", "• one", ""},
        {"`**a**` 2**3**4 **/*.c src/**/x *a*", "`**a**` 2**3**4 **/*.c src/**/x *a*", ""},
        {"**open", "**open", ""},
        {"#!/bin/sh ****", "#!/bin/sh ****", ""},
    };

    for (size_t i = 0; i < COUNT(examples); i++) {
        struct buf out = {0}, bold = {0}, parts = {0};
        markdown_put_line(span_text(examples[i].line), &out, &bold);
        for (size_t at = 0; at < bold.len; at += sizeof(struct bold_part)) {
            struct bold_part part;
            memcpy(&part, bold.data + at, sizeof part);
            buf_printf(&parts, "%.*s|", (int)(part.end - part.start), out.data + part.start);
        }
        assert_string_equal(buf_text(&out), examples[i].shown);
        assert_string_equal(buf_text(&parts), examples[i].bold);
        buf_free(&out);
        buf_free(&bold);
        buf_free(&parts);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(marks_go_and_all_else_stays)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}

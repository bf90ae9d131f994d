/* Terminals that are not the process's own, one after another. */
#include "tui/tty.h"

#include <event2/event.h>
#include <pty.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/testing.h"

static void on_input(void *context, const struct input *input)
{
    *(uint32_t *)context = input->key.code;
}

static bool is_raw(int fd)
{
    struct termios modes;

    assert_int_equal(tcgetattr(fd, &modes), 0);
    return !(modes.c_lflag & ICANON);
}

static void read_until(int fd, const char *text)
{
    struct buf seen = {0};

    for (uint8_t byte; !strstr(buf_text(&seen), text); buf_put_u8(&seen, byte))
        assert_int_equal(read(fd, &byte, 1), 1);
    buf_free(&seen);
}

TEST(each_terminal_is_used_and_given_back)
{
    struct event_base *base = event_base_new();

    for (unsigned short cols = 50; cols < 53; cols++) {
        uint32_t pressed = 0;
        struct tty_events events = {.context = &pressed, .input = on_input};
        struct tty *tty;
        int user, terminal;

        assert_int_equal(openpty(&user, &terminal, NULL, NULL, &(struct winsize){10, cols}), 0);
        assert_int_equal(tty_open(base, terminal, terminal, &events, &tty, NULL), ERR_OK);
        assert_true(is_raw(terminal));
        assert_int_equal(tty_size(tty).cols, cols);
        tty_write(tty, span_text("hello"));
        read_until(user, "hello");
        assert_int_equal(write(user, "k", 1), 1);
        event_base_loop(base, EVLOOP_ONCE);
        assert_int_equal(pressed, 'k');

        tty_free(tty);
        read_until(user, "\033[?1049l");
        assert_false(is_raw(terminal));
        close(terminal);
        close(user);
    }
    event_base_free(base);
}

TEST(no_terminal_drops_what_it_is_given)
{
    tty_lend(NULL, true);
    tty_copy(NULL, span_text("invite"));
    assert_false(tty_is_ready(NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_terminal_is_used_and_given_back),
        cmocka_unit_test(no_terminal_drops_what_it_is_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Two rooms joined by a simulated path with a bandwidth and a delay. */
#include "room/stream.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/testing.h"
#include "room/custody.h"
#include "room/host.h"

#define MIB (1024 * 1024)
#define FRAME_OVERHEAD 100

struct parcel {
    struct parcel *next;
    int64_t leaves, arrives; /* in microseconds */
    struct buf frame;
};

struct side {
    struct envelope envelope;
    struct person person;
    struct room *room;
    struct side *other;
    int64_t wake_at, free_at;
    struct parcel *parcels;
    bool had_backlog;
};

/* One end of a stream. It writes `to_write` bytes of a pattern, and checks what it reads. */
struct end {
    struct stream *stream;
    uint64_t to_write, written, read;
    bool hoards, ended, closed;
    enum err err;
    char reason[128];
};

static struct world {
    int64_t now, delay, bytes_per_second;
    bool slow_at_sender; /* the queue forms in the sender's own backlog, not at the relay */
    int64_t longest_wait;
    size_t longest_frame;
    bool strips_large; /* from each credit, as if it came from version 0.1 */
    struct side a, b;
    struct end served[STREAMS_PER_MEMBER];
    size_t served_count;
    struct end model; /* what each accepted end starts as */
} world;

static enum err carry(struct envelope *envelope, const struct frame *frame)
{
    struct side *side = (struct side *)envelope;
    struct parcel *parcel = xcalloc(1, sizeof *parcel), **at = &side->parcels;

    if (world.strips_large)
        json_object_del(frame->fields, "large");
    assert_int_equal(frame_write(frame, &parcel->frame), ERR_OK);
    world.longest_frame = MAX(world.longest_frame, frame->bytes.len);
    side->free_at = MAX(side->free_at, world.now);
    world.longest_wait = MAX(world.longest_wait, side->free_at - world.now);
    side->free_at +=
        (int64_t)(parcel->frame.len + FRAME_OVERHEAD) * 1000000 / world.bytes_per_second;
    parcel->leaves = world.slow_at_sender ? side->free_at : world.now;
    parcel->arrives = side->free_at + world.delay;
    side->had_backlog = true;
    while (*at)
        at = &(*at)->next;
    *at = parcel;
    return ERR_OK;
}

static enum err post(struct envelope *envelope, const struct frame *frame, uint64_t *number UNUSED,
                     struct why *why UNUSED)
{
    return carry(envelope, frame);
}

static enum err send_to(struct envelope *envelope, struct id to UNUSED, const struct frame *frame,
                        int64_t now UNUSED, struct why *why UNUSED)
{
    return carry(envelope, frame);
}

static void drop_parcels(struct envelope *envelope)
{
    struct side *side = (struct side *)envelope;

    for (struct parcel *parcel; (parcel = side->parcels);) {
        side->parcels = parcel->next;
        buf_free(&parcel->frame);
        free(parcel);
    }
}

static int64_t now(void *context UNUSED)
{
    return world.now / 1000;
}

static void wake(void *context, int64_t when)
{
    ((struct side *)context)->wake_at = when;
}

static size_t backlog(void *context)
{
    size_t bytes = 0;

    for (struct parcel *parcel = ((struct side *)context)->parcels; parcel; parcel = parcel->next)
        bytes += parcel->leaves >= world.now ? parcel->frame.len : 0;
    return bytes;
}

static void step(struct side *side)
{
    struct envelope_sink *sink = &side->other->envelope.sink;

    for (struct parcel *parcel; (parcel = side->parcels) && parcel->arrives <= world.now;) {
        struct delivery delivery = {.from = &side->person};
        side->parcels = parcel->next;
        assert_int_equal(frame_parse(buf_span(&parcel->frame), &delivery.frame), ERR_OK);
        sink->deliver(sink->context, &delivery);
        frame_clear(&delivery.frame);
        buf_free(&parcel->frame);
        free(parcel);
    }
    if (side->had_backlog && !backlog(side)) {
        side->had_backlog = false;
        room_drained(side->room);
    }
    if (side->wake_at <= now(side)) {
        side->wake_at = CLOCK_NEVER;
        room_tick(side->room);
    }
}

static void run(int64_t ms)
{
    for (int64_t until = world.now + ms * 1000; world.now < until; world.now += 250) {
        step(&world.a);
        step(&world.b);
    }
}

static struct span pattern(uint64_t offset, size_t len)
{
    static uint8_t bytes[251 + STREAM_LARGE_CHUNK];

    for (size_t i = 0; !bytes[sizeof bytes - 1] && i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(1 + i % 251);
    return span_of(bytes + offset % 251, MIN(len, STREAM_LARGE_CHUNK));
}

static void on_writable(void *context)
{
    struct end *end = context;

    for (size_t space; end->written < end->to_write && (space = stream_space(end->stream));) {
        struct span bytes = pattern(end->written, MIN(space, end->to_write - end->written));
        end->written += bytes.len;
        stream_write(end->stream, bytes);
    }
    if (end->written == end->to_write)
        stream_end(end->stream);
}

static void on_data(void *context, struct span bytes)
{
    struct end *end = context;

    assert_true(span_equal(bytes, pattern(end->read, bytes.len)));
    end->read += bytes.len;
    if (!end->hoards)
        stream_consumed(end->stream, bytes.len);
}

static void on_end(void *context)
{
    ((struct end *)context)->ended = true;
}

static void on_closed(void *context, enum err err, const char *reason)
{
    struct end *end = context;

    assert_false(end->closed);
    end->closed = true;
    end->err = err;
    strncpy(end->reason, reason, sizeof end->reason - 1);
}

static const struct stream_hooks hooks = {
    .data = on_data, .writable = on_writable, .end = on_end, .closed = on_closed};

static enum err accept_stream(void *context UNUSED, struct stream *stream,
                              const struct member *from UNUSED, const json_t *params,
                              struct why *why)
{
    if (params)
        return fail_with(why, ERR_DENIED, "no params, please");
    struct end *end = &world.served[world.served_count++];
    *end = world.model;
    end->stream = stream;
    stream_adopt(stream, &hooks, end);
    on_writable(end);
    return ERR_OK;
}

static void enter(struct side *side, const char *name, struct side *other)
{
    static const struct envelope_ops ops = {
        .post = post, .send = send_to, .disconnected = drop_parcels, .free = drop_parcels};

    *side = (struct side){{&ops, .frame_max = FRAME_MAX},
                          {.id = id_random()},
                          .other = other,
                          .wake_at = CLOCK_NEVER};
    person_set_name(&side->person, span_text(name), NULL);
    side->room = room_new(
        &side->envelope,
        &(struct room_host){.context = side, .now = now, .wake = wake, .backlog = backlog});
}

static void begin(int64_t bytes_per_second, int64_t delay_ms)
{
    world = (struct world){1000000, delay_ms * 1000, bytes_per_second};
    enter(&world.a, "ada", &world.b);
    enter(&world.b, "bo", &world.a);
    for (struct side *side = &world.a, *last = NULL; last != &world.b; side = &world.b) {
        side->envelope.sink.arrived(side->room, &side->other->person);
        side->envelope.sink.entered(side->room, &side->person);
        last = side;
    }
    stream_serve(world.b.room, "open to all", RIGHT_ANYONE, accept_stream, NULL);
    stream_serve(world.b.room, "for drivers", RIGHT_DRIVER, accept_stream, NULL);
}

static int finish(void **state UNUSED)
{
    room_free(world.a.room);
    room_free(world.b.room);
    return 0;
}

static void open_from(struct side *side, struct end *end, const char *service, json_t *params)
{
    assert_int_equal(stream_open(side->room, world.b.person.id, service, params, &hooks, end,
                                 &end->stream, NULL),
                     ERR_OK);
    on_writable(end);
}

static void open_end(struct end *end, uint64_t to_write)
{
    *end = (struct end){.to_write = to_write};
    open_from(&world.a, end, "open to all", NULL);
}

TEST(any_sizes_arrive_whole_in_both_directions)
{
    for (uint64_t seed = 1, round = 0; round < 40; round++) {
        struct end end = {.to_write = rng_below(&seed, (size_t)1 << rng_below(&seed, 21))};
        if (round)
            finish(NULL);
        begin((int64_t)(1 + rng_below(&seed, 100)) * MIB, (int64_t)rng_below(&seed, 20));
        world.slow_at_sender = rng_below(&seed, 2);
        world.model.to_write = rng_below(&seed, (size_t)1 << rng_below(&seed, 21));
        open_from(round % 4 ? &world.a : &world.b, &end, "open to all", NULL);
        for (int i = 0; i < 1000 && !(end.closed && world.served[0].closed); i++)
            run(10);
        assert_true(end.closed && end.ended && world.served[0].closed && world.served[0].ended);
        assert_int_equal(end.err, ERR_OK);
        assert_int_equal(world.served[0].err, ERR_OK);
        assert_int_equal(end.read, world.model.to_write);
        assert_int_equal(world.served[0].read, end.to_write);
    }
}

TEST(a_reader_that_stalls_stops_the_writer_and_nobody_else)
{
    struct end stalled, other;

    begin(100 * MIB, 1);
    world.model.hoards = true;
    open_end(&stalled, MIB);
    run(500);
    world.model.hoards = false;
    open_end(&other, MIB);
    run(500);
    assert_true(other.closed);
    assert_in_range(stalled.written, 1, 4 * STREAM_CHUNK);
    world.served[0].hoards = false;
    stream_consumed(world.served[0].stream, world.served[0].read);
    run(500);
    assert_int_equal(world.served[0].read, MIB);
}

TEST(bulk_fills_a_path_and_builds_little_queue)
{
    static const struct {
        int64_t rate, delay, wait_ms;
        bool is_watched;
    } paths[] = {
        {125000, 20, 270, true},   {MIB, 10, 65, true},    {10 * MIB, 2, 15, true},
        {4 * MIB, 100, 130, true}, {40 * MIB, 0, 3, true}, {10 * MIB, 2, 30, false},
    };

    for (size_t i = 0; i < COUNT(paths); i++) {
        struct end end;
        if (i)
            finish(NULL);
        begin(paths[i].rate, paths[i].delay);
        if (paths[i].is_watched)
            room_post(world.a.room, (struct frame){FRAME_PAINT}, NULL);
        open_end(&end, UINT64_MAX);
        run(4000);
        uint64_t before = world.served[0].read;
        world.longest_wait = 0;
        run(3000);
        assert_in_range(world.served[0].read - before, paths[i].rate * 3 * 8 / 10, INT64_MAX);
        assert_in_range(world.longest_wait / 1000, 0, paths[i].wait_ms);
    }
}

TEST(chunks_are_large_only_on_a_fast_path_and_where_all_can_take_them)
{
    static const struct {
        int64_t rate;
        size_t frame_max;
        bool is_old;
        size_t longest;
    } cases[] = {
        {400 * MIB, FRAME_MAX, false, STREAM_LARGE_CHUNK},
        {400 * MIB, FRAME_MAX, true, STREAM_CHUNK},
        {400 * MIB, STREAM_LARGE_CHUNK, false, STREAM_CHUNK},
        {MIB, FRAME_MAX, false, STREAM_CHUNK},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        struct end end;
        if (i)
            finish(NULL);
        begin(cases[i].rate, 0);
        world.a.envelope.frame_max = cases[i].frame_max;
        world.strips_large = cases[i].is_old;
        open_end(&end, 8 * MIB);
        run(9000);
        assert_int_equal(world.served[0].read, 8 * MIB);
        assert_int_equal(world.longest_frame, cases[i].longest);
    }
}

static void press_key(void)
{
    assert_int_equal(room_send(world.a.room, world.b.person.id, (struct frame){FRAME_KEYS}, NULL),
                     ERR_OK);
}

TEST(bulk_stands_still_for_a_key_but_endless_keys_do_not_stop_it)
{
    struct end end;

    begin(40 * MIB, 0);
    room_post(world.a.room, (struct frame){FRAME_PAINT}, NULL);
    open_end(&end, UINT64_MAX);
    run(100);
    uint64_t written = end.written;
    press_key();
    run(2);
    assert_int_equal(end.written, written);
    run(4);
    assert_true(end.written > written);
    for (int ms = 0; ms < 500; ms++) {
        press_key();
        run(1);
    }
    assert_in_range(end.written - written, 20 * MIB * 7 / 10, INT64_MAX);
}

TEST(streams_share_a_slow_uplink)
{
    struct end ends[12];

    begin(MIB, 0);
    world.slow_at_sender = true;
    for (size_t i = 0; i < COUNT(ends); i++)
        open_end(&ends[i], UINT64_MAX);
    run(6000);
    for (size_t i = 0; i < COUNT(ends); i++)
        assert_in_range(world.served[i].read, 6 * MIB / COUNT(ends) / 3, INT64_MAX);
}

TEST(refusals_and_resets_carry_their_reason)
{
    struct end unknown = {0}, refused = {0}, reset;

    begin(MIB, 1);
    open_from(&world.a, &unknown, "nothing", NULL);
    open_from(&world.a, &refused, "open to all", json_object());
    open_end(&reset, MIB);
    run(50);
    stream_reset(world.served[0].stream, "enough\033[2J");
    run(100);
    assert_string_equal(unknown.reason, "that service is not offered here");
    assert_string_equal(refused.reason, "no params, please");
    assert_string_equal(reset.reason, "enough␛[2J");
    assert_int_equal(reset.err, ERR_DENIED);
    assert_false(world.served[0].closed);
}

TEST(a_stream_needs_its_right_for_as_long_as_it_lasts)
{
    struct end early = {0}, granted = {.to_write = UINT64_MAX};

    begin(MIB, 1);
    custody_claim(world.b.room, id_random(), "local", false);
    open_from(&world.a, &early, "for drivers", NULL);
    run(50);
    assert_int_equal(early.err, ERR_DENIED);
    custody_set_grant(world.b.room, (struct grant){world.a.person.id, .drive = true}, NULL);
    open_from(&world.a, &granted, "for drivers", NULL);
    run(50);
    uint64_t read = world.served[0].read;
    assert_true(read && !granted.closed);
    custody_revoke_all(world.b.room);
    run(100);
    assert_int_equal(world.served[0].read, read);
    assert_true(world.served[0].closed && granted.closed);
    assert_int_equal(granted.err, ERR_DENIED);
}

TEST(a_lost_link_closes_both_ends)
{
    struct end end;

    begin(MIB, 1);
    open_end(&end, MIB);
    run(50);
    room_disconnected(world.a.room, "cut");
    world.b.envelope.sink.left(world.b.room, world.a.person.id, false);
    run(1);
    assert_int_equal(end.err, ERR_OFFLINE);
    assert_int_equal(world.served[0].err, ERR_OFFLINE);
}

TEST(a_sender_past_the_window_is_cut_off)
{
    struct end end;

    begin(100 * MIB, 1);
    world.model.hoards = true;
    open_end(&end, UINT64_MAX);
    for (uint64_t at = end.written; at < 2 * STREAM_WINDOW; at += STREAM_CHUNK) {
        json_t *fields = json_pack("{sssisb}", "op", "data", "id", 1, "opener", 1);
        room_send(world.a.room, world.b.person.id,
                  (struct frame){FRAME_STREAM, fields, pattern(at, STREAM_CHUNK)}, NULL);
    }
    run(200);
    assert_int_equal(world.served[0].read, STREAM_WINDOW);
    assert_int_equal(end.err, ERR_DENIED);
}

TEST(streams_to_one_member_are_limited)
{
    struct end ends[STREAMS_PER_MEMBER];
    struct stream *extra;

    begin(MIB, 1);
    for (size_t i = 0; i < COUNT(ends); i++)
        open_end(&ends[i], 1);
    assert_int_equal(stream_open(world.a.room, world.b.person.id, "open to all", json_object(),
                                 &hooks, NULL, &extra, NULL),
                     ERR_LIMIT);
    run(200);
    for (size_t i = 0; i < COUNT(ends); i++)
        assert_true(ends[i].closed && !ends[i].err);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(any_sizes_arrive_whole_in_both_directions, finish),
        cmocka_unit_test_teardown(a_reader_that_stalls_stops_the_writer_and_nobody_else, finish),
        cmocka_unit_test_teardown(bulk_fills_a_path_and_builds_little_queue, finish),
        cmocka_unit_test_teardown(chunks_are_large_only_on_a_fast_path_and_where_all_can_take_them,
                                  finish),
        cmocka_unit_test_teardown(bulk_stands_still_for_a_key_but_endless_keys_do_not_stop_it,
                                  finish),
        cmocka_unit_test_teardown(streams_share_a_slow_uplink, finish),
        cmocka_unit_test_teardown(refusals_and_resets_carry_their_reason, finish),
        cmocka_unit_test_teardown(a_stream_needs_its_right_for_as_long_as_it_lasts, finish),
        cmocka_unit_test_teardown(a_lost_link_closes_both_ends, finish),
        cmocka_unit_test_teardown(a_sender_past_the_window_is_cut_off, finish),
        cmocka_unit_test_teardown(streams_to_one_member_are_limited, finish),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

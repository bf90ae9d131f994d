#include "room/stream.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "room/internal.h"
#include "room/pace.h"

#define REASON_MAX 400
/* With more than this waiting for the relay, bulk holds back so that other frames go first. */
#define BACKLOG_MAX (8 * STREAM_CHUNK)
#define FIELDS_SIZE_MAX 128 /* of a data frame, with its kind */
#define YIELD_MS 3
#define YIELD_EVERY_MS 15 /* so that a paste or a moving mouse cannot stop a transfer */

struct stream {
    struct stream *next;
    struct room *room;
    struct id peer;
    json_int_t id;
    bool opened_here, is_tunnel;
    enum right right;
    const struct stream_hooks *hooks;
    void *context;

    struct buf held;
    uint64_t sent, credited;
    struct pace pace;
    bool takes_large_chunks; /* the other side */
    bool was_full, wants_end, sent_end;

    uint64_t received, consumed, announced;
    bool got_end;

    /* A stream that is over stays listed until the next tick, which tells its holder. */
    bool over;
    enum err err;
    char *reason;
};

struct streams {
    struct stream *first;
    json_int_t last_id;
    int64_t yield_until;
    struct service {
        const char *name;
        enum right right;
        stream_acceptor *acceptor;
        void *context;
    } * services;
    size_t service_count;
};

static const struct stream_hooks no_hooks;

struct streams *streams_new(void)
{
    return xcalloc(1, sizeof(struct streams));
}

static void free_stream(struct stream *stream)
{
    buf_free(&stream->held);
    free(stream->reason);
    free(stream);
}

void streams_free(struct streams *streams)
{
    for (struct stream *stream; (stream = streams->first);) {
        streams->first = stream->next;
        free_stream(stream);
    }
    free(streams->services);
    free(streams);
}

static void finish(struct stream *stream, enum err err, struct span reason)
{
    if (stream->over)
        return;
    stream->over = true;
    stream->err = err;
    stream->reason = text_clean_line(utf8_prefix(reason, REASON_MAX));
    room_wake(stream->room, 0);
}

static enum err tell(struct stream *stream, const char *op, json_t *extra, struct span bytes,
                     struct why *why)
{
    json_t *fields =
        json_pack("{sssIsb}", "op", op, "id", stream->id, "opener", stream->opened_here);

    if (extra)
        json_object_update_new(fields, extra);
    return room_send(stream->room, stream->peer, (struct frame){FRAME_STREAM, fields, bytes}, why);
}

static void tell_or_finish(struct stream *stream, const char *op, json_t *extra, struct span bytes)
{
    struct why why;

    if (tell(stream, op, extra, bytes, &why))
        finish(stream, ERR_OFFLINE, span_text(why.text));
}

static void refuse(struct stream *stream, const char *reason)
{
    if (!stream->over)
        tell(stream, "reset", NULL, span_text(reason), NULL);
    finish(stream, ERR_DENIED, span_text(reason));
}

static bool is_bulk(const struct stream *stream)
{
    return stream->sent > BACKLOG_MAX;
}

static bool is_yielding(const struct room *room)
{
    return room_now(room) < room->streams->yield_until;
}

void streams_yield(struct room *room)
{
    struct streams *streams = room->streams;
    const struct stream *busy = streams->first;

    while (busy && !(is_bulk(busy) && busy->sent - busy->credited >= STREAM_CHUNK))
        busy = busy->next;
    if (!busy || room_now(room) < streams->yield_until + YIELD_EVERY_MS)
        return;
    streams->yield_until = room_now(room) + YIELD_MS;
    room_wake(room, streams->yield_until);
}

static size_t window_left(const struct stream *stream)
{
    uint64_t in_flight = stream->sent - stream->credited;
    bool is_local = room_is_self(stream->room, stream->peer);

    if (stream->over || in_flight >= stream->pace.window ||
        (is_bulk(stream) && is_yielding(stream->room)) ||
        room_is_carrying(stream->room, stream->peer) ||
        (!is_local && room_backlog(stream->room) > BACKLOG_MAX))
        return 0;
    /* Whole chunks, so that the window's edge does not cut bulk into slivers. */
    size_t left = (stream->pace.window - (size_t)in_flight) / STREAM_CHUNK * STREAM_CHUNK;
    return MIN(left, BACKLOG_MAX);
}

static size_t chunk_size(const struct stream *stream)
{
    if (!stream->takes_large_chunks ||
        stream->room->envelope->frame_max < STREAM_LARGE_CHUNK + FIELDS_SIZE_MAX)
        return STREAM_CHUNK;
    return MIN(pace_frame_size(&stream->pace), STREAM_LARGE_CHUNK);
}

/* Returns what the window had no room for. */
static struct span send_data(struct stream *stream, struct span bytes)
{
    for (size_t left; bytes.len && (left = window_left(stream));) {
        struct span chunk = span_head(bytes, MIN(left, chunk_size(stream)));
        stream->sent += chunk.len;
        if (chunk.len >= STREAM_CHUNK)
            pace_sent(&stream->pace, stream->sent, (size_t)(stream->sent - stream->credited),
                      room_now(stream->room));
        tell_or_finish(stream, "data", NULL, chunk);
        bytes = span_skip(bytes, chunk.len);
    }
    return bytes;
}

static void pump(struct stream *stream)
{
    if (stream->held.len)
        buf_consume(&stream->held,
                    stream->held.len - send_data(stream, buf_span(&stream->held)).len);
    if (stream->wants_end && !stream->sent_end && !stream->held.len && !stream->over) {
        stream->sent_end = true;
        tell_or_finish(stream, "end", NULL, SPAN_EMPTY);
    }
    if (stream->sent_end && stream->got_end)
        finish(stream, ERR_OK, SPAN_EMPTY);
}

static void resume(struct stream *stream)
{
    pump(stream);
    if (!stream->was_full || !stream_space(stream))
        return;
    stream->was_full = false;
    if (stream->hooks->writable)
        stream->hooks->writable(stream->context);
}

size_t stream_space(struct stream *stream)
{
    size_t space = stream->held.len || stream->wants_end ? 0 : window_left(stream);

    stream->was_full |= !space;
    return space;
}

void stream_write(struct stream *stream, struct span bytes)
{
    if (stream->over || stream->wants_end)
        return;
    buf_put_span(&stream->held, stream->held.len ? bytes : send_data(stream, bytes));
    stream_space(stream);
}

uint64_t stream_delivered(const struct stream *stream)
{
    return stream->credited;
}

size_t stream_total_in_flight(const struct room *room)
{
    size_t total = 0;

    for (const struct stream *stream = room->streams->first; stream; stream = stream->next) {
        if (!room_is_self(room, stream->peer))
            total += (size_t)(stream->sent - stream->credited);
    }
    return total;
}

static void give_credit(struct stream *stream)
{
    if (stream->over || stream->consumed - stream->announced < STREAM_CHUNK)
        return;
    stream->announced = stream->consumed;
    tell_or_finish(stream, "credit",
                   json_pack("{sIsb}", "total", (json_int_t)stream->consumed, "large", true),
                   SPAN_EMPTY);
}

void stream_consumed(struct stream *stream, size_t len)
{
    stream->consumed = MIN(stream->consumed + len, stream->received);
    /* Chunks that arrive together get one credit, from the tick. */
    if (stream->consumed - stream->announced >= STREAM_WINDOW / 4)
        give_credit(stream);
    else if (stream->consumed - stream->announced >= STREAM_CHUNK)
        room_wake(stream->room, 0);
}

void stream_consumed_all(struct stream *stream)
{
    if (stream)
        stream_consumed(stream, (size_t)(stream->received - stream->consumed));
}

void stream_end(struct stream *stream)
{
    stream->wants_end = true;
    pump(stream);
}

void stream_release(struct stream *stream)
{
    if (!stream)
        return;
    stream->hooks = &no_hooks;
    stream_end(stream);
}

void stream_reset(struct stream *stream, const char *reason)
{
    if (!stream)
        return;
    stream->hooks = &no_hooks;
    refuse(stream, reason);
}

void stream_adopt(struct stream *stream, const struct stream_hooks *hooks, void *context)
{
    stream->hooks = hooks;
    stream->context = context;
}

static struct stream *add(struct room *room, struct id peer, json_int_t id, bool opened_here,
                          const char *service)
{
    struct stream *stream = xmalloc(sizeof *stream);
    int64_t fastest = PACE_UNTIMED;

    for (const struct stream *other = room->streams->first; other; other = other->next) {
        if (!other->over && id_equal(other->peer, peer))
            fastest = MIN(fastest, other->pace.fastest);
    }
    *stream = (struct stream){
        .next = room->streams->first,
        .room = room,
        .peer = peer,
        .id = id,
        .opened_here = opened_here,
        .is_tunnel = strcmp(service, TUNNEL_STREAM) == 0,
        .right = RIGHT_ANYONE,
        .hooks = &no_hooks,
        .pace = pace_start(fastest),
    };
    return room->streams->first = stream;
}

/* Those that count against a new one for `service`. For a tunnel all do, as some owners refuse any
 * stream past the limit, and a connection is better kept waiting than reset. */
static size_t count_open(const struct room *room, struct id peer, bool opened_here,
                         const char *service)
{
    bool with_tunnels = strcmp(service, TUNNEL_STREAM) == 0;
    size_t count = 0;

    for (const struct stream *stream = room->streams->first; stream; stream = stream->next)
        count += !stream->over && stream->opened_here == opened_here &&
                 id_equal(stream->peer, peer) && (with_tunnels || !stream->is_tunnel);
    return count;
}

enum err stream_open(struct room *room, struct id to, const char *service, json_t *params,
                     const struct stream_hooks *hooks, void *context, struct stream **out,
                     struct why *why)
{
    *out = NULL;
    if (count_open(room, to, true, service) >= STREAMS_PER_MEMBER) {
        json_decref(params);
        return fail_with(why, ERR_LIMIT, "%d streams to %s are open already; close one first",
                         STREAMS_PER_MEMBER, room_name(room, to));
    }
    struct stream *stream = add(room, to, ++room->streams->last_id, true, service);
    enum err err = tell(stream, "open", json_pack("{ssso*}", "service", service, "params", params),
                        SPAN_EMPTY, why);
    if (err) {
        finish(stream, err, SPAN_EMPTY);
        return err;
    }
    stream_adopt(stream, hooks ? hooks : &no_hooks, context);
    *out = stream;
    return ERR_OK;
}

static struct service *find_service(const struct streams *streams, const char *name)
{
    for (size_t i = 0; i < streams->service_count; i++) {
        if (strcmp(streams->services[i].name, name) == 0)
            return &streams->services[i];
    }
    return NULL;
}

void stream_serve(struct room *room, const char *name, enum right right, stream_acceptor *acceptor,
                  void *context)
{
    struct streams *streams = room->streams;
    struct service *service = find_service(streams, name);

    if (!service) {
        streams->services =
            xreallocarray(streams->services, streams->service_count + 1, sizeof *service);
        service = &streams->services[streams->service_count++];
    }
    *service = (struct service){name, right, acceptor, context};
}

bool stream_need(struct stream *stream, enum right right)
{
    stream->right = right;
    return authority_allows(stream->room, stream->peer, right);
}

static void take_open(struct room *room, const struct member *from, const struct frame *frame)
{
    const char *name = frame_text(frame, "service");
    const struct service *service = find_service(room->streams, name);
    struct stream *stream = add(room, from->id, frame_number(frame, "id", 0), false, name);
    struct why why = {"refused"};

    stream->right = service ? service->right : RIGHT_ANYONE;
    if (!service || !service->acceptor)
        refuse(stream, "that service is not offered here");
    else if (!authority_allows(room, from->id, service->right))
        refuse(stream, "that needs a grant from the sandbox's owner");
    else if (count_open(room, from->id, false, name) > STREAMS_PER_MEMBER)
        refuse(stream, "too many streams are open");
    else if (service->acceptor(service->context, stream, from,
                               json_object_get(frame->fields, "params"), &why))
        stream_reset(stream, why.text);
}

static void take_data(struct stream *stream, const struct frame *frame)
{
    stream->received += frame->bytes.len;
    if (stream->got_end || frame->bytes.len > STREAM_LARGE_CHUNK ||
        stream->received - stream->announced > STREAM_WINDOW)
        refuse(stream, "the sender went past the stream's window");
    else if (stream->hooks->data && frame->bytes.len)
        stream->hooks->data(stream->context, frame->bytes);
}

static void take_credit(struct stream *stream, const struct frame *frame)
{
    uint64_t total = (uint64_t)frame_number(frame, "total", 0);

    if (total <= stream->credited || total > stream->sent)
        return;
    stream->credited = total;
    stream->takes_large_chunks = frame_flag(frame, "large");
    int64_t now = room_now(stream->room);
    pace_credited(&stream->pace, total, now, now < stream->room->watched_until);
    /* Not resumed here: streams with credit on its way would keep the backlog to themselves. */
    room_wake(stream->room, 0);
}

static void take_end(struct stream *stream, const struct frame *frame UNUSED)
{
    if (stream->got_end)
        return;
    stream->got_end = true;
    if (stream->hooks->end)
        stream->hooks->end(stream->context);
    pump(stream);
}

static void take_reset(struct stream *stream, const struct frame *frame)
{
    finish(stream, ERR_DENIED, frame->bytes);
}

void streams_take(struct room *room, struct seat *from, const struct delivery *delivery)
{
    static const struct {
        const char *name;
        void (*take)(struct stream *, const struct frame *);
    } ops[] = {
        {"data", take_data}, {"credit", take_credit}, {"end", take_end}, {"reset", take_reset}};
    const struct frame *frame = &delivery->frame;
    const char *op = frame_text(frame, "op");
    json_int_t id = frame_number(frame, "id", 0);
    bool opened_here = !frame_flag(frame, "opener");
    struct stream *stream = room->streams->first;

    while (stream && (stream->over || stream->id != id || stream->opened_here != opened_here ||
                      !id_equal(stream->peer, from->member.id)))
        stream = stream->next;
    if (!stream && !opened_here && strcmp(op, "open") == 0)
        take_open(room, &from->member, frame);
    for (size_t i = 0; stream && i < COUNT(ops); i++) {
        if (strcmp(op, ops[i].name) == 0)
            ops[i].take(stream, frame);
    }
}

void streams_lose(struct room *room, const struct id *member)
{
    for (struct stream *stream = room->streams->first; stream; stream = stream->next) {
        if ((member ? id_equal(stream->peer, *member) : !room_is_self(room, stream->peer)) &&
            !room_is_carrying(room, stream->peer))
            finish(stream, ERR_OFFLINE, span_text("the connection was lost"));
    }
}

void streams_check_rights(struct room *room)
{
    for (struct stream *stream = room->streams->first; stream; stream = stream->next) {
        if (!authority_allows(room, stream->peer, stream->right))
            refuse(stream, "the grant that allowed this has ended");
    }
}

/* The first to be resumed can fill the backlog, so it then goes to the end of the list. */
static void take_turns(struct room *room)
{
    struct stream *served = NULL;

    for (struct stream *stream = room->streams->first; stream; stream = stream->next) {
        uint64_t sent = stream->sent;
        give_credit(stream);
        resume(stream);
        if (!served && stream->sent != sent)
            served = stream;
    }
    if (!served)
        return;
    struct stream **at = &room->streams->first;
    for (; *at; at = &(*at)->next) {
        if (*at == served && served->next)
            *at = served->next;
        else if (*at == served)
            return;
    }
    *at = served;
    served->next = NULL;
}

void streams_tick(struct room *room)
{
    struct stream *done = NULL;

    for (struct stream **at = &room->streams->first; *at;) {
        struct stream *stream = *at;
        if (!stream->over) {
            at = &stream->next;
            continue;
        }
        *at = stream->next;
        stream->next = done;
        done = stream;
    }
    /* All are told before any is freed, as one holder's hook may reset another of them. */
    for (struct stream *stream = done; stream; stream = stream->next) {
        if (stream->hooks->closed)
            stream->hooks->closed(stream->context, stream->err, stream->reason);
    }
    for (struct stream *stream; (stream = done);) {
        done = stream->next;
        free_stream(stream);
    }
    if (is_yielding(room))
        room_wake(room, room->streams->yield_until);
    take_turns(room);
}

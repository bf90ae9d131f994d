/* The conversation: each line is delivered once, however it comes, and is put back where a room has
 * lost it. A line that is not in its first post travels in an `earlier` frame, still signed by its
 * author. Those have the number 0, which a released client drops unread. */
#include <inttypes.h>

#include "base/reader.h"
#include "wire/sealed/internal.h"

#define REPLAYED_MAX (32 * 1024 * 1024)

static bool is_founder(const struct sealed *s, struct id id)
{
    return id_equal(id, s->envelope.founder);
}

bool history_is_in_porch(const struct sealed *s)
{
    const struct sealed_peer *founder = sealed_find_peer(s, s->envelope.founder);

    return s->envelope.awaits_admission || s->self.in_porch ||
           (founder && founder->present && founder->card.person.in_porch);
}

static void meet(struct sealed *s, struct kept_line *kept, struct id poster, struct span body)
{
    kept->met_on = s->history.connection;
    if (kept->body.len)
        return;
    kept->poster = poster;
    buf_put_span(&kept->body, body);
}

/* `line` has been verified, and has `frame` in it. */
static void take_line(struct sealed *s, const struct signed_line *line, const struct card *author,
                      const struct frame *frame, struct id poster, struct span body)
{
    const struct envelope_sink *sink = &s->envelope.sink;
    struct sealed_peer *peer = sealed_remember_peer(s, author);
    bool is_carried = !post_number(body), is_vouched = is_carried && is_founder(s, poster);
    bool is_new_own = id_equal(line->author, s->self.id) && !s->has_entered;

    if (!peer || line->number <= peer->last_seen[CLASS_CHAT] ||
        frame_route(frame->kind) != ROUTE_CHAT || frame->kind == FRAME_EARLIER)
        return;
    /* It speaks of this room alone, and a porch's may be numbered above lines that are to come. */
    if (frame->kind == FRAME_KICKED ? is_carried : history_is_in_porch(s))
        return;
    if (frame->kind != FRAME_KICKED) {
        peer->last_seen[CLASS_CHAT] = line->number;
        s->history.has_carried |= !id_equal(line->room, s->keys.room);
        if (is_vouched || !sink->heeds || sink->heeds(sink->context, line->author)) {
            struct kept_line *kept = kept_add(&s->history.kept, line);
            kept->came_on = s->history.connection;
            meet(s, kept, poster, body);
        }
    }
    /* A kept identity on a machine whose clock went back must still number upwards. */
    for (size_t i = 0; is_new_own && i < CLASS_COUNT; i++)
        s->numbers->last_sent[i] = MAX(s->numbers->last_sent[i], line->number);
    sink->deliver(sink->context,
                  &(struct delivery){&author->person, *frame, !s->has_entered || is_carried,
                                     line->number, is_vouched});
}

/* Who else could carry a line that its author said in some other room, could put it in this one. */
static bool may_carry(const struct sealed *s, struct id poster, const struct signed_line *line)
{
    return id_equal(line->room, s->keys.room) || is_founder(s, poster) ||
           id_equal(poster, line->author);
}

static void take_earlier(struct sealed *s, struct span bytes, struct id poster, struct span body,
                         bool only_from_earlier_rooms)
{
    struct reader r = reader_over(bytes);
    struct signed_line line;
    struct frame frame;
    struct card author;

    reader_bytes(&r, line.room.bytes, ID_SIZE);
    reader_bytes(&r, line.author.bytes, ID_SIZE);
    line.number = reader_u64(&r);
    line.plain = reader_rest(&r);
    if (reader_finish(&r) || !may_carry(s, poster, &line) ||
        (only_from_earlier_rooms && id_equal(line.room, s->keys.room)))
        return;

    struct kept_line *kept = kept_find(&s->history.kept, line.author, line.number);
    struct post_head head = {line.author, CLASS_CHAT, line.number};
    if (kept && id_equal(kept->line.room, line.room) && span_equal(kept->line.plain, line.plain)) {
        meet(s, kept, poster, body);
    } else if (!post_verify(&head, line.room, line.plain, &author, &bytes) &&
               !frame_parse(bytes, &frame)) {
        if (kept)
            meet(s, kept, poster, body);
        else
            take_line(s, &line, &author, &frame, poster, body);
        frame_clear(&frame);
    }
}

static void take(struct sealed *s, struct id poster, struct span body, bool only_from_earlier_rooms)
{
    struct post_head head = {poster, CLASS_CHAT, post_number(body)};
    const struct sealed_peer *peer = sealed_find_peer(s, poster);
    struct buf plain = {0};
    struct card author;
    struct frame frame;
    struct span bytes;

    if (head.number && peer && head.number <= peer->last_seen[CLASS_CHAT]) {
        struct kept_line *kept = kept_find(&s->history.kept, poster, head.number);
        if (kept)
            kept->met_on = s->history.connection;
        return;
    }
    if (s->self.in_porch || (history_is_in_porch(s) && !is_founder(s, poster)))
        return;
    if (!post_open(&head, body, &s->keys, &author, &plain, &bytes) && !frame_parse(bytes, &frame)) {
        struct signed_line line = {s->keys.room, poster, head.number, buf_span(&plain)};
        if (head.number)
            take_line(s, &line, &author, &frame, poster, body);
        else if (frame.kind == FRAME_EARLIER)
            take_earlier(s, frame.bytes, poster, body, only_from_earlier_rooms);
        frame_clear(&frame);
    }
    buf_free(&plain);
}

void history_take(struct sealed *s, struct id poster, struct span body)
{
    struct buf *replayed = &s->history.replayed;

    if (s->stage == INSIDE) {
        s->history.position++;
        take(s, poster, body, false);
        return;
    }
    s->history.replayed_count++;
    if (replayed->len < REPLAYED_MAX) {
        buf_put_span(replayed, id_span(&poster));
        buf_put_sized(replayed, body);
    }
}

void history_welcomed(struct sealed *s, const struct relay_message *welcome, struct span rest)
{
    struct history *history = &s->history;
    struct reader r = reader_over(rest);
    bool is_same = id_equal(history->instance, welcome->id);

    history->connection++;
    history->had_lines = history->kept.count;
    history->forgotten = reader_u64(&r);
    history->replayed_count = 0;
    if (!is_same)
        history->position = UINT64_MAX;
    history->may_lack |= !is_same;
    history->opened_room = welcome->code & RELAY_WELCOME_OPENED;
    history->instance = welcome->id;
    buf_free(&history->replayed);
}

/* What the founder brought from earlier rooms goes first, whoever reached this one before it. */
static void replay(struct sealed *s, bool brought)
{
    for (struct reader r = reader_over(buf_span(&s->history.replayed)); r.left.len;) {
        struct id poster;
        reader_bytes(&r, poster.bytes, ID_SIZE);
        struct span body = reader_sized(&r, SIZE_MAX);
        if (!brought || (is_founder(s, poster) && !post_number(body)))
            take(s, poster, body, brought);
    }
}

static bool fits(const struct sealed *s, const struct kept_line *kept)
{
    return kept->body.len && 1 + ID_SIZE + kept->body.len <= s->message_max;
}

static void take_restored(struct sealed *s)
{
    for (struct reader r = reader_over(buf_span(&s->history.restored)); r.left.len && !r.failed;) {
        struct id poster;
        reader_bytes(&r, poster.bytes, ID_SIZE);
        /* The post itself is what a released client can read. It no longer opens after a move. */
        take(s, poster, reader_sized(&r, SIZE_MAX), false);
        take_earlier(s, reader_sized(&r, SIZE_MAX), s->self.id, SPAN_EMPTY, false);
    }
    buf_free_wiped(&s->history.restored);
}

static uint64_t count_replayed_and_held(const struct history *history)
{
    uint64_t count = 0;

    for (struct reader r = reader_over(buf_span(&history->replayed)); r.left.len;) {
        const struct kept_line *kept = history->kept.oldest;
        reader_span(&r, ID_SIZE);
        struct span body = reader_sized(&r, SIZE_MAX);
        while (kept && !span_equal(buf_span(&kept->body), body))
            kept = kept->next;
        count += kept && body.len;
    }
    return count;
}

/* The relay spares older lines from a flood, so what it has let go need not be the oldest. */
static void count_missed(struct history *history)
{
    bool may_have_missed = history->forgotten && history->position != UINT64_MAX;
    uint64_t not_new = may_have_missed ? history->forgotten + count_replayed_and_held(history) : 0;

    history->missed += not_new - MIN(not_new, history->position);
    history->position = history->forgotten + history->replayed_count;
}

void history_ready(struct sealed *s)
{
    struct history *history = &s->history;

    count_missed(history);
    take_restored(s);
    replay(s, true);
    replay(s, false);
    buf_free(&history->replayed);
    if (!history->may_lack || !history->opened_room)
        return;
    for (struct kept_line *kept = history->kept.oldest; kept; kept = kept->next) {
        if (!fits(s, kept))
            continue;
        sealed_tell_relay(s, (struct relay_message){RELAY_RESTORE, .id = kept->poster,
                                                    .body = buf_span(&kept->body)});
        kept->met_on = history->connection;
        history->position++;
    }
}

static void write_line(const struct signed_line *line, struct buf *out)
{
    buf_put_span(out, id_span(&line->room));
    buf_put_span(out, id_span(&line->author));
    buf_put_u64(out, line->number);
    buf_put_span(out, line->plain);
}

static void carry(struct sealed *s, const struct signed_line *line)
{
    struct buf bytes = {0};

    write_line(line, &bytes);
    sealed_post(s, &(struct post_head){s->self.id, CLASS_CHAT},
                &(struct frame){FRAME_EARLIER, .bytes = buf_span(&bytes)}, NULL);
    buf_free(&bytes);
}

static bool put_back(struct sealed *s, const struct kept_line *kept)
{
    const struct sealed_peer *founder = sealed_find_peer(s, s->envelope.founder);

    if (fits(s, kept) && id_equal(kept->poster, s->self.id))
        sealed_tell_relay(
            s, (struct relay_message){RELAY_POST, .code = CLASS_CHAT, buf_span(&kept->body)});
    /* A released founder brings nothing along, and the rest would come grouped by author. */
    else if (may_carry(s, s->self.id, &kept->line) &&
             (kept->body.len || (founder && founder->card.person.knocks)))
        carry(s, &kept->line);
    else
        return false;
    return true;
}

/* The first line that we held before this connection, and that the relay has too. */
static const struct kept_line *first_shared(const struct history *history)
{
    const struct kept_line *kept = history->kept.oldest;

    while (kept && (kept->came_on == history->connection || kept->met_on != history->connection))
        kept = kept->next;
    return kept;
}

static void tell_of_gap(struct sealed *s, bool may_have_gap)
{
    uint64_t missed = s->history.missed;
    struct why line;

    if (missed)
        why_write(&line, "%" PRIu64 " message%s missed: the relay keeps only recent chat", missed,
                  missed == 1 ? " was" : "s were");
    else
        why_write(&line, "some messages may have been missed: only recent chat is kept");
    if (missed || may_have_gap)
        s->envelope.sink.warn(s->envelope.sink.context, line.text);
    s->history.missed = 0;
    s->history.has_carried = false;
}

/* What this sends can be lost with the connection, so the next entering looks again. */
void history_recall(struct sealed *s)
{
    struct history *history = &s->history;
    const struct kept_line *shared = first_shared(history);
    bool is_before_shared = shared != NULL;

    tell_of_gap(s, history->may_lack && history->had_lines && !shared &&
                       (history->forgotten || history->has_carried));
    if (!history->may_lack)
        return;
    history->may_lack = history->opened_room && history->kept.count;
    for (const struct kept_line *kept = history->kept.oldest; kept; kept = kept->next) {
        is_before_shared &= kept != shared;
        /* Lines older than the relay's own would land after newer ones. */
        bool is_lacking =
            kept->met_on != history->connection && !is_before_shared && !history->forgotten;
        if (is_lacking || (is_founder(s, s->self.id) && !kept->body.len))
            history->may_lack |= put_back(s, kept);
    }
}

void history_moved(struct history *history)
{
    for (struct kept_line *kept = history->kept.oldest; kept; kept = kept->next)
        buf_free(&kept->body);
    history->missed = 0;
}

void sealed_save_chat(const struct envelope *envelope, struct buf *out)
{
    const struct sealed *s = (const struct sealed *)envelope;

    for (const struct kept_line *kept = s->history.kept.oldest; kept; kept = kept->next) {
        struct buf line = {0};

        write_line(&kept->line, &line);
        buf_put_span(out, id_span(&kept->poster));
        buf_put_sized(out, buf_span(&kept->body));
        buf_put_sized(out, buf_span(&line));
        buf_free_wiped(&line);
    }
}

void sealed_restore_chat(struct envelope *envelope, struct span saved)
{
    buf_put_span(&((struct sealed *)envelope)->history.restored, saved);
}

void history_free(struct history *history)
{
    buf_free_wiped(&history->restored);
    kept_clear(&history->kept);
    buf_free(&history->replayed);
}

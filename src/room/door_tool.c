/* A testbed for the browser page's tests, which play some of its members. Each line of input is an
 * order. It is answered by a line `NAME HEX` for each message from the relay, and an empty one.
 *
 *   step LINE          take a step of a scenario
 *   seat NAME [LABEL]  leave this member to the caller; answered by `invite TEXT` too
 *   open NAME ROOM     its connection begins
 *   send NAME HEX
 *   cut NAME
 */
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json_field.h"
#include "base/text.h"
#include "room/door_steps.h"

void step_failed(const struct step *step, const char *condition)
{
    fprintf(stderr, "'%s': %s\n%s", step->line, condition,
            step->who ? buf_text(&step->who->log) : "");
    _Exit(1);
}

static void seat(struct step *step, const char *name, const char *label)
{
    char *present = room_invite(step->bed->members[0].room, false);

    if (!step_member(step, name)) {
        struct bed_member *member = bed_add(step->bed, name, false);
        member->is_remote = true;
        bed_cut(member);
    }
    printf("invite %s\n", *label ? json_text_at(step->invites, label) : present);
    free(present);
}

static void send_hex(struct bed_member *member, const char *hex)
{
    struct buf bytes = {0};
    size_t len = strlen(hex) / 2;

    if (!sodium_hex2bin(buf_reserve(&bytes, len), len, hex, 2 * len, NULL, &bytes.len, NULL))
        parcel_push(&member->up, buf_span(&bytes));
    buf_free(&bytes);
}

static void obey(struct step *step, const char *line)
{
    char *order = text_next_word(&line);
    const char *rest = step->line = line + strspn(line, " ");
    char *name = text_next_word(&rest);
    struct bed_member *member = step_member(step, name);
    struct id room;

    rest += strspn(rest, " ");
    if (strcmp(order, "step") == 0)
        step_take(step);
    else if (strcmp(order, "seat") == 0)
        seat(step, name, rest);
    else if (member && strcmp(order, "open") == 0 && id_parse(rest, &room))
        bed_connect_to(member, room);
    else if (member && strcmp(order, "send") == 0)
        send_hex(member, rest);
    else if (member && strcmp(order, "cut") == 0)
        bed_cut(member);
    else
        step_failed(step, "no such order");
    free(order);
    free(name);
}

static void print_parcels(struct bed_member *member)
{
    for (struct parcel *parcel; (parcel = parcel_pop(&member->down)); free(parcel)) {
        printf("%s ", member->person.name);
        for (size_t i = 0; i < parcel->len; i++)
            printf("%02x", parcel->bytes[i]);
        putchar('\n');
    }
}

int main(int argc, char **argv)
{
    char *line = NULL;
    size_t size = 0;

    if (sodium_init() < 0)
        return 1;
    struct step step = {bed_new(), json_object()};
    step.bed->guarded = argc > 1 && strcmp(argv[1], "guarded") == 0;
    while (getline(&line, &size, stdin) > 0) {
        line[strcspn(line, "\n")] = '\0';
        obey(&step, line);
        bed_settle(step.bed);
        for (size_t i = 0; i < step.bed->count; i++)
            print_parcels(&step.bed->members[i]);
        putchar('\n');
        fflush(stdout);
    }
    free(line);
    json_decref(step.invites);
    bed_free(step.bed);
    return 0;
}

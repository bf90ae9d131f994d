/* fields.h: reading and making the JSON that classic programs exchange. */
#pragma once
#include <jansson.h>

#include "base/buf.h"
#include "base/json_field.h"

/* The longest token that hack-house's relay passes on. */
#define CLASSIC_TOKEN_MAX 262144
#define CLASSIC_ROOM_SALT_SIZE 16
/* The answers to a login that mean more than their status. */
#define CLASSIC_NAME_TAKEN "Username taken"
#define CLASSIC_ROOM_FULL "Clergy full"
#define CLASSIC_NO_SESSION "Invalid session"

/* NULL unless it is an object. Its strings may hold NUL. */
json_t *fields_parse(struct span text);
/* A text field with its length, past any NUL. */
struct span fields_span(const json_t *object, const char *name);
/* Appends a field's base64; false if it is no such thing. */
bool fields_bytes(const json_t *object, const char *name, struct buf *out);
/* A new string of base64, for json_pack's "o". */
json_t *fields_base64(struct span bytes);
/* Appends `value`, and takes it over. `flags` are json_dumps's. */
void fields_write(json_t *value, size_t flags, struct buf *out);

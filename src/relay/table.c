#include "relay/table.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define FIRST_SIZE 16

static struct table_entry **bucket(const struct table *table, const uint8_t *key)
{
    uint64_t hash;

    crypto_shorthash((uint8_t *)&hash, key, TABLE_KEY_SIZE, table->secret);
    return &table->buckets[hash & (table->size - 1)];
}

static void link_entry(struct table *table, struct table_entry *entry)
{
    struct table_entry **head = bucket(table, entry->key);

    entry->next = *head;
    *head = entry;
}

static void grow(struct table *table)
{
    struct table old = *table;

    table->size = old.size ? old.size * 2 : FIRST_SIZE;
    table->buckets = xcalloc(table->size, sizeof *table->buckets);
    randombytes_buf(table->secret, sizeof table->secret);
    for (size_t i = 0; i < old.size; i++) {
        for (struct table_entry *entry = old.buckets[i], *next; entry; entry = next) {
            next = entry->next;
            link_entry(table, entry);
        }
    }
    free(old.buckets);
}

struct table_entry *table_find(const struct table *table, const uint8_t key[TABLE_KEY_SIZE])
{
    struct table_entry *entry = table->count ? *bucket(table, key) : NULL;

    while (entry && memcmp(entry->key, key, TABLE_KEY_SIZE) != 0)
        entry = entry->next;
    return entry;
}

void table_add(struct table *table, struct table_entry *entry)
{
    if (table->count++ == table->size)
        grow(table);
    link_entry(table, entry);
}

void table_remove(struct table *table, struct table_entry *entry)
{
    UNLINK(bucket(table, entry->key), entry);
    table->count--;
}

void table_clear(struct table *table)
{
    free(table->buckets);
    *table = (struct table){0};
}

/* table.h: a hash table of entries that their owners embed, under 16-byte keys that strangers may
 * choose. Start from {0}. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#define TABLE_KEY_SIZE 16

struct table_entry {
    struct table_entry *next;
    uint8_t key[TABLE_KEY_SIZE];
};

struct table {
    struct table_entry **buckets;
    size_t size, count;
    uint8_t secret[16];
};

struct table_entry *table_find(const struct table *table, const uint8_t key[TABLE_KEY_SIZE]);
void table_add(struct table *table, struct table_entry *entry);
void table_remove(struct table *table, struct table_entry *entry);
/* Frees the table's own memory, and not its entries. */
void table_clear(struct table *table);

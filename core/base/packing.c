/* Each group of words becomes a word of tags, two bits each, and then what the tags call for. The
 * bytes after the last whole word are copied. */
#include "base/packing.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

enum {
    WORD = sizeof(uint64_t),
    GROUP = 32,
    SIGHTINGS = 1 << 13
};

typedef enum tag {
    ZERO,
    REPEATED, /* how many words back it stands, in two bytes */
    NARROW,   /* two halves of two bytes each */
    LITERAL
} tag;

static const uint64_t narrow_bits = 0x0000FFFF0000FFFF;

static uint64_t word_at(const char *bytes, size_t index) {
    uint64_t word = 0;
    memcpy(&word, bytes + index * WORD, WORD);
    return word;
}

static void put(unsigned char **code, const void *bytes, size_t size) {
    memcpy(*code, bytes, size);
    *code += size;
}

static void take(const unsigned char **code, void *bytes, size_t size) {
    memcpy(bytes, *code, size);
    *code += size;
}

/* `sightings` gives, by hash, the low bits of the index of the last such word. */
static tag pack_word(const char *bytes, size_t index, uint16_t *sightings, unsigned char **code) {
    uint64_t word = word_at(bytes, index);
    if (word == 0)
        return ZERO;
    uint16_t *sighting = &sightings[(qd_hash_mix(0, word) >> 32) % SIGHTINGS];
    uint16_t distance = (uint16_t)(index - *sighting);
    *sighting = (uint16_t)index;
    if (distance > 0 && word_at(bytes, index - distance) == word) {
        put(code, &distance, sizeof distance);
        return REPEATED;
    }
    if ((word & narrow_bits) == word) {
        put(code, &(uint32_t){(uint32_t)(word | word >> 16)}, sizeof(uint32_t));
        return NARROW;
    }
    put(code, &word, WORD);
    return LITERAL;
}

bool qd_pack(const char *bytes, size_t size, qd_packed *packed) {
    unsigned char *start = malloc(size + size / GROUP + WORD), *code = start;
    if (!start)
        return false;
    uint16_t sightings[SIGHTINGS] = {0};
    size_t count = size / WORD;
    for (size_t first = 0; first < count; first += GROUP) {
        unsigned char *head = code;
        uint64_t tags = 0;
        code += WORD;
        for (size_t k = 0; k < GROUP && first + k < count; k++)
            tags |= (uint64_t)pack_word(bytes, first + k, sightings, &code) << 2 * k;
        put(&head, &tags, WORD);
    }
    put(&code, bytes + count * WORD, size % WORD);

    /* A block of its own, since shrinking this one would leave the heap full of holes. */
    size_t code_size = (size_t)(code - start);
    *packed = (qd_packed){malloc(code_size + 1), code_size, size};
    if (packed->code)
        memcpy(packed->code, start, code_size);
    free(start);
    return packed->code != NULL;
}

static uint64_t unpack_word(tag kind, const char *bytes, size_t index, const unsigned char **code) {
    uint16_t distance = 0;
    uint32_t halves = 0;
    uint64_t word = 0;
    switch (kind) {
    case ZERO: return 0;
    case REPEATED: take(code, &distance, sizeof distance); return word_at(bytes, index - distance);
    case NARROW:
        take(code, &halves, sizeof halves);
        return (halves | (uint64_t)halves << 16) & narrow_bits;
    default: take(code, &word, WORD); return word;
    }
}

void qd_unpack(const qd_packed *packed, char *bytes) {
    const unsigned char *code = packed->code;
    size_t count = packed->size / WORD;
    uint64_t tags = 0;
    for (size_t index = 0; index < count; index++, tags >>= 2) {
        if (index % GROUP == 0)
            take(&code, &tags, WORD);
        uint64_t word = unpack_word(tags & 3, bytes, index, &code);
        memcpy(bytes + index * WORD, &word, WORD);
    }
    take(&code, bytes + count * WORD, packed->size % WORD);
}

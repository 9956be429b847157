#include "sheet.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

enum {
    PIECE_BYTES = 1 << 16
};

typedef struct scanner {
    qd_sheet_visitor *visit;
    void *context;
    qd_bytes letters; /* the cells of this row, each with its terminator */
    QD_VECTOR(char *) cells;
    size_t seen, filled, number;
    bool after_return, stopped, exhausted;
} scanner;

static bool is_blank(char letter) {
    return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n';
}

static void take_cell(void *cell, size_t length, void *context) {
    scanner *self = context;
    const char *text = cell;
    for (; length > 0 && is_blank(*text); length--)
        text++;
    while (length > 0 && is_blank(text[length - 1]))
        length--;
    if (!QD_RESERVE(&self->letters, self->letters.count + length + 1)) {
        self->stopped = self->exhausted = true;
        return;
    }
    for (size_t i = 0; i < length; i++)
        self->letters.items[self->letters.count++] = (char)(text[i] ? text[i] : '?');
    self->letters.items[self->letters.count++] = '\0';
    self->seen++;
    if (length > 0)
        self->filled = self->seen;
}

static void take_row(int ending, void *context) {
    scanner *self = context;
    self->number += !(ending == '\n' && self->after_return && self->seen == 0);
    self->after_return = ending == '\r';
    if (!QD_RESERVE(&self->cells, self->filled))
        self->stopped = self->exhausted = true;
    if (self->filled > 0 && !self->stopped) {
        char *cell = self->letters.items;
        for (size_t i = 0; i < self->filled; i++, cell += strlen(cell) + 1)
            self->cells.items[i] = cell;
        qd_sheet_row row = {self->number, self->cells.items, self->filled};
        self->stopped = !self->visit(self->context, &row);
    }
    self->letters.count = self->seen = self->filled = 0;
}

qd_status qd_sheet_scan(const qd_bytes *text, char separator, qd_sheet_visitor *visit,
                        void *context, qd_error *error) {
    scanner self = {.visit = visit, .context = context};
    struct csv_parser parser;
    (void)csv_init(&parser, CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_blk_size(&parser, PIECE_BYTES);
    size_t done = text->count >= 3 && memcmp(text->items, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    for (; done < text->count && !self.stopped; done += PIECE_BYTES) {
        size_t count = text->count - done < PIECE_BYTES ? text->count - done : PIECE_BYTES;
        if (csv_parse(&parser, text->items + done, count, take_cell, take_row, &self) != count)
            self.stopped = self.exhausted = true;
    }
    (void)csv_fini(&parser, take_cell, take_row, &self);
    csv_free(&parser);
    free(self.letters.items);
    free(self.cells.items);
    return self.exhausted ? qd_out_of_memory(error) : QD_OK;
}

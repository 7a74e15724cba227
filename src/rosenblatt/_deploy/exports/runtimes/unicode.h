#ifndef RB_MAX_TEXT
#define RB_MAX_TEXT (UINTPTR_MAX > 0xFFFFFFFF ? 8000 : 1000)
#endif
#if RB_MAX_TEXT > 28000
#error "The longest text can be at most 28000 bytes."
#endif

/* A text on its way to Unicode's form NFKC, and then to its folded form. */
typedef struct {
    int32_t waiting[32]; /* a character and its marks, which may yet be reordered and composed */
    int waiting_count, is_full;
    size_t size;
    char bytes[RB_MAX_TEXT + 1];
} rb_folded;

/* The last of some rising code points that is not above this one, or else the first. */
static inline int32_t rb_range_of(const uint32_t *firsts, int32_t count, int32_t code) {
    int32_t low = 0, high = count;
    while (high - low > 1) {
        int32_t middle = (low + high) / 2;
        if (firsts[middle] <= (uint32_t)code) low = middle;
        else high = middle;
    }
    return low;
}

static inline int rb_value_of(const rb_ranges *ranges, int32_t code) {
    return ranges->values[rb_range_of(ranges->firsts, ranges->count, code)];
}

/* The code point's string, up to *end; or NULL if it has none. */
static inline const char *rb_mapped(const rb_mapping *mapping, int32_t code, const char **end) {
    int32_t run = rb_range_of(mapping->firsts, mapping->count, code);
    int32_t at = mapping->starts[run] + code - (int32_t)mapping->firsts[run];
    if (at < mapping->starts[run] || at >= mapping->starts[run + 1]) return NULL;
    *end = mapping->bytes + mapping->offsets[at + 1];
    return mapping->bytes + mapping->offsets[at];
}

/* The one code point that two make, or 0. Hangul composes by arithmetic. */
static inline int32_t rb_composite(int32_t first, int32_t second) {
    if (first >= 0x1100 && first <= 0x1112 && second >= 0x1161 && second <= 0x1175) {
        return 0xAC00 + ((first - 0x1100) * 21 + second - 0x1161) * 28;
    }
    if (first >= 0xAC00 && first <= 0xD7A3 && second >= 0x11A8 && second <= 0x11C2) {
        return (first - 0xAC00) % 28 ? 0 : first + second - 0x11A7;
    }
    int32_t count = (int32_t)(sizeof rb_pair_firsts / sizeof *rb_pair_firsts);
    int32_t at = rb_range_of(rb_pair_firsts, count, first);
    for (; at >= 0 && rb_pair_firsts[at] == (uint32_t)first; at--) {
        if (rb_pair_seconds[at] == (uint32_t)second) return (int32_t)rb_pair_composites[at];
    }
    return 0;
}

static inline void rb_write_byte(rb_folded *out, int byte) {
    if (out->size < RB_MAX_TEXT) out->bytes[out->size++] = (char)byte;
    else out->is_full = 1;
}

static inline void rb_write_folded(rb_folded *out, int32_t code) {
    const char *end = NULL, *folded = rb_mapped(&rb_folds, code, &end);
    if (folded) {
        while (folded < end) rb_write_byte(out, *folded++);
        return;
    }
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    rb_write_byte(out, more ? 0xFF80 >> more | code >> 6 * more : code);
    while (more--) rb_write_byte(out, 0x80 | (code >> 6 * more & 0x3F));
}

/* Compose the waiting character with each mark that no other blocks. */
static inline void rb_compose_waiting(rb_folded *out) {
    int kept = out->waiting_count > 0, last_class = 0;
    for (int at = 1; at < out->waiting_count; at++) {
        int32_t mark = out->waiting[at];
        int mark_class = rb_value_of(&rb_combining_classes, mark);
        int32_t composite = last_class < mark_class ? rb_composite(out->waiting[0], mark) : 0;
        if (composite) {
            out->waiting[0] = composite;
        } else {
            out->waiting[kept++] = mark;
            last_class = mark_class;
        }
    }
    out->waiting_count = kept;
}

static inline void rb_write_waiting(rb_folded *out) {
    for (int at = 0; at < out->waiting_count; at++) rb_write_folded(out, out->waiting[at]);
    out->waiting_count = 0;
}

/* Take the next code point of the decomposed text. */
static inline void rb_take(rb_folded *out, int32_t code) {
    int code_class = rb_value_of(&rb_combining_classes, code);
    if (!code_class) {
        rb_compose_waiting(out);
        int32_t composite = out->waiting_count == 1 ? rb_composite(out->waiting[0], code) : 0;
        if (!composite) rb_write_waiting(out);
        out->waiting[0] = composite ? composite : code;
        out->waiting_count = 1;
    } else if (out->waiting_count == (int)(sizeof out->waiting / sizeof *out->waiting)) {
        out->is_full = 1;
    } else {
        int at = out->waiting_count++;
        for (; at && rb_value_of(&rb_combining_classes, out->waiting[at - 1]) > code_class; at--) {
            out->waiting[at] = out->waiting[at - 1];
        }
        out->waiting[at] = code;
    }
}

/* Fold some valid UTF-8: no case, and no variant forms. Returns 0, or an error. */
static inline int rb_fold(const char *text, const char *end, rb_folded *out) {
    out->size = 0;
    out->waiting_count = out->is_full = 0;
    /* ASCII needs no tables, unless a mark may follow it. */
    for (; text < end && !((text[0] | text[1]) & 0x80); text++) {
        rb_write_byte(out, *text >= 'A' && *text <= 'Z' ? *text | 0x20 : *text);
    }
    while (text < end) {
        int32_t code = rb_decode(&text);
        const char *parts_end = NULL, *parts = rb_mapped(&rb_decompositions, code, &parts_end);
        if (!parts) rb_take(out, code);
        while (parts && parts < parts_end) rb_take(out, rb_decode(&parts));
    }
    rb_compose_waiting(out);
    rb_write_waiting(out);
    out->bytes[out->size] = 0;
    return out->is_full ? RB_TEXT_TOO_LONG : 0;
}

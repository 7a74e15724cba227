/* A text's units, from which its terms are cut. They are words, each with a space after it; or
 * else characters, with a 0 after each piece. */
typedef struct {
    size_t size;
    char bytes[RB_MAX_TEXT * 7 / 3 + 8];
} rb_units;

/* What a text's terms add to the scores, before they are scaled to length 1. */
typedef struct {
    double sums[RB_SCORES], squares;
    int known; /* whether it has a term that the model knows */
} rb_totals;

/* The class of the character at *text, which then moves past it: a space for a gap, l a letter,
 * s a symbol, u a letter of a script without spaces, m a mark, and f half of a flag. */
static inline int rb_next_class(const char **text) {
    if (**text & 0x80) return rb_value_of(&rb_classes, rb_decode(text));
    return rb_ascii_classes[*(*text)++ & 0x7F];
}

/* Move past a character, if it has one of these two classes. */
static inline int rb_accept(const char **text, int one, int other) {
    const char *next = *text;
    int found = *next ? rb_next_class(&next) : ' ';
    if (found == one || found == other) *text = next;
    return *text == next && found != ' ';
}

/* Move past a token or a gap, and return the class of its first character. */
static inline int rb_next_token(const char **text) {
    int first = rb_next_class(text), inside = first == 'l' || first == 'm' ? 'l' : 'm';
    while (inside == 'l' && **text >= 'a' && **text <= 'z') ++*text; /* the usual case, quickly */
    if (first == 'f') rb_accept(text, 'f', 'f');
    while (first != ' ' && rb_accept(text, inside, 'm')) continue;
    return first;
}

static inline void rb_append(rb_units *units, const char *start, const char *end, char after) {
    memcpy(units->bytes + units->size, start, (size_t)(end - start));
    units->size += (size_t)(end - start);
    units->bytes[units->size++] = after;
    units->bytes[units->size] = 0;
}

static inline size_t rb_unit_end(const rb_bag *bag, const rb_units *units, size_t at) {
    if (bag->characters) while ((units->bytes[++at] & 0xC0) == 0x80) continue;
    else while (units->bytes[at++] != ' ') continue;
    return at;
}

/* The end of the term of so many units that starts here, or 0 if there is none. */
static inline size_t rb_term_end(const rb_bag *bag, const rb_units *units, size_t at, int length) {
    for (; length && units->bytes[at]; length--) at = rb_unit_end(bag, units, at);
    return length ? 0 : at;
}

/* Add a term that occurs so many times. An unknown one has the place -1. */
static inline void rb_add_term(const rb_bag *bag, int32_t place, int count, rb_totals *totals) {
    double value = bag->rows ? 0 : 1;
    if (bag->rows && place >= 0) {
        value = 1 + log((1 + bag->texts) / (1.0 + bag->rows[place]));
        if (count > 1) value *= 1 + log((double)count);
    }
    if (place >= 0) rb_add(bag->place + place, value, totals->sums);
    totals->known |= place >= 0;
    totals->squares += value * value;
}

/* Add the terms of so many units. A hash table counts them, as each is added only once. */
static inline void rb_add_terms(const rb_bag *bag, const rb_units *units, int length, rb_totals *totals) {
    struct { uint16_t start, count; } slots[RB_MAX_TEXT * 3 / 2 + 8];
    uint32_t slot_count = (uint32_t)(sizeof slots / sizeof *slots);
    size_t space = !bag->characters; /* after a word, which is no part of the term */
    if (units->size < slot_count) slot_count = (uint32_t)units->size + 1;
    memset(slots, 0, slot_count * sizeof *slots);
    for (size_t start = 0; start < units->size; start = rb_unit_end(bag, units, start)) {
        size_t end = rb_term_end(bag, units, start, length), size = end - start;
        if (!end) continue;
        const char *term = units->bytes + start;
        uint32_t hash = rb_hash(term, size - space), at = rb_bucket_of(hash, slot_count);
        while (slots[at].count && !rb_equal(units->bytes + slots[at].start, term, size)) {
            at = at + 1 == slot_count ? 0 : at + 1;
        }
        if (slots[at].count++) continue;
        slots[at].start = (uint16_t)start;
        if (!bag->rows) rb_add_term(bag, rb_find_by(hash, bag->terms, term, size - space), 1, totals);
    }
    for (uint32_t at = 0; bag->rows && at < slot_count; at++) { /* TF-IDF waits for the counts */
        if (!slots[at].count) continue;
        size_t start = slots[at].start, size = rb_term_end(bag, units, start, length) - start - space;
        rb_add_term(bag, rb_find(bag->terms, units->bytes + start, size), slots[at].count, totals);
    }
}

/* The words; or with `pairs`, each two neighbours in a script without spaces.
 * Returns whether there are such pairs. */
static inline int rb_cut_words(const char *text, int pairs, rb_units *units) {
    const char *unspaced = NULL; /* the token before, if it is of such a script */
    int has_pairs = 0;
    units->size = 0;
    while (*text) {
        const char *start = text;
        int first = rb_next_token(&text);
        if (!pairs && first != ' ') rb_append(units, start, text, ' ');
        if (pairs && first == 'u' && unspaced) rb_append(units, unspaced, text, ' ');
        has_pairs |= first == 'u' && unspaced;
        unspaced = first == 'u' ? start : NULL;
    }
    return has_pairs;
}

/* Each piece between spaces, folded, with a space at either end. Returns 0, or an error. */
static inline int rb_cut_pieces(const char *text, const char *end, rb_folded *folded, rb_units *units) {
    size_t total = 0;
    units->size = 0;
    for (const char *stop; text < end; text = stop + 1) {
        stop = text + strcspn(text, " \t\n\v\f\r");
        if (rb_fold(text, stop < end ? stop : end, folded)) return RB_TEXT_TOO_LONG;
        if (!folded->size) continue;
        if ((total += folded->size + 1) > RB_MAX_TEXT + 1) return RB_TEXT_TOO_LONG;
        units->bytes[units->size++] = ' ';
        rb_append(units, folded->bytes, folded->bytes + folded->size, ' ');
        units->bytes[++units->size] = 0;
    }
    return 0;
}

static inline int rb_is_digit(char c) { return c >= '0' && c <= '9'; }

/* Whether it is an ASCII letter or digit, or one of the `others`. */
static inline int rb_is_among(char c, const char *others) {
    return rb_is_digit(c) || ((c | 32) >= 'a' && (c | 32) <= 'z') || (c && strchr(others, c));
}

/* The length of the address or the long number at text[at], or 0. An address has no `digits`. */
static inline size_t rb_personal(const char *text, size_t at, size_t size, int *digits) {
    size_t end = at, domain;
    *digits = 0;
    if (!at || !rb_is_among(text[at - 1], "_.%+-")) {
        while (end < size && end - at < 64 && rb_is_among(text[end], "_.%+-")) end++;
        if (end > at && end + 1 < size && text[end] == '@' && rb_is_among(text[end + 1], "")) {
            for (domain = ++end; end < size && end - domain < 255 && rb_is_among(text[end], ".-");) end++;
            return end - at;
        }
    }
    for (end = at; end < size && *digits < 40; ++*digits) {
        size_t gap = end > at && end + 1 < size && (text[end] == ' ' || text[end] == '-');
        if (!rb_is_digit(text[end + gap])) break;
        end += gap + 1;
    }
    return *digits >= 7 ? end - at : 0;
}

/* Copy the text, with a word such as 11_digits for each of those that is not `recurring`.
 * Returns the copy's size, which is over RB_MAX_TEXT if it had no room. */
static inline size_t rb_mask(const rb_dictionary *recurring, const char *text, size_t size, char *out) {
    size_t written = 0;
    for (size_t at = 0; at < size && written <= RB_MAX_TEXT;) {
        int digits;
        size_t length = rb_personal(text, at, size, &digits);
        if (!length || rb_find(recurring, text + at, length) >= 0) {
            for (size_t end = at + (length ? length : 1); at < end;) out[written++] = text[at++];
            continue;
        }
        out[written++] = ' ';
        if (digits > 9) out[written++] = (char)('0' + digits / 10);
        if (digits) out[written++] = (char)('0' + digits % 10);
        for (const char *shape = digits ? "_digits " : "e_mail "; *shape;) out[written++] = *shape++;
        at += length;
    }
    out[written] = 0;
    return written;
}

/* Add a text's terms to the sums. Returns 0, or an error. */
static inline int rb_add_bag(const rb_bag *bag, const char *cell, double *sums, int *known) {
    const char *text;
    size_t size;
    rb_folded folded;
    rb_units units;
    rb_totals totals = {{0}, 0, 0};
    if (rb_trim(cell, &text, &size)) return RB_NOT_UTF8;
    if (size > RB_MAX_TEXT) return RB_TEXT_TOO_LONG;
    if (rb_find(&rb_missing_words, text, size) >= 0) return 0;
    char masked[RB_MAX_TEXT + 328]; /* with room for one more address */
    if (bag->recurring && strpbrk(text, "@0123456789")) {
        if ((size = rb_mask(bag->recurring, text, size, masked)) > RB_MAX_TEXT) return RB_TEXT_TOO_LONG;
        text = masked;
    }
    if (bag->characters) {
        if (rb_cut_pieces(text, text + size, &folded, &units)) return RB_TEXT_TOO_LONG;
    } else {
        if (rb_fold(text, text + size, &folded)) return RB_TEXT_TOO_LONG;
        if (rb_cut_words(folded.bytes, 0, &units)) {
            rb_cut_words(folded.bytes, 1, &units);
            rb_add_terms(bag, &units, 1, &totals);
            rb_cut_words(folded.bytes, 0, &units);
        }
    }
    for (int length = bag->shortest; length <= bag->longest; length++) {
        rb_add_terms(bag, &units, length, &totals);
    }
    *known |= totals.known;
    double scale = totals.squares > 0 ? 1 / sqrt(totals.squares) : 0;
    for (int plane = 0; plane < RB_SCORES; plane++) sums[plane] += totals.sums[plane] * scale;
    return 0;
}

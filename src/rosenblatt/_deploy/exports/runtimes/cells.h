/* The loop has no branch, which is faster. The lengths are padded to whole eights for it. */
static inline uint32_t rb_start_of(const rb_runs *runs, uint32_t at) {
    const uint16_t *lengths = runs->lengths + at / 8 * 8;
    uint32_t start = runs->marks[at / 8];
    for (uint32_t before = 0; before < 8; before++) start += lengths[before] * (before < at % 8);
    return start;
}

/* FNV-1a, with its bits mixed once more. */
static inline uint32_t rb_hash(const char *bytes, size_t size) {
    uint32_t hash = 2166136261u;
    for (size_t at = 0; at < size; at++) hash = (hash ^ (uint8_t)bytes[at]) * 16777619u;
    return hash * 2654435761u;
}

static inline uint32_t rb_bucket_of(uint32_t hash, uint32_t count) {
    return (uint32_t)((uint64_t)hash * count >> 32);
}

/* On short strings this is faster than a call to memcmp. */
static inline int rb_equal(const char *first, const char *second, size_t size) {
    while (size && *first++ == *second++) size--;
    return !size;
}

/* The place of the string, which has this hash; or -1. */
static inline int32_t rb_find_by(uint32_t hash, const rb_dictionary *known, const char *bytes, size_t size) {
    uint32_t bucket = rb_bucket_of(hash, known->bucket_count);
    uint32_t at = rb_start_of(&known->buckets, bucket), end = at + known->buckets.lengths[bucket];
    for (; at < end; at++) {
        if (known->strings.lengths[at] != size) continue;
        if (rb_equal(known->bytes + rb_start_of(&known->strings, at), bytes, size)) return (int32_t)at;
    }
    return -1;
}

static inline int32_t rb_find(const rb_dictionary *known, const char *bytes, size_t size) {
    return rb_find_by(rb_hash(bytes, size), known, bytes, size);
}

/* How many of some rising numbers are below x. */
static inline int32_t rb_count_below(const double *rising, int32_t count, double x) {
    int32_t low = 0, high = count;
    while (low < high) {
        int32_t middle = (low + high) / 2;
        if (rising[middle] < x) low = middle + 1;
        else high = middle;
    }
    return low;
}

/* The code point at *text, which then moves past it. -1 if the bytes are not UTF-8. */
static inline int32_t rb_decode(const char **text) {
    static const int32_t least[] = {0, 0x80, 0x800, 0x10000};
    int32_t code = (uint8_t)*(*text)++;
    if (code < 0x80) return code;
    if (code < 0xC0 || code > 0xF4) return -1;
    int more = code < 0xE0 ? 1 : code < 0xF0 ? 2 : 3;
    code &= 0x3F >> more;
    for (int at = 0; at < more; at++) {
        if ((**text & 0xC0) != 0x80) return -1;
        code = code << 6 | (*(*text)++ & 0x3F);
    }
    return code < least[more] || code > 0x10FFFF || code >> 11 == 0x1B ? -1 : code;
}

static inline int rb_is_space(int32_t code) {
    if (code < 0x80) return (code >= '\t' && code <= '\r') || (code >= 0x1C && code <= ' ');
    return code == 0x85 || code == 0xA0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200A) ||
           code == 0x2028 || code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
}

/* Find a cell's text without the white space at its ends. Returns 0, or an error. */
static inline int rb_trim(const char *cell, const char **text, size_t *size) {
    *text = "";
    *size = 0;
    while (cell && *cell) {
        const char *start = cell;
        int32_t code = rb_decode(&cell);
        if (code < 0) return RB_NOT_UTF8;
        if (rb_is_space(code)) continue;
        if (!*size) *text = start;
        *size = (size_t)(cell - *text);
    }
    return 0;
}

/* digits * 10^power. A second double carries the rounding error, as a cell that equals a threshold
 * must stay equal to it. strtod would allocate on small machines, and it obeys the locale. */
static inline double rb_scaled(uint64_t digits, int32_t power) {
    double high = (double)digits, low = (double)(int64_t)(digits - (uint64_t)high);
    while (power && isfinite(high)) {
        int32_t step = power > 22 ? 22 : power < -22 ? -22 : power;
        double factor = 1;
        for (int32_t at = step < 0 ? -step : step; at; at--) factor *= 10;
        double next = step > 0 ? high * factor : high / factor;
        if (step > 0) low = fma(high, factor, -next) + low * factor;
        else low = (fma(-next, factor, high) + low) / factor;
        high = next;
        power -= step;
    }
    return high + low;
}

/* A number such as -1.5e3. Anything else gives NAN. */
static inline double rb_parse(const char *text, size_t size) {
    const char *end = text + size;
    uint64_t digits = 0;
    int32_t power = 0, exponent = 0;
    int has_digits = 0, has_point = 0, is_negative = size && *text == '-';
    if (size && (*text == '-' || *text == '+')) text++;
    for (; text < end && (*text | 0x20) != 'e'; text++) {
        if (*text == '.' && !has_point++) continue;
        if (*text < '0' || *text > '9') return NAN;
        has_digits = 1;
        power -= has_point;
        if (digits < 1000000000000000000u) digits = digits * 10 + (uint64_t)(*text - '0');
        else power++;
    }
    if (text < end) {
        int sign = ++text < end && *text == '-' ? -1 : 1;
        if (text < end && (*text == '-' || *text == '+')) text++;
        if (text == end || end - text > 4) return NAN;
        for (; text < end; text++) {
            if (*text < '0' || *text > '9') return NAN;
            exponent = exponent * 10 + sign * (*text - '0');
        }
    }
    return has_digits ? (is_negative ? -1 : 1) * rb_scaled(digits, power + exponent) : NAN;
}

/* Read a numeric cell, with NAN for a missing one. Returns 0, or an error. */
static inline int rb_read_number(const rb_cell *cell, double *number) {
    const char *text;
    size_t size;
    *number = cell->number;
    if (cell->text) {
        if (rb_trim(cell->text, &text, &size)) return RB_NOT_UTF8;
        int is_missing = rb_find(&rb_missing_numbers, text, size) >= 0;
        *number = is_missing ? NAN : rb_parse(text, size);
        if (!is_missing && isnan(*number)) return RB_NOT_A_NUMBER;
    }
    for (int at = 0; at < RB_MISSING_VALUES; at++) {
        if (*number == rb_missing_values[at]) *number = NAN;
    }
    return isinf(*number) ? RB_NOT_A_NUMBER : 0;
}

/* A trimmed category's level, or -1. */
static inline int32_t rb_level_of(const rb_spellings *known, const char *text, size_t size) {
    char key[RB_LONGEST_KEY];
    int32_t at = rb_find(&known->exact, text, size);
    if (at >= 0) return known->exact_levels[at];
    size_t key_size = size > 1 && text[size - 1] == '.' ? size - 1 : size;
    if (key_size <= sizeof key) {
        for (size_t i = 0; i < key_size; i++) {
            key[i] = text[i] >= 'A' && text[i] <= 'Z' ? (char)(text[i] | 0x20) : text[i];
        }
        if (key_size && (at = rb_find(&known->by_key, key, key_size)) >= 0) return known->key_levels[at];
    }
    double number = rb_parse(text, size);
    at = rb_count_below(known->numbers, known->number_count, number);
    return at < known->number_count && known->numbers[at] == number ? known->number_levels[at] : -1;
}

/* Add a feature's weights, times its value, to the sums. */
static inline void rb_add(int32_t place, double value, double *sums) {
    uint32_t at = rb_start_of(&rb_weight_rows, (uint32_t)place);
    uint32_t count = rb_weight_rows.lengths[place], end = at + count;
    value *= rb_step;
    if (count == RB_SCORES) { /* a compiler can add a full row two weights at a time */
        const rb_weight *row = rb_weights + at;
        for (int plane = 0; plane < RB_SCORES / 2 * 2; plane++) sums[plane] += value * row[plane];
        if (RB_SCORES % 2) sums[RB_SCORES - 1] += value * row[RB_SCORES - 1];
    } else {
        for (; RB_SCORES > 1 && at < end; at++) sums[rb_planes[at]] += value * rb_weights[at];
    }
}

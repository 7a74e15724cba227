/* Read so many digits, after one of the `marks` if there are any. Returns -1 if they are not there. */
static inline int rb_field(const char **text, const char *marks, int digits) {
    const char *at = *text;
    int value = 0;
    if (*marks && !(*at && strchr(marks, *at++))) return -1;
    for (; digits--; at++) {
        if (*at < '0' || *at > '9') return -1;
        value = 10 * value + *at - '0';
    }
    *text = at;
    return value;
}

/* Read an ISO date as its hour, weekday, month and days since 1970, which are NAN if it is missing.
 * Returns 0, or an error. */
static inline int rb_read_date(const char *cell, double parts[4]) {
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    const char *text;
    size_t size;
    parts[0] = parts[1] = parts[2] = parts[3] = NAN;
    if (rb_trim(cell, &text, &size)) return RB_NOT_UTF8;
    if (!size || rb_find(&rb_missing_numbers, text, size) >= 0) return 0;
    const char *end = text + size;
    long year = rb_field(&text, "", 4);
    int month = rb_field(&text, "-", 2), day = rb_field(&text, "-", 2), hour = 0, minute = 0;
    int is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (year < 1 || month < 1 || month > 12 || day < 1) return RB_NOT_A_DATE;
    if (day > lengths[month - 1] + (month == 2 && is_leap)) return RB_NOT_A_DATE;
    double seconds = 0;
    if (text < end) {
        hour = rb_field(&text, "T ", 2);
        minute = rb_field(&text, ":", 2);
        if (*text == ':' && (seconds = rb_field(&text, ":", 2)) < 0) return RB_NOT_A_DATE;
        if (*text == '.') {
            for (double step = 0.1; *++text >= '0' && *text <= '9'; step /= 10) seconds += step * (*text - '0');
        }
        if (*text == '+' || *text == '-') {
            int sign = *text == '+' ? 1 : -1, hours = rb_field(&text, "+-", 2);
            int minutes = text < end ? rb_field(&text, *text == ':' ? ":" : "", 2) : 0;
            seconds -= sign * (3600.0 * hours + 60 * minutes);
        } else {
            text += *text == 'Z';
        }
    }
    if (text != end || hour < 0 || hour > 23 || minute < 0 || minute > 59) return RB_NOT_A_DATE;
    year -= month <= 2; /* a year that starts in March ends with its leap day */
    long days = 365 * year + year / 4 - year / 100 + year / 400 + (153 * ((month + 9) % 12) + 2) / 5 + day - 719469;
    parts[0] = hour;
    parts[1] = (double)((days % 7 + 10) % 7);
    parts[2] = month;
    parts[3] = (double)days + (3600.0 * hour + 60 * minute + seconds) / 86400;
    return 0;
}

/* Work out the numbers that come from dates. Returns 0, or an error. */
static inline int rb_read_parts(const rb_cell *record, double *numbers) {
    for (const rb_part *part = rb_parts; part->column >= 0; part++) {
        double own[4], other[4];
        int error = rb_read_date(record[part->column].text, own);
        if (!error && part->kind == 3) error = rb_read_date(record[part->other].text, other);
        if (error) return error;
        numbers[part - rb_parts] = part->kind == 3 ? other[3] - own[3] : own[part->kind];
    }
    return 0;
}

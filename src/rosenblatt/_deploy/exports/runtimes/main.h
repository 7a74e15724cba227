#ifdef ROSENBLATT_MAIN
#include <stdio.h>

static char rb_line[1 << 20];
static char *rb_fields[1 << 16];

/* Split the next line at its tabs. Returns the number of fields: 0 at the end of the input, and -1
 * for a line that is too long or is not text. */
static int rb_read_line(void) {
    size_t size = 0;
    int count = 1, is_bad = 0, byte = getchar();
    if (byte == EOF) return 0;
    rb_fields[0] = rb_line;
    for (; byte != EOF && byte != '\n'; byte = getchar()) {
        is_bad |= !byte || size + 1 == sizeof rb_line || count == sizeof rb_fields / sizeof *rb_fields;
        if (is_bad) continue;
        rb_line[size++] = byte == '\t' ? 0 : (char)byte;
        if (byte == '\t') rb_fields[count++] = rb_line + size;
    }
    rb_line[size] = 0;
    return is_bad ? -1 : count;
}

/* Print a name or a label, with its control characters spelt out. */
static void rb_print(const char *text, FILE *out) {
    for (; *text; text++) {
        if ((uint8_t)*text < ' ' || *text == 0x7F) fprintf(out, "\\x%02x", (unsigned)*text);
        else putc(*text, out);
    }
}

/* Print the label that some scores speak for, or all such labels with commas between them. */
static void rb_print_answer(const double scores[RB_SCORES]) {
#if RB_MULTI_LABEL
    for (int at = 0, count = 0; at < RB_SCORES; at++) {
        if (scores[at] < rb_label_cuts[at]) continue;
        if (count++) putchar(',');
        rb_print(rb_label(at), stdout);
    }
#else
    rb_print(rb_label(rb_decide(scores)), stdout);
#endif
}

/* Find each column's field in the header. Returns whether each has exactly one. */
static int rb_match_header(int count, int *field_of) {
    int times[RB_COLUMNS] = {0};
    if (count > 0 && !strncmp(rb_line, "\xEF\xBB\xBF", 3)) rb_fields[0] += 3;
    for (int field = 0; field < count; field++) {
        const char *name;
        size_t size;
        int32_t column = rb_trim(rb_fields[field], &name, &size) ? -1 : rb_level_of(&rb_header, name, size);
        if (column >= 0 && !times[column]++) field_of[column] = field;
    }
    for (int column = 0; column < RB_COLUMNS; column++) {
        if (times[column] == 1) continue;
        fputs("The first line must be a tab-separated header, in UTF-8, that has this once: ", stderr);
        rb_print(rb_names[column], stderr);
        putc('\n', stderr);
        return 0;
    }
    return 1;
}

/* Answer each row of standard input. A bad row gets an empty line, and the exit code is then 1. */
int main(int argc, char **argv) {
    int field_of[RB_COLUMNS] = {0}, status = 0, with_scores = argc == 2 && !strcmp(argv[1], "--scores");
    if (argc > 1 && !with_scores) {
        fputs("Give tab-separated rows on standard input. The one option is --scores.\n", stderr);
        return 2;
    }
    int width = rb_read_line();
    if (!rb_match_header(width, field_of)) return 2;
    for (long line = 2, count; (count = rb_read_line()) != 0; line++) {
        rb_cell record[RB_COLUMNS];
        double scores[RB_SCORES];
        const char *fault = count < 0 ? "it is too long, or is not text" : NULL;
        if (width > 1 && count == 1 && !rb_line[strspn(rb_line, " \r")]) continue;
        if (!fault && count != width) fault = "it does not have as many fields as the header";
        for (int column = 0; column < RB_COLUMNS && !fault; column++) {
            record[column].text = rb_fields[field_of[column]];
            record[column].number = NAN;
        }
        int error = fault ? 0 : rb_scores(record, scores);
        if (fault || error) {
            fprintf(stderr, "Line %ld: %s.\n", line, fault ? fault : rb_label(error));
            status = 1;
        } else {
            rb_print_answer(scores);
            for (int at = 0; with_scores && at < RB_SCORES; at++) printf("\t%.17g", scores[at]);
        }
        putchar('\n');
        fflush(stdout);
    }
    return status;
}
#endif

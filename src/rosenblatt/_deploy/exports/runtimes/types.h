#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "A missing number is NAN, which -Ofast and -ffast-math ignore. Add -fno-finite-math-only."
#endif

/* A cell. A numeric column reads `text` as a plain number, or takes `number` if `text` is NULL.
 * NAN is a missing number, and NULL is a missing category or text. */
typedef struct {
    const char *text;
    double number;
} rb_cell;

/* What the functions return when they cannot answer. */
enum {
    RB_NOT_A_NUMBER = -1,
    RB_NUMBER_MISSING = -2, /* only if the model knows no mean to put there */
    RB_NOT_UTF8 = -3,
    RB_TEXT_TOO_LONG = -4,
    RB_OVERFLOW = -5,
    RB_NOT_A_DATE = -6
};

/* Runs that lie end to end: each one's length, and where every eighth starts. */
typedef struct {
    const uint16_t *lengths;
    const uint32_t *marks;
} rb_runs;

/* Strings, in the order of their hash buckets. */
typedef struct {
    uint32_t bucket_count;
    rb_runs buckets, strings;
    const char *bytes;
} rb_dictionary;

/* A category's level: by its exact spelling, by its key, or by its value as a number. */
typedef struct {
    rb_dictionary exact, by_key;
    const int32_t *exact_levels, *key_levels, *number_levels;
    int32_t number_count;
    const double *numbers;
} rb_spellings;

/* The model's terms. Each gives features from its `place` on. A column of -1 ends a list. */
typedef struct {
    int32_t column, place, has_mean;
    double mean, offset, scale;
    int32_t is_sparse;   /* whether 0 says as little as a missing cell */
    const double *usual; /* the ends of three intervals, outside which the model is not confident */
} rb_number;

typedef struct {
    int32_t column, other, kind; /* a date's hour, weekday or month, or its days to the other */
} rb_part;

typedef struct {
    int32_t column, place;
    double low, high, centre, scale;
} rb_ramp;

typedef struct {
    int32_t column;
    const rb_spellings *categories; /* or else a number's level counts the edges below it */
    int32_t edge_count;
    const double *edges;
    int32_t blank; /* the level of a missing cell, or -1 */
} rb_factor;

typedef struct {
    int32_t first, second, stride, place; /* two factors; `second` may be -1 */
} rb_one_hot;

typedef struct {
    int32_t column, place; /* the place is that of its conjunction, whose tests are together */
    int32_t factor;        /* or -1. Its level must be among the bits of the threshold. */
    double threshold;
} rb_test;

typedef struct {
    int32_t column, place, characters, shortest, longest;
    const rb_dictionary *terms;
    double texts;
    const rb_count *rows; /* with TF-IDF, the training texts that had each term */
    const rb_dictionary *recurring; /* the long numbers and addresses that are not masked */
} rb_bag;

/* Each value holds from its code point in `firsts` up to the next. */
typedef struct {
    int32_t count;
    const uint32_t *firsts;
    const uint8_t *values;
} rb_ranges;

/* A string for some code points. Those come in runs, and run r has the strings from starts[r]. */
typedef struct {
    int32_t count;
    const uint32_t *firsts;
    const uint16_t *starts, *offsets;
    const char *bytes;
} rb_mapping;

/* Add the terms that depend on numbers alone. Returns 0, or an error. */
static inline int rb_add_numbers(const double *numbers, double *sums) {
    for (const rb_number *term = rb_numbers; term->column >= 0; term++) {
        double x = numbers[term->column];
        if (isnan(x) && !term->has_mean) return RB_NUMBER_MISSING;
        rb_add(term->place, ((isnan(x) ? term->mean : x) - term->offset) / term->scale, sums);
    }
    for (const rb_ramp *ramp = rb_ramps; ramp->column >= 0; ramp++) {
        double height = (numbers[ramp->column] - ramp->low) / (ramp->high - ramp->low);
        height = height < 0 ? 0 : height > 1 ? 1 : height;
        if (!isnan(height)) rb_add(ramp->place, (height - ramp->centre) / ramp->scale, sums);
    }
    return 0;
}

/* Add the categories, the crosses and the conjunctions. Returns 0, or an error. */
static inline int rb_add_levels(const rb_cell *record, const double *numbers, double *sums, int *known) {
    int32_t levels[sizeof rb_factors / sizeof *rb_factors] = {0};
    for (const rb_factor *factor = rb_factors; factor->column >= 0; factor++) {
        const char *text;
        size_t size;
        double x = numbers[factor->column];
        int32_t level = isnan(x) ? -1 : rb_count_below(factor->edges, factor->edge_count, x);
        if (factor->categories) {
            if (rb_trim(record[factor->column].text, &text, &size)) return RB_NOT_UTF8;
            level = rb_level_of(factor->categories, text, size);
        }
        levels[factor - rb_factors] = level;
    }
    for (const rb_one_hot *term = rb_one_hots; term->first >= 0; term++) {
        int32_t first = levels[term->first], second = term->second < 0 ? 0 : levels[term->second];
        *known |= term->second < 0 && first >= 0 && first != rb_factors[term->first].blank;
        if (first >= 0 && second >= 0) rb_add(term->place + first * term->stride + second, 1, sums);
    }
    for (const rb_test *test = rb_tests; test->column >= 0;) {
        int32_t place = test->place, outcome = 0;
        for (int bit = 0; test->column >= 0 && test->place == place; bit++, test++) {
            int32_t level = test->factor < 0 ? -1 : levels[test->factor];
            if (test->factor < 0) outcome |= (numbers[test->column] > test->threshold) << bit;
            if (level >= 0) outcome |= ((int32_t)test->threshold >> level & 1) << bit;
        }
        rb_add(place + outcome, 1, sums);
    }
    return 0;
}

/* As rb_scores. A record is familiar if the model knows something in it, and its numbers are usual. */
static inline int rb_judge(const rb_cell record[RB_COLUMNS], double scores[RB_SCORES], int *is_familiar) {
    int known = 0, is_usual = 1;
    double numbers[RB_COLUMNS + RB_PARTS] = {0};
    int error = 0;
    for (int plane = 0; plane < RB_SCORES; plane++) scores[plane] = 0;
    for (const rb_number *term = rb_numbers; term->column >= 0 && !error; term++) {
        error = rb_read_number(&record[term->column], &numbers[term->column]);
        const double x = numbers[term->column], *ends = term->usual;
        if (!RB_ABSTAINS || isnan(x)) continue;
        known |= x != 0 || !term->is_sparse;
        is_usual &= !ends || (ends[0] <= x && x <= ends[1]) || (ends[2] <= x && x <= ends[3]) ||
                    (ends[4] <= x && x <= ends[5]);
    }
#if RB_PARTS
    if (!error) error = rb_read_parts(record, numbers + RB_COLUMNS);
#endif
    if (!error) error = rb_add_numbers(numbers, scores);
    if (!error) error = rb_add_levels(record, numbers, scores, &known);
#if RB_HAS_TEXT
    for (const rb_bag *bag = rb_bags; bag->column >= 0 && !error; bag++) {
        error = rb_add_bag(bag, record[bag->column].text, scores, &known);
    }
#endif
    for (int plane = 0; plane < RB_SCORES && !error; plane++) {
        scores[plane] = (scores[plane] + rb_intercepts[plane]) * rb_unit;
        if (!isfinite(scores[plane])) error = RB_OVERFLOW;
    }
    *is_familiar = known && is_usual;
    return error;
}

/* Fill in the scores: one for two classes, and else one for each. Returns 0, or an error. */
static inline int rb_scores(const rb_cell record[RB_COLUMNS], double scores[RB_SCORES]) {
    int is_familiar;
    return rb_judge(record, scores, &is_familiar);
}

#if RB_MULTI_LABEL
/* Fill in the record's labels, as places among all of them. Returns how many it has, or an error. */
static inline int rb_predict(const rb_cell record[RB_COLUMNS], int labels[RB_CLASSES]) {
    double scores[RB_SCORES];
    int error = rb_scores(record, scores), count = 0;
    for (int at = 0; at < RB_SCORES && !error; at++) {
        if (scores[at] >= rb_label_cuts[at]) labels[count++] = at;
    }
    return error ? error : count;
}
#else
/* The class that some scores speak for. */
static inline int rb_decide(const double scores[RB_SCORES]) {
    int best = 0;
    if (RB_SCORES == 1) return RB_CUT_IS_POSITIVE ? scores[0] >= rb_cut : scores[0] > rb_cut;
    for (int plane = 1; plane < RB_SCORES; plane++) {
        if (scores[plane] > scores[best]) best = plane;
    }
    return best;
}

/* The record's class, as a place among the labels; or an error, which is negative. */
static inline int rb_predict(const rb_cell record[RB_COLUMNS]) {
    double scores[RB_SCORES];
    int error = rb_scores(record, scores);
    return error ? error : rb_decide(scores);
}
#endif

/* The label of a class, or else the meaning of an error. */
static inline const char *rb_label(int answer) {
    static const char *const errors[] = {
        "a cell is not a finite number", "a number is missing", "a cell is not UTF-8",
        "a text is too long", "the scores overflow", "a cell is not an ISO date"};
    return answer < 0 ? errors[-1 - answer] : rb_labels[answer];
}

#if RB_HAS_PROBABILITIES
/* Fill in each class's probability. Returns 0, or an error. */
static inline int rb_probabilities(const rb_cell record[RB_COLUMNS], double chances[RB_CLASSES]) {
    double scores[RB_SCORES], top = -INFINITY, total = 0;
    int error = rb_scores(record, scores), first = RB_CLASSES - RB_SCORES;
    if (error) return error;
    if (RB_MULTI_LABEL) {
        for (int at = 0; at < RB_SCORES; at++) chances[at] = 1 / (1 + exp(-rb_slope * scores[at] - rb_shift));
        return 0;
    }
    for (int at = 0; at < RB_CLASSES; at++) {
        double z = at < first ? 0 : rb_slope * scores[at - first] + rb_shift;
        chances[at] = RB_NEURONS && !first ? fmin(z, 0) - log1p(exp(-fabs(z))) : z;
        top = fmax(top, chances[at]);
    }
    for (int at = 0; at < RB_CLASSES; at++) total += chances[at] = exp(chances[at] - top);
    for (int at = 0; at < RB_CLASSES; at++) chances[at] /= total;
#if RB_KNOTS
    /* Move the largest probability to where the curve puts it. */
    int best = rb_decide(scores), knot = (int)fmin(chances[best] * (RB_KNOTS - 1), RB_KNOTS - 2);
    double most = chances[best], even = 1.0 / RB_CLASSES;
    double wanted = rb_curve[knot] + (most * (RB_KNOTS - 1) - knot) * (rb_curve[knot + 1] - rb_curve[knot]);
    double rise = fmax(wanted - most, 0) / fmax(1 - most, 1e-9);
    double fall = fmin(fmax(most - wanted, 0) / fmax(most - even, 1e-9), 0.9);
    for (int at = 0; at < RB_CLASSES; at++) chances[at] = chances[at] * (1 - rise - fall) + fall * even;
    chances[best] += rise;
#endif
    return 0;
}
#endif

#if RB_ABSTAINS
/* 1 if the record's class is sure enough to act on, and else 0; or an error. */
static inline int rb_confident(const rb_cell record[RB_COLUMNS]) {
    double scores[RB_SCORES], next = -INFINITY;
    int is_familiar, error = rb_judge(record, scores, &is_familiar);
    if (error || !is_familiar) return error;
    int best = rb_decide(scores);
    if (RB_SCORES == 1) return (best ? 1 : -1) * (rb_slope * scores[0] + rb_shift) >= rb_sure;
    for (int plane = 0; plane < RB_SCORES; plane++) {
        if (plane != best) next = fmax(next, scores[plane]);
    }
    return rb_slope * (scores[best % RB_SCORES] - next) >= rb_sure;
}
#endif

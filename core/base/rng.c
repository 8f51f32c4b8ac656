// Steele, Lea and Flood's SplitMix64.
#include "base/api.h"

uint64_t churn_rng_next(churn_rng *rng) {
    rng->state += 0x9e3779b97f4a7c15U;
    uint64_t bits = rng->state;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

uint64_t churn_rng_upto(churn_rng *rng, uint64_t last) {
    if (last == 0) return 0;
    // Rejection keeps it unbiased; the mask keeps rejections under a half.
    uint64_t mask = UINT64_MAX >> __builtin_clzll(last), draw;
    do {
        draw = churn_rng_next(rng) & mask;
    } while (draw > last);
    return draw;
}

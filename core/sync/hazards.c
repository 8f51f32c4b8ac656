// Choosing the one hazard that a refused command reports.
#include "sync/check_internal.h"

// A hazard counts as more serious than another if its cure may cure the other too.
static int seriousness(churn_code code) {
    static const churn_code least_first[] = {
        CHURN_MISSING_BARRIER, CHURN_MISSING_FLUSH, CHURN_UNDEFINED_CONTENTS, CHURN_WRONG_LAYOUT,
        CHURN_WRONG_OWNER,     CHURN_QUEUE_HAZARD,  CHURN_NOT_RESIDENT,       CHURN_ALIAS_HAZARD};
    int rank = 0;
    while (rank + 1 < (int)COUNT_OF(least_first) && least_first[rank] != code)
        rank++;
    return rank;
}

access_type churn_type_of_use(const list_check *at) {
    static const access_type of_barrier[] = {[CHURN_NO_HANDOVER] = ACCESS_LAYOUT_CHANGE,
                                             [CHURN_RELEASE] = ACCESS_RELEASE,
                                             [CHURN_ACQUIRE] = ACCESS_ACQUIRE};
    return at->use->type == ACCESS_BARRIER ? of_barrier[at->command->barrier.handover] : at->use->type;
}

hazard churn_hazard_here(const list_check *at, churn_code code, const conflict *found) {
    hazard made = {.code = code,
                   .command = at->command,
                   .use = at->use,
                   .type = code == CHURN_ALIAS_HAZARD ? at->use->type : churn_type_of_use(at),
                   .conflict = *found,
                   .owner.queue = NO_QUEUE};
    const subresource_table *table = at->use->history->subresources;
    if (table) made.layout = table->layouts[churn_subresources_at(table, found->bytes).begin];
    return made;
}

void churn_refuse(list_check *at, hazard found) {
    hazard *kept = &at->check->hazard;
    if (at->setup->options.permissive) return;
    if (at->refused && seriousness(found.code) <= seriousness(kept->code)) {
        if (found.code != kept->code) return;
        // The advice is one barrier, or one wait, that cures all that it can.
        if (found.use->history == kept->use->history)
            kept->conflict.from = scope_union(kept->conflict.from, found.conflict.from);
        const access_record *earlier = &found.conflict.earlier, *reported = &kept->conflict.earlier;
        if (found.code != CHURN_QUEUE_HAZARD || earlier->queue != reported->queue ||
            earlier->value <= reported->value)
            return;
    }
    at->refused = true;
    *kept = found;
}

void churn_refuse_conflict(list_check *at, const conflict *found) {
    if (found->kind == NEEDS_WAIT) {
        churn_refuse(at, churn_hazard_here(at, CHURN_QUEUE_HAZARD, found));
    } else if (found->kind == NEEDS_BARRIER && !at->setup->options.automatic) {
        churn_refuse(at, churn_hazard_here(at, CHURN_MISSING_BARRIER, found));
    }
}

void churn_refuse_spans(list_check *at, churn_code code, const span_map *map, byte_range range) {
    const span *first = map->root ? first_span(map, range) : NULL;
    if (!first) return;
    conflict found = {.earlier = first->value.access, .bytes = clip_span(first, range)};
    if (code == CHURN_UNDEFINED_CONTENTS) code = code_of_undefined(&found.earlier);
    churn_refuse(at, churn_hazard_here(at, code, &found));
}

bool churn_require_active(list_check *at) {
    const history *subject = at->use->history;
    if (!is_inactive(subject)) return true;
    conflict found = {.earlier = subject->alias->status.replaced_at,
                      .earlier_resource = subject->alias->status.replaced_by,
                      .bytes = at->use->bytes};
    churn_refuse(at, churn_hazard_here(at, CHURN_ALIAS_HAZARD, &found));
    return !at->refused;
}

// Hands each message to the code for it.
#include "mirror/mirror.h"

#include <stdio.h>

void churn_mirror_init(churn_mirror *mirror, churn_ledger *ledger, host_bound *host) {
    *mirror = (churn_mirror){.sink = ledger->sink, .ledger = ledger, .host = host};
}

void churn_mirror_free(churn_mirror *mirror) {
    churn_mirror_record(mirror, NULL);
    mirror->peak_grant = 0;
    while (mirror->channels.count)
        churn_channel_close(mirror->channels.items[0]);
    churn_mirror_process_ended(mirror, &mirror->told);
    while (mirror->abandoned_blocks) {
        churn_mirror_free_block(mirror, &mirror->abandoned_blocks,
                                CONTAINER_OF(mirror->abandoned_blocks, mirrored_block, by_key));
    }
    for (size_t i = 0; i < mirror->site_labels.count; i++)
        free(mirror->site_labels.items[i]);
    churn_mirrored_list_clear(&mirror->leaks);
    churn_mirrored_list_clear(&mirror->gone_since_peak);
    churn_mirror_free_families(mirror);
    churn_map_free(&mirror->payloads);
    array_free(&mirror->leaks);
    array_free(&mirror->gone_since_peak);
    array_free(&mirror->site_labels);
    array_free(&mirror->channels);
    array_free(&mirror->slots);
    array_free(&mirror->unused_slots);
}

void churn_mirror_record(churn_mirror *mirror, churn_recording *recording) {
    churn_recording *previous = mirror->recording;
    mirror->recording = churn_recording_share(recording);
    churn_recording_close(previous);
}

const churn_refusal *churn_last_refusal(const churn_mirror *mirror) {
    return &mirror->refusal;
}

const churn_finding *churn_last_finding(const churn_mirror *mirror) {
    return &mirror->finding;
}

const churn_exposure *churn_last_exposure(const churn_mirror *mirror) {
    return &mirror->exposure;
}

uint64_t churn_last_image_hash(const churn_mirror *mirror) {
    return mirror->image_hash;
}

const crash_report *churn_last_crash(const churn_mirror *mirror) {
    return &mirror->crash;
}

const char *churn_last_note(const churn_mirror *mirror) {
    return mirror->text;
}

const churn_asking_stack *churn_last_stack(const churn_mirror *mirror) {
    return &mirror->stack;
}

uint64_t churn_mirror_grants(const churn_mirror *mirror) {
    return mirror->grants;
}

const churn_mirror_totals *churn_totals_of_mirror(const churn_mirror *mirror) {
    return &mirror->totals;
}

void churn_mirror_count_grant(churn_mirror *mirror) {
    const churn_usage_stats *now = &churn_running_stats(mirror->ledger)->total;
    churn_mirror_totals *totals = &mirror->totals;
    mirror->grants++;
    if (now->reserved < totals->fullest.reserved) return;
    if (now->reserved == totals->fullest.reserved && now->used <= totals->fullest.used) return;
    totals->fullest.reserved = now->reserved;
    totals->fullest.used = now->used;
    totals->fullest.calls = mirror->recording ? churn_recording_length(mirror->recording) : 0;
}

uint64_t churn_mirror_allocations(const churn_mirror *mirror) {
    return mirror->slots.count - mirror->unused_slots.count;
}

bool churn_mirror_fail_overwritten(churn_mirror *mirror) {
    return FAIL(mirror, CHURN_CORRUPTED,
                "the application wrote over the memory that it shares with vkchurn: look for a stray write");
}

mirrored_block *churn_find_mirrored_block(const mirrored_process *process, uint64_t key) {
    tree_node *found = key ? churn_tree_find(process->blocks, key) : NULL;
    return found ? CONTAINER_OF(found, mirrored_block, by_key) : NULL;
}

// These may come between the bind of a container and the first bind within it.
static bool leaves_container_undecided(const churn_mirror *mirror, const mirrored_process *process,
                                       const message *heard) {
    switch (heard->type) {
    case MESSAGE_BIND_PAGES:
    case MESSAGE_BIND: return mirror->undecided->bound_to == churn_find_mirrored_block(process, heard->block);
    case MESSAGE_MAP:
    case MESSAGE_UNMAP:
    case MESSAGE_EXPORT:
    case MESSAGE_NAME:
    case MESSAGE_NAME_BLOCK:
    case MESSAGE_SITE:
    case MESSAGE_EXPOSED:
    case MESSAGE_ASK_BUDGETS:
    case MESSAGE_RING_FULL: return true;
    default: return false;
    }
}

bool churn_mirror_prepare(churn_mirror *mirror, mirrored_process *process, const message *heard) {
    if (mirror->undecided && !leaves_container_undecided(mirror, process, heard) &&
        !churn_mirror_decide(mirror))
        return false;
    bool takes_stock =
        heard->type == MESSAGE_FRAME || heard->type == MESSAGE_ALLOCATE || heard->type == MESSAGE_ABANDON;
    return !takes_stock || churn_mirror_place_lone_containers(mirror, process);
}

static churn_news take_exposure(churn_mirror *mirror, const mirrored_process *process, const message *heard) {
    if (heard->line > EXPOSED_AFTER_ITS_END) {
        churn_mirror_fail_overwritten(mirror);
        return CHURN_HEARD_FAULT;
    }
    mirror->exposure = (churn_exposure){.identity = heard->payload,
                                        .how = (exposure)heard->line,
                                        .name = *mirror->text ? mirror->text : NULL,
                                        .made_at = churn_call_site(process, heard->needs.site),
                                        .is_image = heard->needs.is_image,
                                        .size = heard->needs.size,
                                        .work = {.number = heard->offset, .frame = heard->block_size}};
    return CHURN_HEARD_EXPOSURE;
}

// A message may name what the mirror does not hold: a resource whose block was freed, or what a forked
// process has inherited. It is then ignored.
churn_news churn_mirror_message(churn_mirror *mirror, mirrored_process *process, const message *heard,
                                bool *granted) {
    mirrored_block *block = churn_find_mirrored_block(process, heard->block);
    mirrored_resource *resource = churn_map_find(&process->resources, heard->resource);

    bool succeeded = true;
    switch (heard->type) {
    case MESSAGE_ALLOCATE:
        if (heard->block && !block) {
            churn_news news = churn_mirror_allocate(mirror, process, heard);
            *granted = news == CHURN_HEARD_NOTHING;
            return news;
        }
        break;
    case MESSAGE_FRAME:
        process->refused.size = process->waiting.size = process->last_bound = 0;
        record_call(mirror, &(churn_call){.type = CHURN_CALL_FRAMES, .size = 1});
        return CHURN_HEARD_FRAME;
    case MESSAGE_STACK:
        mirror->stack = (churn_asking_stack){heard->payload, churn_call_site(process, heard->block_site)};
        return CHURN_HEARD_STACK;
    case MESSAGE_ASK_BUDGETS: mirror->families.reads_budgets = true; break;
    case MESSAGE_NOTE: return CHURN_HEARD_NOTE;
    case MESSAGE_PRESENTED: mirror->image_hash = heard->payload; return CHURN_HEARD_IMAGE;
    case MESSAGE_EXPOSED: return take_exposure(mirror, process, heard);
    case MESSAGE_FREE:
        if (block) churn_mirror_free_block(mirror, &process->blocks, block);
        break;
    case MESSAGE_ABANDON:
        if (block) churn_mirror_abandon_block(mirror, process, block);
        break;
    case MESSAGE_DESTROY:
        if (resource) churn_mirror_destroy(mirror, resource);
        churn_mirror_destroy_pages(mirror, process, heard->resource);
        break;
    case MESSAGE_EXPORT: succeeded = !block || churn_mirror_export(mirror, block, heard->payload); break;
    case MESSAGE_MAP:
    case MESSAGE_UNMAP:
        if (!block) break;
        churn_mirror_note_mapping(mirror, process, block, heard);
        succeeded = heard->type == MESSAGE_UNMAP || block->mapped || churn_mirror_map(mirror, block);
        break;
    case MESSAGE_NAME_BLOCK: succeeded = !block || churn_mirror_set_name(mirror, &block->name); break;
    case MESSAGE_BIND:
    case MESSAGE_UNSEEN_BIND:
        if (block && !resource) return churn_mirror_bind(mirror, process, block, heard);
        break;
    case MESSAGE_BIND_PAGES: return churn_mirror_bind_pages(mirror, process, heard);
    case MESSAGE_WRONG_PAGES: churn_mirror_wrong_pages(mirror, process, heard); return CHURN_HEARD_FINDING;
    case MESSAGE_NAME:
        succeeded = resource ? churn_mirror_rename(mirror, resource)
                             : churn_mirror_rename_pages(mirror, process, heard->resource);
        break;
    case MESSAGE_SITE: succeeded = churn_mirror_add_site(mirror, process, heard->line); break;
    case MESSAGE_SPLIT_ATOM:
        if (!block) break;
        churn_mirror_split_atom(mirror, block, heard);
        return CHURN_HEARD_FINDING;
    default: break;
    }
    return succeeded ? CHURN_HEARD_NOTHING : CHURN_HEARD_FAULT;
}

churn_news churn_mirror_tell(churn_mirror *mirror, const message *told, const char *text) {
    snprintf(mirror->text, sizeof mirror->text, "%s", text ? text : "");
    if (!churn_mirror_prepare(mirror, &mirror->told, told)) return CHURN_HEARD_FAULT;
    return churn_mirror_message(mirror, &mirror->told, told, &(bool){false});
}

bool churn_mirror_settle(churn_mirror *mirror) {
    churn_mirror_drop_abandoned(mirror);
    return churn_mirror_decide(mirror) && churn_mirror_place_lone_containers(mirror, &mirror->told);
}

void churn_mirror_process_ended(churn_mirror *mirror, mirrored_process *process) {
    churn_mirror_decide(mirror);
    churn_mirror_place_lone_containers(mirror, process);
    while (process->blocks)
        churn_mirror_abandon_block(mirror, process, CONTAINER_OF(process->blocks, mirrored_block, by_key));
    churn_mirror_forget_pages(mirror, process);
    churn_map_free(&process->resources);
    array_free(&process->sites);
}

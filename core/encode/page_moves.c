// A pass's moves of pages. One batch copies them out to scratch, a bind gives them their new memory, and a
// second batch copies them back in.
//
// A single copy would need a second image bound to the new memory. But Vulkan keeps contents across two
// images only with an optional feature, and never those of a mip tail.
#include "commands/transfer.h"
#include "encode/encoder.h"

// A subresource that is in "general" only while its pages are copied.
typedef struct {
    const resource *texture;
    uint32_t subresource;
    uint8_t layout;
} borrowed_layout;

typedef struct {
    const resource *res;
    churn_region box;
    staged at;
} saved_box;

typedef struct {
    ARRAY(borrowed_layout) layouts;
    ARRAY(saved_box) boxes;
} page_copies;

// The table says "general" from now until return_layouts(), so that each subresource is changed only once.
static bool borrow_layout(encoder *enc, page_copies *copies, const resource *texture, uint32_t subresource) {
    uint8_t *layout = &texture->history.subresources->layouts[subresource];
    if (*layout == CHURN_LAYOUT_GENERAL) return true;
    if (!array_push(&copies->layouts, (borrowed_layout){texture, subresource, *layout}))
        return NO_MEMORY(enc);
    *layout = CHURN_LAYOUT_GENERAL;
    return true;
}

static void return_layouts(const page_copies *copies) {
    for (size_t i = 0; i < copies->layouts.count; i++) {
        const borrowed_layout *each = &copies->layouts.items[i];
        each->texture->history.subresources->layouts[each->subresource] = each->layout;
    }
}

static bool plan_copies(encoder *enc, page_copies *copies, const resource *res, uint64_t page) {
    for (churn_region box = {0}; churn_next_box(res, (page_range){page, page + 1}, &box);) {
        uint32_t subresource = box.mip * res->shape.layers + box.layer;
        // A subresource with no layout has no contents to keep.
        if (is_texture(res) && res->history.subresources->layouts[subresource] == CHURN_LAYOUT_UNDEFINED)
            continue;
        saved_box saved = {.res = res, .box = box};
        if ((is_texture(res) && !borrow_layout(enc, copies, res, subresource)) ||
            !churn_take_scratch(enc, churn_host_layout(&res->shape, &box).packed,
                                churn_offset_alignment(&res->shape, box.aspect), &saved.at) ||
            !(array_push(&copies->boxes, saved) || NO_MEMORY(enc)))
            return false;
    }
    return true;
}

static bool change_layouts(encoder *enc, const page_copies *copies, bool back) {
    for (size_t i = 0; i < copies->layouts.count; i++) {
        const borrowed_layout *each = &copies->layouts.items[i];
        if (!churn_gather_layout_for_page_move(enc, each->texture, each->subresource, each->layout, back))
            return false;
    }
    churn_issue_barriers(enc);
    return true;
}

static void copy_boxes(encoder *enc, const page_copies *copies, bool back) {
    churn_order_page_copies(enc);
    for (size_t i = 0; i < copies->boxes.count; i++) {
        const saved_box *each = &copies->boxes.items[i];
        churn_copy_box(enc, each->res, &each->box, CHURN_LAYOUT_GENERAL, each->at, back);
    }
}

bool churn_encode_page_moves(encoder *enc, const command *first, size_t count) {
    page_copies copies = {0};
    bool done = true;
    for (const command *cmd = first; done && cmd < first + count; cmd++) {
        const resource *res = first_resource(enc, cmd);
        done = (churn_binds_add(&enc->new_binds, res, cmd->new_page) || NO_MEMORY(enc)) &&
               plan_copies(enc, &copies, res, cmd->new_page->page);
    }
    return_layouts(&copies);

    done = done && change_layouts(enc, &copies, false);
    if (done) copy_boxes(enc, &copies, false);
    done = done && churn_encoder_go_on_after_binds(enc);
    if (done) copy_boxes(enc, &copies, true);
    done = done && change_layouts(enc, &copies, true);
    array_free(&copies.layouts);
    array_free(&copies.boxes);
    return done;
}

// A descriptor has one layout for all its subresources, so those that a dispatch samples together must agree.
#include "sync/check_internal.h"

// The layouts that a sampled use and its peers are in. Automatic barriers may change the layouts of all the
// command's uses of a texture, and so these are all peers.
static unsigned layouts_of_peers(const list_check *at, const use *sampled) {
    unsigned found = 0;
    FOR_EACH_USE(each, at->list, at->command) {
        if (at->setup->options.automatic ? each->history != sampled->history
                                         : each->sampled_entry != sampled->sampled_entry)
            continue;
        if (!each->sampled_entry) found |= LAYOUT_BIT(CHURN_LAYOUT_GENERAL);
        for (uint32_t i = each->subresources.begin; i < each->subresources.end; i++)
            found |= LAYOUT_BIT(each->history->subresources->layouts[i]);
    }
    return found;
}

void churn_choose_sampled_layouts(const list_check *at) {
    FOR_EACH_USE(each, at->list, at->command) {
        if (!each->sampled_entry) continue;
        unsigned found = layouts_of_peers(at, each);
        // If the script has left some in a layout that cannot be sampled at all, that is the better fault.
        bool is_refused_anyway = !at->setup->options.automatic && found & ~SHADER_READ_LAYOUTS;
        each->layouts = is_power_of_two(found) || is_refused_anyway ? SHADER_READ_LAYOUTS
                                                                    : LAYOUT_BIT(CHURN_LAYOUT_GENERAL);
    }
}

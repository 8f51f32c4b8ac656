// Recording a render pass that only loads or clears its attachment.
#include "commands/list.h"

bool churn_cmd_render(churn_list *list, churn_handle handle, const churn_region *region,
                      const double clear[4]) {
    churn_resources *resources = list->resources;
    const object *found =
        churn_list_check_open(list) ? churn_find(resources, handle, KIND_BIT(CHURN_TEXTURE)) : NULL;
    if (!found) return false;
    const resource *res = as_resource(found);
    bool depth = is_depth_stencil(res->shape.format);
    if (list->queue != CHURN_GRAPHICS) return FAIL(resources, CHURN_UNSUPPORTED, "only dev.graphics renders");
    if (!churn_require_usage(resources, res, depth ? CHURN_DEPTH_ATTACHMENT : CHURN_COLOR_ATTACHMENT,
                             "cmd:render"))
        return false;
    if (res->shape.type == VK_IMAGE_TYPE_3D)
        return FAIL_ON(resources, &found->label, CHURN_UNSUPPORTED, "a 3D texture cannot be an attachment");
    if (clear && res->shape.format->depth_bits && !(clear[0] >= 0 && clear[0] <= 1))
        return FAIL(resources, CHURN_INVALID_ARGUMENT, "depth is cleared to a value from 0 to 1, not %g",
                    clear[0]);

    churn_region box;
    if (!churn_resolve_box(resources, res, region, &box) || !churn_list_reserve(list, 1, 1, 1)) return false;
    command *cmd = churn_list_add(list, OP_RENDER, handle);
    churn_list_add_region(list, &box);
    cmd->clear.given = clear;
    for (int i = 0; clear && i < 4; i++)
        cmd->clear.values[i] = clear[i];
    box.width = 0; // all of the subresource, with every aspect
    churn_list_use_region(list, res, &box, CHURN_ATTACHMENT)->loads = !clear;
    return true;
}

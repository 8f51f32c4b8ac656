// A Lua module for tests and benchmarks alone, which reaches behind the API's userdata.
#include "churn.h"
#include "proxy.h"
#include "submit/submit.h"

#include <time.h>

static double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static proxy *argument(lua_State *L, proxy_type type) {
    proxy *given = lua_touserdata(L, 1);
    luaL_argcheck(L, given && given->type == type && given->device->core, 1, "not of an open device");
    return given;
}

// insider.permit(dev): from now on, hazards reach the driver.
static int permit(lua_State *L) {
    argument(L, TYPE_DEVICE)->device->core->resources->permissive = true;
    return 0;
}

// insider.forget_uses(buffer): release and end_pass no longer know of the lists that name it.
static int forget_uses(lua_State *L) {
    const proxy *buffer = argument(L, (proxy_type)CHURN_BUFFER);
    object *found = live_object(&buffer->device->core->resources->objects, buffer->binding.object);
    luaL_argcheck(L, found, 1, "released");
    *found->detail = (object_detail){0};
    return 0;
}

static bool write_both(churn_device *dev, VkBuffer buffer, VkImage image) {
    const struct VolkDeviceTable *vk = &dev->gpu->vk;
    batch *work = churn_batch_begin(&dev->queues->batches, CHURN_GRAPHICS, false);
    if (!work) return false;
    VkImageMemoryBarrier2 to_general = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER_2,
                                        .dstStageMask = VK_PIPELINE_STAGE_2_ALL_TRANSFER_BIT,
                                        .dstAccessMask = VK_ACCESS_2_TRANSFER_WRITE_BIT,
                                        .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                        .image = image,
                                        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    vk->vkCmdPipelineBarrier2(work->commands, &(VkDependencyInfo){.sType = VK_STRUCTURE_TYPE_DEPENDENCY_INFO,
                                                                  .imageMemoryBarrierCount = 1,
                                                                  .pImageMemoryBarriers = &to_general});
    vk->vkCmdClearColorImage(work->commands, image, VK_IMAGE_LAYOUT_GENERAL, &(VkClearColorValue){0}, 1,
                             &to_general.subresourceRange);
    vk->vkCmdFillBuffer(work->commands, buffer, 0, VK_WHOLE_SIZE, 1);
    return churn_batch_submit(&dev->queues->batches, work, INTERNAL_TIMELINE, &(fence_values){0}) &&
           churn_batches_wait_all(&dev->queues->batches);
}

// insider.share_memory(dev, offset): in plain Vulkan, binds a buffer of 16 bytes at 0 and an optimal image at
// that offset of one allocation, and writes both with no barrier between. For lavapipe, which has one type.
static int share_memory(lua_State *L) {
    churn_device *dev = argument(L, TYPE_DEVICE)->device->core;
    VkDeviceSize offset = (VkDeviceSize)luaL_checkinteger(L, 2);
    VkBufferCreateInfo buffer_info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 16, .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkImageCreateInfo image_info = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                    .imageType = VK_IMAGE_TYPE_2D,
                                    .format = VK_FORMAT_R8G8B8A8_UNORM,
                                    .extent = {4, 4, 1},
                                    .mipLevels = 1,
                                    .arrayLayers = 1,
                                    .samples = VK_SAMPLE_COUNT_1_BIT,
                                    .usage = VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    VkMemoryAllocateInfo memory_info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                        .allocationSize = CHURN_MIB};
    VkDevice device = dev->gpu->device;
    VkBuffer buffer = VK_NULL_HANDLE;
    VkImage image = VK_NULL_HANDLE;
    VkDeviceMemory memory = VK_NULL_HANDLE;
    bool written = VK_TRY(dev, vkCreateBuffer, device, &buffer_info, NULL, &buffer) &&
                   VK_TRY(dev, vkCreateImage, device, &image_info, NULL, &image) &&
                   VK_TRY(dev, vkAllocateMemory, device, &memory_info, NULL, &memory) &&
                   VK_TRY(dev, vkBindBufferMemory, device, buffer, memory, 0) &&
                   VK_TRY(dev, vkBindImageMemory, device, image, memory, offset) &&
                   write_both(dev, buffer, image);
    dev->gpu->vk.vkDestroyBuffer(device, buffer, NULL);
    dev->gpu->vk.vkDestroyImage(device, image, NULL);
    dev->gpu->vk.vkFreeMemory(device, memory, NULL);
    return written ? 0 : luaL_error(L, "%s", dev->sink->fault.message);
}

// insider.clock(): this thread's CPU seconds, which leave out a software driver's work.
static int thread_clock(lua_State *L) {
    lua_pushnumber(L, thread_seconds());
    return 1;
}

// insider.check(cmd, keep): the seconds that all of submit's checking takes. With `keep` the accesses stay on
// record, as if submitted and never done; without, the list is to be submitted next.
static int time_check(lua_State *L) {
    churn_queues *queues = argument(L, TYPE_COMMANDS)->device->core->queues;
    churn_list *list = argument(L, TYPE_COMMANDS)->list;
    double started = thread_seconds();
    if (!churn_check_list(queues, list, SUBMIT_SCRIPT))
        return luaL_error(L, "%s", queues->sink->fault.message);
    double spent = thread_seconds() - started;
    if (!lua_toboolean(L, 2)) churn_journal_undo(&queues->checker.changes);
    started = thread_seconds();
    churn_note_list(queues, list, SUBMIT_SCRIPT);
    lua_pushnumber(L, spent + thread_seconds() - started);
    return 1;
}

__attribute__((visibility("default"))) int luaopen_insider(lua_State *L);

int luaopen_insider(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"permit", permit},      {"forget_uses", forget_uses}, {"share_memory", share_memory},
        {"clock", thread_clock}, {"check", time_check},        {0}};
    luaL_newlib(L, functions);
    return 1;
}

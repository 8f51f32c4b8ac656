-- The commands that the layer follows, each with what it does to the recording `r`, in the C of effects.h. The
-- parameters have Vulkan's own names. generate.lua makes a hook of each row, which also serves the command's aliases.
-- A row's statement comes before the driver's command. A pair of them come before it and after it.
--
-- A command that is neither here nor harmless (see unknown.c) makes all that its submission touches only possible.

---@param count string
---@param statement string for each `i` below the count
---@return string
local function each(count, statement)
  return ("for (uint32_t i = 0; i < %s; i++) %s"):format(count, statement)
end

---@param info string the command's one parameter
---@param statement string which names that `info`
---@return string
local function with(info, statement)
  return (statement:gsub("info%->", info .. "->"))
end

local BARRIERS =
  "use_barriers(r, bufferMemoryBarrierCount, pBufferMemoryBarriers, imageMemoryBarrierCount, pImageMemoryBarriers)"
local WAIT_FOR_EVENTS = each("eventCount", "add_mark(r, STEP_WAIT_EVENT, pEvents[i], 0)")
local SET_EVENT = "add_mark(r, STEP_SET_EVENT, event, 0)"
local RESET_EVENT = "add_mark(r, STEP_RESET_EVENT, event, 0)"
local END_QUERY = "add_mark(r, STEP_QUERY, queryPool, query)"
local BEGIN_RENDER_PASS =
  "begin_render_pass(r, pRenderPassBegin); spoil_before_render_pass(r, pRenderPassBegin)"
local END_PASS = { "", "spoil_after_pass(r)" }
local DISPATCH = "run_groups(r, VK_PIPELINE_BIND_POINT_COMPUTE, groupCountX, groupCountY, groupCountZ)"
local BETWEEN_IMAGES = "use_image(r, srcImage, READS); use_image(r, dstImage, WRITES)"
local BETWEEN_IMAGES_2 = "use_image(r, info->srcImage, READS); use_image(r, info->dstImage, WRITES)"
local COUNTED = "run_counted(r, %s, buffer, offset, countBuffer, countBufferOffset, maxDrawCount, stride)"
-- Programs poll a marker while the work runs, so its bytes are never certain.
local MARKER = "may_use_bytes(r, dstBuffer, dstOffset, sizeof marker, WRITES)"
local FEEDBACK_COUNTERS = each(
  "(pCounterBuffers ? counterBufferCount : 0)",
  "may_use_bytes(r, pCounterBuffers[i], pCounterBufferOffsets ? pCounterBufferOffsets[i] : 0, sizeof(uint32_t), %s)"
)

return {
  -- Transfers
  vkCmdFillBuffer = "use_bytes(r, dstBuffer, dstOffset, size, WRITES)",
  vkCmdUpdateBuffer = "use_bytes(r, dstBuffer, dstOffset, dataSize, WRITES)",
  vkCmdCopyBuffer = "copy_buffer(r, srcBuffer, dstBuffer, REGIONS(regionCount, pRegions, srcOffset))",
  vkCmdCopyBuffer2 = with(
    "pCopyBufferInfo",
    "copy_buffer(r, info->srcBuffer, info->dstBuffer, REGIONS(info->regionCount, info->pRegions, srcOffset))"
  ),
  vkCmdCopyImage = "copy_image(r, srcImage, dstImage, REGIONS(regionCount, pRegions, srcSubresource))",
  vkCmdCopyImage2 = with(
    "pCopyImageInfo",
    "copy_image(r, info->srcImage, info->dstImage, REGIONS(info->regionCount, info->pRegions, srcSubresource))"
  ),
  vkCmdCopyBufferToImage = "copy_texels(r, srcBuffer, dstImage, READS, REGIONS(regionCount, pRegions, bufferOffset))",
  vkCmdCopyBufferToImage2 = with(
    "pCopyBufferToImageInfo",
    "copy_texels(r, info->srcBuffer, info->dstImage, READS, REGIONS(info->regionCount, info->pRegions, bufferOffset))"
  ),
  vkCmdCopyImageToBuffer = "copy_texels(r, dstBuffer, srcImage, WRITES, REGIONS(regionCount, pRegions, bufferOffset))",
  vkCmdCopyImageToBuffer2 = with(
    "pCopyImageToBufferInfo",
    "copy_texels(r, info->dstBuffer, info->srcImage, WRITES, REGIONS(info->regionCount, info->pRegions, bufferOffset))"
  ),
  vkCmdBlitImage = "blit_image(r, srcImage, dstImage, REGIONS(regionCount, pRegions, srcSubresource))",
  vkCmdBlitImage2 = with(
    "pBlitImageInfo",
    "blit_image(r, info->srcImage, info->dstImage, REGIONS(info->regionCount, info->pRegions, srcSubresource))"
  ),
  vkCmdResolveImage = BETWEEN_IMAGES,
  vkCmdResolveImage2 = with("pResolveImageInfo", BETWEEN_IMAGES_2),
  vkCmdClearColorImage = "use_image(r, image, WRITES)",
  vkCmdClearDepthStencilImage = "use_image(r, image, WRITES)",
  vkCmdCopyQueryPoolResults = "copy_query_results(r, queryPool, queryCount, dstBuffer, dstOffset, stride, flags)",
  vkCmdWriteBufferMarkerAMD = MARKER,
  vkCmdWriteBufferMarker2AMD = MARKER,

  -- Synchronization, and what tells the CPU how far the work has got
  vkCmdPipelineBarrier = {
    BARRIERS,
    "spoil_after_barriers(r, imageMemoryBarrierCount, pImageMemoryBarriers)",
  },
  vkCmdPipelineBarrier2 = {
    "use_dependency(r, pDependencyInfo)",
    "spoil_after_dependency(r, pDependencyInfo)",
  },
  vkCmdWaitEvents = WAIT_FOR_EVENTS .. "; " .. BARRIERS,
  vkCmdWaitEvents2 = WAIT_FOR_EVENTS .. "; " .. each("eventCount", "use_dependency(r, &pDependencyInfos[i])"),
  vkCmdSetEvent = SET_EVENT,
  vkCmdSetEvent2 = SET_EVENT,
  vkCmdResetEvent = RESET_EVENT,
  vkCmdResetEvent2 = RESET_EVENT,
  vkCmdEndQuery = END_QUERY,
  vkCmdEndQueryIndexedEXT = END_QUERY,
  vkCmdWriteTimestamp = END_QUERY,
  vkCmdWriteTimestamp2 = END_QUERY,

  -- Passes
  vkCmdBeginRenderPass = BEGIN_RENDER_PASS,
  vkCmdBeginRenderPass2 = BEGIN_RENDER_PASS,
  vkCmdBeginRendering = "begin_rendering(r, pRenderingInfo); spoil_before_rendering(r, pRenderingInfo)",
  vkCmdEndRenderPass = END_PASS,
  vkCmdEndRenderPass2 = END_PASS,
  vkCmdEndRendering = END_PASS,
  vkCmdExecuteCommands = "execute_commands(r, commandBufferCount, pCommandBuffers)",
  vkCmdBeginConditionalRenderingEXT = with(
    "pConditionalRenderingBegin",
    "use_bytes(r, info->buffer, info->offset, sizeof(uint32_t), READS); r->is_conditional = true"
  ),
  vkCmdEndConditionalRenderingEXT = "r->is_conditional = false",
  vkCmdBindTransformFeedbackBuffersEXT = each(
    "bindingCount",
    "may_use_bytes(r, pBuffers[i], pOffsets[i], pSizes ? pSizes[i] : VK_WHOLE_SIZE, WRITES)"
  ),
  vkCmdBeginTransformFeedbackEXT = FEEDBACK_COUNTERS:format "READS",
  vkCmdEndTransformFeedbackEXT = FEEDBACK_COUNTERS:format "WRITES",

  -- State
  vkCmdBindPipeline = "bind_pipeline(r, pipelineBindPoint, pipeline)",
  vkCmdBindDescriptorSets = [[
    bind_sets(r, stages_of(pipelineBindPoint), firstSet, descriptorSetCount, pDescriptorSets, pDynamicOffsets)]],
  vkCmdBindDescriptorSets2KHR = with(
    "pBindDescriptorSetsInfo",
    [[bind_sets(r, info->stageFlags, info->firstSet, info->descriptorSetCount, info->pDescriptorSets,
                info->pDynamicOffsets)]]
  ),
  vkCmdPushDescriptorSetKHR = [[
    push_set(r, stages_of(pipelineBindPoint), layout, set, descriptorWriteCount, pDescriptorWrites)]],
  vkCmdPushDescriptorSet2KHR = with(
    "pPushDescriptorSetInfo",
    "push_set(r, info->stageFlags, info->layout, info->set, info->descriptorWriteCount, info->pDescriptorWrites)"
  ),
  vkCmdPushDescriptorSetWithTemplateKHR = "push_by_template(r, descriptorUpdateTemplate, layout, set, pData)",
  vkCmdPushDescriptorSetWithTemplate2KHR = with(
    "pPushDescriptorSetWithTemplateInfo",
    "push_by_template(r, info->descriptorUpdateTemplate, info->layout, info->set, info->pData)"
  ),
  vkCmdBindIndexBuffer = "bind_indices(r, buffer, offset, VK_WHOLE_SIZE, indexType)",
  vkCmdBindIndexBuffer2KHR = "bind_indices(r, buffer, offset, size, indexType)",
  vkCmdBindVertexBuffers = "bind_vertices(r, firstBinding, bindingCount, pBuffers, pOffsets, NULL, NULL)",
  vkCmdBindVertexBuffers2 = "bind_vertices(r, firstBinding, bindingCount, pBuffers, pOffsets, pSizes, pStrides)",
  vkCmdSetVertexInputEXT = [[
    set_vertex_input(r, vertexBindingDescriptionCount, pVertexBindingDescriptions, vertexAttributeDescriptionCount,
                     pVertexAttributeDescriptions)]],
  vkCmdSetRasterizerDiscardEnable = "r->discards = rasterizerDiscardEnable",

  -- Draws and dispatches
  vkCmdDraw = "draw(r, (VkDrawIndirectCommand){vertexCount, instanceCount, firstVertex, firstInstance})",
  vkCmdDrawIndexed = [[
    draw_indexed(r, (VkDrawIndexedIndirectCommand){indexCount, instanceCount, firstIndex, vertexOffset,
                                                   firstInstance})]],
  vkCmdDrawMultiEXT = "draw_many(r, drawCount, pVertexInfo, stride, instanceCount, firstInstance)",
  vkCmdDrawMultiIndexedEXT = [[
    draw_many_indexed(r, drawCount, pIndexInfo, stride, instanceCount, firstInstance, pVertexOffset)]],
  vkCmdDrawMeshTasksEXT = "run_groups(r, VK_PIPELINE_BIND_POINT_GRAPHICS, groupCountX, groupCountY, groupCountZ)",
  vkCmdDispatch = DISPATCH,
  vkCmdDispatchBase = DISPATCH,
  vkCmdDrawIndirect = "run_indirect(r, DRAWS, buffer, offset, drawCount, stride)",
  vkCmdDrawIndexedIndirect = "run_indirect(r, INDEXED_DRAWS, buffer, offset, drawCount, stride)",
  vkCmdDrawMeshTasksIndirectEXT = "run_indirect(r, MESH_DRAWS, buffer, offset, drawCount, stride)",
  vkCmdDispatchIndirect = "run_indirect(r, DISPATCHES, buffer, offset, 1, 0)",
  vkCmdDrawIndirectCount = COUNTED:format "DRAWS",
  vkCmdDrawIndexedIndirectCount = COUNTED:format "INDEXED_DRAWS",
  vkCmdDrawMeshTasksIndirectCountEXT = COUNTED:format "MESH_DRAWS",
  vkCmdDrawIndirectByteCountEXT = [[
    may_use_bytes(r, counterBuffer, counterBufferOffset, sizeof(uint32_t), READS); run_unseen(r, DRAWS)]],
}

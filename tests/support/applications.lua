-- The small programs of tests/applications/, for the specs and the benchmark of the layer.
local command = require "tests.support.command"
local uv = require "luv"

local folder = command.build .. "/tests/applications/"

return {
  habits = folder .. "habits",
  mistakes = folder .. "mistakes",
  endings = folder .. "endings",
  game = folder .. "game",
  leaks_pages = folder .. "leaks_pages",
  names = folder .. "names",
  many = folder .. "many",
  race_twins = folder .. "races-twins",
  race_presenting = folder .. "races-presenting",
  race_player = folder .. "races-player",
  race_frames = folder .. "races-frames",
  race_hidden = folder .. "races-hidden",
  race_sparse = folder .. "races-sparse",
  -- The environment in which lavapipe's one queue is three. Some loaders stack layers in the order in which they find
  -- them, and this one must be below vkchurn's.
  three_queues = {
    VK_LAYER_PATH = ("%s/lib/vkchurn/vulkan/explicit_layer.d:%s/tests/layer"):format(
      command.build,
      command.build
    ),
    VK_INSTANCE_LAYERS = "VK_LAYER_VKCHURN_three_families",
  },
  -- nil without VMA's header.
  pinning = uv.fs_stat(folder .. "pinning") and folder .. "pinning",
}

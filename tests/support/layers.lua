-- The environments that choose a validation layer.
local command = require "tests.support.command"
local uv = require "luv"

local layers = {}

-- The one that `make tools` fetches, which checks across submissions and in shaders; nil if it is not there.
function layers.current()
  local tools = uv.fs_realpath(os.getenv "TOOLS" or command.build .. "/tools")
  local manifests = tools and tools .. "/share/vulkan/explicit_layer.d"
  if manifests and uv.fs_stat(manifests) then
    return { VK_LAYER_PATH = manifests, LD_LIBRARY_PATH = tools .. "/lib" }
  end
end

function layers.system()
  return { VK_LAYER_PATH = false }
end

return layers

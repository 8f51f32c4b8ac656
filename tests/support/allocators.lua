-- Plug-ins and VMA, for the specs and benchmarks of allocators.
local command = require "tests.support.command"
local uv = require "luv"

local allocators = {}

local tools_header = (os.getenv "TOOLS" or command.build .. "/tools") .. "/include/vma/vk_mem_alloc.h"

-- The path of conda-forge's VMA 3.3.0, or nil.
allocators.vma = uv.fs_stat(tools_header) and tools_header

allocators.NO_VMA = "these need VMA's header, which `make tools` fetches"

-- Runs a compiler in the root folder, and returns the path of what it made.
function allocators.compile(output, words)
  local path = command.scratch() .. "/" .. output
  table.move({ "-o", path }, 1, 2, #words + 1, words)
  local result = command.exec(words, { cwd = command.root })
  assert(result.status == 0, result.output)
  return path
end

function allocators.build_plugin(source)
  return allocators.compile("plugin.so", { "cc", "-shared", "-fPIC", "-Icore/interface", source })
end

return allocators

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

-- By the name of its .inc file, how each section of the C++ of `tune` begins.
local SECTIONS = {
  top = "At file scope",
  before = "Before vmaCreateAllocator",
  after = "After vmaCreateAllocator",
  request = "For each VmaAllocationCreateInfo",
  refusal = "When an allocation fails",
  frame = "At the end of each frame",
  last = "Before vmaDestroyAllocator",
}

-- Builds a program of tests/support/ on VMA, with each section of the advice pasted where its first line says.
function allocators.build_on_vma(source, advice)
  local files, current = {}, nil
  for name in pairs(SECTIONS) do
    files[name .. ".inc"] = ""
  end
  for line in (advice and advice .. "\n" or ""):gmatch "[^\n]*\n" do
    for name, start in pairs(SECTIONS) do
      current = line:sub(4, 3 + #start) == start and name .. ".inc" or current
    end
    files[current] = files[current] .. line
  end
  local includes = { "-isystem" .. allocators.vma:match "^(.*)/", "-I" .. command.scratch(files) }
  local inputs = { "tests/support/" .. source, command.build .. "/tests/plugins/vma.o", "-lvulkan" }
  return allocators.compile(
    "program",
    { "c++", "-Wall", "-Werror", "-trigraphs", includes[1], includes[2], table.unpack(inputs) }
  )
end

return allocators

-- Small dumps and captures in each format, as tables that a spec may change before it saves them.
local command = require "tests.support.command"
local json = require "vkchurn.base.json"

local dumps = {}

local MiB = 1 << 20

-- `ranges` are { offset, size, type, name }.
function dumps.block(size, ranges, mapped)
  local entries = {}
  for i, range in ipairs(ranges) do
    entries[i] =
      { Offset = range[1], Size = range[2], Type = range[3] or "BUFFER", Name = range[4], Usage = 3 }
  end
  return { TotalBytes = size, MapRefCount = mapped and 1 or 0, Suballocations = entries }
end

local function pool(blocks, dedicated, name)
  return {
    Name = name,
    PreferredBlockSize = 16 * MiB,
    Blocks = json.object(blocks),
    DedicatedAllocations = dedicated or {},
  }
end

-- A full device heap of three blocks, one of them pinned by "lamp"; a BAR heap; a host heap with a custom pool.
function dumps.vma3()
  local function heap(size, flags, types)
    local budget = { BudgetBytes = 2.0 ^ 64, UsageBytes = 0 }
    return { Size = size, Flags = flags, Budget = budget, MemoryPools = types }
  end
  return {
    General = { API = "Vulkan", GPU = "Test GPU", bufferImageGranularity = 1024, nonCoherentAtomSize = 64 },
    Total = json.object {},
    MemoryInfo = {
      ["Heap 0"] = heap(50 * MiB, { "DEVICE_LOCAL" }, { ["Type 1"] = { Flags = { "DEVICE_LOCAL" } } }),
      ["Heap 1"] = heap(1024 * MiB, {}, {
        ["Type 0"] = { Flags = { "HOST_VISIBLE", "HOST_COHERENT" } },
        ["Type 3"] = { Flags = { "HOST_VISIBLE", "PROTECTED", 32 } },
      }),
      ["Heap 2"] = heap(256 * MiB, { "DEVICE_LOCAL" }, {
        ["Type 2"] = { Flags = { "DEVICE_LOCAL", "HOST_VISIBLE", "HOST_COHERENT" } },
      }),
    },
    DefaultPools = {
      ["Type 1"] = pool({
        ["10"] = dumps.block(16 * MiB, { { 8 * MiB, 60, "BUFFER", "lamp" } }),
        ["2"] = dumps.block(
          16 * MiB,
          { { 0, 1001 }, { 1001, 4 * MiB - 1001, "FREE" }, { 4 * MiB, 8 * MiB, "IMAGE_OPTIMAL", "sky" } }
        ),
        ["0"] = dumps.block(16 * MiB, { { 0, 16 * MiB, "IMAGE_LINEAR" } }),
      }, { { Type = "BUFFER", Size = 2 * MiB, Name = "own" } }),
      ["Type 2"] = pool { ["0"] = dumps.block(MiB, { { 256, 100 } }, true) },
    },
    CustomPools = {
      ["Type 0"] = { pool({ ["0"] = dumps.block(16 * MiB, { { 64, 64 } }, true) }, nil, "0 - staging") },
    },
  }
end

-- The layout of 2.0, where pools and blocks are lists.
function dumps.vma2()
  local function block(data)
    return {
      TotalBytes = MiB,
      Suballocations = { { Offset = 512, Type = "BUFFER", Size = 48, UserData = data } },
    }
  end
  return {
    Total = { Blocks = 3, UsedBytes = 96 + 4096 },
    ["Heap 0"] = { Size = 64 * MiB, Flags = { "DEVICE_LOCAL" }, ["Type 0"] = { Flags = { "DEVICE_LOCAL" } } },
    DedicatedAllocations = { ["Type 0"] = { { Type = "IMAGE_OPTIMAL", Size = 4096 } } },
    DefaultPools = { ["Type 0"] = { PreferredBlockSize = 8 * MiB, Blocks = { block "000001D2F4A3B000" } } },
    Pools = {
      {
        MemoryTypeIndex = 0,
        BlockSize = MiB,
        BlockCount = { Max = 1, Cur = 1 },
        Blocks = { block "terrain" },
      },
    },
  }
end

-- Heap tier 1, which writes each committed allocation three times.
function dumps.d3d12ma()
  local committed = { { Type = "TEXTURE2D", Size = 4 * MiB, Name = "mätt ☃ 🙂" } }
  return {
    General = {
      API = "Direct3D 12",
      DedicatedVideoMemory = 512 * MiB,
      SharedSystemMemory = 2048 * MiB,
      ResourceHeapTier = 1,
      UMA = false,
    },
    Total = { AllocationBytes = 6 * MiB + 65536 },
    MemoryInfo = { L0 = json.object {}, L1 = json.object {} },
    DefaultPools = {
      ["DEFAULT - Buffers"] = pool({ ["0"] = dumps.block(8 * MiB, { { 65536, MiB } }) }, committed),
      ["DEFAULT - Textures"] = pool({ ["0"] = dumps.block(8 * MiB, { { 0, MiB, "TEXTURE3D" } }) }, committed),
      ["DEFAULT - Textures RT/DS"] = pool({}, committed),
    },
    CustomPools = { READBACK = { pool({ ["0"] = dumps.block(16 * MiB, { { 0, 65536 } }) }, nil, "0") } },
  }
end

-- D3D12MA 2.0 on heap tier 1, where default pools 0 to 4 are written under nine keys. Each has one block.
function dumps.d3d12ma_misfiled()
  local dump = dumps.d3d12ma()
  dump.Total, dump.DefaultPools, dump.CustomPools = { BlockCount = 5 }, {}, nil
  for heap_type, name in ipairs { "DEFAULT", "UPLOAD", "READBACK" } do
    for part, suffix in ipairs { " - Buffers", " - Textures", " - Textures RT/DS" } do
      local index = heap_type + part - 2
      local written = pool { ["0"] = dumps.block(MiB, { { 0, 65536, "BUFFER", "pool " .. index } }) }
      written.Flags = { index % 3 > 0 and "HEAP_FLAG_DENY_BUFFERS" or "HEAP_FLAG_DENY_RT_DS_TEXTURES" }
      dump.DefaultPools[name .. suffix] = written
    end
  end
  return dump
end

-- A capture in the shape of GFXReconstruct 1.x, of a GPU with one heap of 256 MiB. `script` gets functions that add
-- its calls. A `trimmed` one does not say what memory the GPU has.
function dumps.capture(script, trimmed)
  local lines = { '{"header":{"gfxrecon-version":"1.0.3","vulkan-version":"1.3.280"}}' }
  local app = {}
  function app.call(name, args, result)
    lines[#lines + 1] =
      json.encode { index = #lines, ["function"] = { name = name, ["return"] = result, args = args } }
  end
  function app.meta(name, args)
    lines[#lines + 1] = json.encode { index = #lines, meta = { name = name, args = args } }
  end
  function app.allocate(memory, size, result, memory_type)
    local info = { allocationSize = size, memoryTypeIndex = memory_type or 0 }
    app.call(
      "vkAllocateMemory",
      { device = 4, pAllocateInfo = info, pMemory = memory },
      result or "VK_SUCCESS"
    )
  end
  function app.unbound_buffer(buffer, size)
    app.call("vkCreateBuffer", { pCreateInfo = { size = size - 1 }, pBuffer = buffer })
    local needs = { memoryRequirements = { size = size, alignment = 16 } }
    app.call(
      "vkGetBufferMemoryRequirements2KHR",
      { pInfo = { buffer = buffer }, pMemoryRequirements = needs }
    )
  end
  function app.buffer(buffer, memory, offset, size)
    app.unbound_buffer(buffer, size)
    app.call(
      "vkBindBufferMemory2",
      { pBindInfos = { { buffer = buffer, memory = memory, memoryOffset = offset } } }
    )
  end
  function app.image(image, memory, offset, size)
    app.call("vkCreateImage", { pCreateInfo = { extent = { width = size } }, pImage = image })
    local needs = { size = size, alignment = 256 }
    app.call("vkGetImageMemoryRequirements", { image = image, pMemoryRequirements = needs })
    app.call("vkBindImageMemory", { image = image, memory = memory, memoryOffset = offset })
  end
  function app.name(resource, name)
    app.call("vkSetDebugUtilsObjectNameEXT", { pNameInfo = { objectHandle = resource, pObjectName = name } })
  end
  function app.present()
    app.call("vkQueuePresentKHR", { queue = 5 })
  end

  local properties = {
    memoryTypes = { { propertyFlags = "0x00000007", heapIndex = 0 } },
    memoryHeaps = { { size = 256 * MiB, flags = "VK_MEMORY_HEAP_DEVICE_LOCAL_BIT" } },
  }
  if not trimmed then
    app.call(
      "vkGetPhysicalDeviceMemoryProperties2",
      { physicalDevice = 2, pMemoryProperties = { memoryProperties = properties } }
    )
  end
  app.call("vkCreateDevice", { physicalDevice = 2, pDevice = 4 })
  script(app)
  return table.concat(lines, "\n") .. "\n"
end

-- Saves text, or a table as JSON, and returns the path.
function dumps.save(dump)
  return command.scratch { ["dump.json"] = type(dump) == "string" and dump or json.encode(dump) }
    .. "/dump.json"
end

function dumps.utf16(text)
  return (
    text:gsub(utf8.charpattern, function(character)
      local code = utf8.codepoint(character) - 0x10000
      return code < 0 and ("<I2"):pack(code + 0x10000)
        or ("<I2I2"):pack(0xD800 + (code >> 10), 0xDC00 + (code & 1023))
    end)
  )
end

-- The ways in which a dump's text may have been saved.
dumps.SAVED_AS = {
  ["as it is"] = tostring,
  ["with CRLF"] = function(text)
    return (text:gsub("\r?\n", "\r\n"))
  end,
  ["with a byte-order mark"] = function(text)
    return "\xEF\xBB\xBF" .. text
  end,
  ["on one line with sorted keys"] = function(text)
    return json.encode(json.decode(text))
  end,
  ["as UTF-16"] = function(text)
    return "\xFF\xFE" .. dumps.utf16(text)
  end,
  ["with C's final zero"] = function(text)
    return "\n\t" .. text .. "\0"
  end,
}

return dumps

-- A dump or a capture as a scenario file.
local literal = require "vkchurn.base.literal"
local recording = require "vkchurn.import.recording"
local source = require "vkchurn.recorder.source"

---@param out vkchurn.Output
---@param layout vkchurn.Layout
---@param name string
local function write_layout(out, layout, name)
  out:write '\nlocal layout = require("vkchurn.import").layout {\n'
  for _, key in ipairs { "profile", "block_size", "pools" } do
    if layout[key] then out:write("  ", key, " = ", literal.block(layout[key], "  ", key), ",\n") end
  end
  out:write "  blocks = {\n"
  for _, block in ipairs(layout.blocks) do
    out:write "    {"
    for _, key in ipairs((literal.keys(block))) do
      out:write(" ", key, " = ", literal.value(block[key], nil, key), ",")
    end
    for _, range in ipairs(block) do
      out:write("\n      " .. literal.value(range) .. ",")
    end
    out:write "\n    },\n"
  end
  out:write(([[
  },
}

churn.scenario(%s, { profile = layout.profile, block_size = layout.block_size }, function(dev)
  local allocations = layout.restore(dev)
  -- Go on from here: allocate, release or defragment.
  local stats = dev:stats()
  print(("%%d allocations use %%d of %%d bytes"):format(#allocations, stats.used, stats.reserved))
end)
]]):format(literal.string(name)))
end

---@param out vkchurn.Output
---@param layout vkchurn.Layout
---@param path string where it came from
return function(out, layout, path)
  local name = path:match "[^/]*$"
  local gpu = layout.gpu and " of " .. literal.string(layout.gpu) or ""
  local comments = { ("Imported from %s, %s%s."):format(literal.string(name), layout.origin, gpu) }
  -- A capture's first note says which moment its layout shows, but its scenario runs through them all.
  table.move(layout.notes, layout.capture and 2 or 1, #layout.notes, 2, comments)
  out:write(source.header(comments))
  if not layout.capture then return write_layout(out, layout, name) end
  local options = { default_vma_options = layout.capture.vma_options }
  out:write(recording.opening { name = name, profile = layout.profile, options = options })
  recording.write_body(layout.capture.calls, out)
end

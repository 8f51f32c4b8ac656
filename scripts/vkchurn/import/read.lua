-- Finds a file's format from its contents, and hands it to the reader of that format.
local fields = require "vkchurn.import.fields"
local json = require "vkchurn.base.json"

local refuse = fields.refuse

-- A million allocations take about 100 MiB.
local MAX_DUMP_MIB = 512

local HEAD_BYTES = 4096

local FORMATS = "a JSON dump from VMA or D3D12MA, or a GFXReconstruct capture as JSON Lines"

---D3D12MA builds its dump as UTF-16LE, and applications often save it so.
---@param bytes string
---@return string
local function from_utf16(bytes)
  local units = setmetatable({}, {
    __index = function(known, unit)
      known[unit] = utf8.char((("<I2"):unpack(unit)))
      return known[unit]
    end,
  })
  return (
    bytes:sub(1, #bytes & ~1):gsub("..", units):gsub("\xED[\xA0-\xAF].\xED[\xB0-\xBF].", function(pair)
      local high, low = utf8.codepoint(pair, 1, -1, true)
      return utf8.char(0x10000 + ((high & 0x3FF) << 10) + (low & 0x3FF))
    end)
  )
end

---@param bytes string
---@return string
local function as_text(bytes)
  if bytes:find "^\xFF\xFE" or bytes:find "^[^\0]\0[^\0]\0" then bytes = from_utf16(bytes) end
  -- A lone FF is what is left of the byte-order mark when each UTF-16 unit is cut to a byte.
  local mark = bytes:match "^\xEF\xBB\xBF" or bytes:match "^\xFF"
  return mark and bytes:sub(#mark + 1) or bytes
end

---@param head string the start of the file, as text
local function refuse_other_formats(head)
  if head == "" then refuse "the file is empty" end
  if head:find "^Vulkan Memory Allocator,Calls recording" then
    refuse "this is a VMA 2.x call recording, which holds no offsets: import a dump from vmaBuildStatsString"
  elseif head:find "^GFXR" then
    refuse "this is a binary GFXReconstruct capture: turn it into JSON Lines with gfxrecon-convert"
  elseif head:find "^\xFE\xFF" then
    refuse "the file is big-endian UTF-16: convert it with iconv -f UTF-16 -t UTF-8"
  elseif head:find "^%s*%[" and head:find '"gfxrecon%-version"' then
    refuse "this capture is one JSON document: run gfxrecon-convert with --format jsonl"
  elseif head:find '"Stats:"' then
    refuse "this is a VMA 1.x dump: only 2.0 and later can be imported"
  elseif not head:find "^%s*{" and head:find "%S" then
    refuse('unknown format: expected %s. If the dump is inside a log, cut it out from "{" to "}"', FORMATS)
  end
end

local HEX_DIGITS = { K = "A", L = "B", M = "C", N = "D", O = "E", P = "F" }

---D3D12MA writes the hexadecimal digits A to F of a \u escape as K to P.
---@param text string
---@return string
local function mend_escapes(text)
  -- Every escape is matched, so that the second half of an escaped backslash cannot start one.
  return (
    text:gsub("\\(.)(%w?%w?%w?%w?)", function(letter, digits)
      return letter == "u" and "\\u" .. digits:gsub("%u", HEX_DIGITS)
    end)
  )
end

---@param text string
---@return table
local function decode(text)
  local dump, problem = json.decode_floats(text)
  if not dump and text:find('"Direct3D 12"', 1, true) then
    dump, problem = json.decode_floats(mend_escapes(text))
  end
  if dump then return dump end
  local cause, position = tostring(problem):match "^(.*) at character (%d+)$"
  if not cause then refuse("not valid JSON: %s", problem) end
  local at = tonumber(position) --[[@as integer]]
  local line = select(2, text:sub(1, at - 1):gsub("\n", "")) + 1
  if cause:find "Expected the end" then
    refuse("more text follows the dump, in line %d: keep one dump in a file", line)
  end
  -- The decoder met the end of the text, or stopped within its last word.
  if cause:find "T_END" or cause:find "end of string" or not text:find("[%s,:{}%[%]]", at) then
    refuse("the file is cut off: its JSON ends early, in line %d", line)
  end
  return refuse("not valid JSON in line %d: %s", line, cause)
end

---@param dump table
---@return vkchurn.Layout
local function read_dump(dump)
  local api = type(dump.General) == "table" and dump.General.API
  if api == "Vulkan" then return require("vkchurn.import.vma").read_3(dump) end
  if api == "Direct3D 12" then return require "vkchurn.import.d3d12ma"(dump) end
  if type(dump.Total) == "table" and dump["Heap 0"] then
    if dump.Total.Suballocations then refuse "this is a VMA 1.x dump: only 2.0 and later can be imported" end
    return require("vkchurn.import.vma").read_2(dump)
  elseif dump.Total and dump.DEFAULT then
    refuse "this dump is from a D3D12MA older than 2.0: only 2.0 and later can be imported"
  elseif dump.Stats or dump.Suballocations then
    refuse "this is the dump of a virtual block, which has no heaps: dump the allocator"
  end
  return refuse("unknown format: the file is JSON, but not %s", FORMATS)
end

---Raises a `fields.Problem` on bad input.
---@param path string
---@param options vkchurn.ImportOptions
---@return vkchurn.Layout
return function(path, options)
  local file <close>, reason = io.open(path, "rb")
  if not file then return refuse("cannot read it: %s", require("vkchurn.base.output").cause(reason)) end
  local start, problem = file:read(HEAD_BYTES)
  if problem then refuse("cannot read it: %s", problem) end
  start = start or ""

  local head = as_text(start)
  refuse_other_formats(head)
  if head:find '^%s*{%s*"header"' and head:find '"gfxrecon%-version"' then
    if start:find "\0" then refuse "the capture is UTF-16: convert it with iconv -f UTF-16 -t UTF-8" end
    if head:find "\r{" then refuse "the capture's lines end in CR alone: convert it with tr '\\r' '\\n'" end
    return require "vkchurn.import.capture"(head .. (file:read "L" or ""), file, options)
  end
  if options.frame then refuse "a dump shows one moment, so it has no frame to pick" end

  -- A pipe has no size, so the limit also holds while reading.
  local limit, size = MAX_DUMP_MIB << 20, file:seek "end"
  -- Reading a file again from its start avoids the copy that joining two strings would make.
  if size and file:seek "set" then start = "" end
  local rest = (size or 0) <= limit and (file:read(size and size > 0 and size or limit) or "")
  if not rest or #start + #rest > limit then refuse("the dump is above the limit of %d MiB", MAX_DUMP_MIB) end
  local text = as_text(start .. rest)
  local layout = read_dump(decode(text))
  -- The decoder stops at a NUL, which applications often write along with the string.
  local nul = text:find("\0", 1, true)
  if nul and text:find("[^%s\0]", nul) then
    local note =
      "More follows the NUL that ends this dump, perhaps a second dump. Only the first is imported."
    table.insert(layout.notes, 1, note)
  end
  return layout
end

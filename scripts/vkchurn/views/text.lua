-- Fits users' text, which may be any bytes, into the window.
local valid_utf8 = require("vkchurn.base.json").text

local text = {}

-- No line of the window holds more, so longer text is not measured.
local MAX_LINE_CHARACTERS <const> = 500

---The first `count` characters, as valid UTF-8 with a space for each control character.
---@param raw string
---@param count integer
---@return string
function text.cut(raw, count)
  local clean = valid_utf8(raw:sub(1, 4 * count)):gsub("[\0-\31\127]", " ")
  return clean:sub(1, (utf8.offset(clean, count + 1) or 0) - 1)
end

---The longest start of `line` that fits, but at least one character. It ends between words if it can.
---@param canvas vkchurn.Canvas
---@param line string valid UTF-8
---@param width integer
---@return string
local function start_that_fits(canvas, line, width)
  local low, high = 1, math.min(assert(utf8.len(line)), MAX_LINE_CHARACTERS)
  if high < MAX_LINE_CHARACTERS and canvas.text_width(line) <= width then return line end
  while low < high do
    local middle = (low + high + 1) // 2
    if canvas.text_width(text.cut(line, middle)) <= width then
      low = middle
    else
      high = middle - 1
    end
  end
  return text.cut(line, low + 1):match "^(.+) " or text.cut(line, low)
end

---Breaks text into lines of at most `width` pixels, and drops the lines after `max_lines`.
---@param canvas vkchurn.Canvas
---@param raw string
---@param width integer
---@param max_lines integer
---@return string[]
function text.wrap(canvas, raw, width, max_lines)
  local lines = {}
  for paragraph in raw:gmatch "[^\n]+" do
    local rest = text.cut(paragraph, max_lines * MAX_LINE_CHARACTERS)
    while rest ~= "" do
      if #lines == max_lines then return lines end
      lines[#lines + 1] = start_that_fits(canvas, rest, width)
      rest = rest:sub(#lines[#lines] + 1):gsub("^ ", "")
    end
  end
  return lines
end

return text

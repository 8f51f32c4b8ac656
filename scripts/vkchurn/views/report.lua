-- The HTML report: the files in page/ and the runs' data, in one file.
local json = require "vkchurn.base.json"
local palette = require "vkchurn.views.palette"
local tables = require "vkchurn.base.tables"

-- Chronicles beyond this many bytes are left out, so that a report of many runs still opens quickly.
local CHRONICLE_BUDGET <const> = 18 * 1000 * 1000

local report = {}

---What the page lists. It holds whatever page/run_page.js shows of a result.
---@class vkchurn.ReportEntry
---@field label string
---@field status "passed"|"failed"|"skipped"|"layout"
---@field [string] any

---@class vkchurn.Report
---@field private title string
---@field private entries vkchurn.ReportEntry[]
---@field private captures table<integer, vkchurn.ChronicleCapture> by the entry's number
---@field private evictable integer[] the entries whose chronicle may make way for a failure's
---@field private size integer of all captures, in bytes
local Report = {}
Report.__index = Report

---@param title string
---@return vkchurn.Report
function report.new(title)
  return setmetatable({ title = title, entries = {}, captures = {}, evictable = {}, size = 0 }, Report)
end

---@param capture vkchurn.ChronicleCapture
---@return integer
local function size_of(capture)
  return #capture.data + #capture.ranges
end

---@param entry vkchurn.ReportEntry
---@param capture vkchurn.ChronicleCapture?
function Report:add(entry, capture)
  local number = #self.entries + 1
  self.entries[number] = entry
  if not capture then return end

  local limit = CHRONICLE_BUDGET - size_of(capture)
  while entry.status == "failed" and self.size > limit and self.evictable[1] do
    local evicted = table.remove(self.evictable)
    self.size = self.size - size_of(self.captures[evicted])
    self.captures[evicted], self.entries[evicted].left_out = nil, true
  end
  if self.size > math.max(limit, 0) and entry.status ~= "layout" then
    entry.left_out = true
    return
  end
  self.captures[number], self.size = capture, self.size + size_of(capture)
  if entry.status ~= "failed" then table.insert(self.evictable, number) end
end

---@param name string
---@return string
local function page_file(name)
  local folder = assert(package.searchpath("vkchurn.views.report", package.path)):match "^(.*)report%.lua$"
  local file <close> = assert(io.open(folder .. "page/" .. name, "rb"))
  return file:read "a"
end

---Appends a JavaScript module to `parts`, after those that it imports. They end up in one scope, so `import`
---and `export` are taken out.
---@param name string
---@param parts string[]
---@param added table<string, true>
---@return string[] parts
local function add_module(name, parts, added)
  if added[name] then return parts end
  added[name] = true
  local source = ("\n" .. page_file(name)):gsub('\nimport %b{} from "%./([%w_]+%.js)";', function(imported)
    add_module(imported, parts, added)
    return ""
  end)
  parts[#parts + 1] = source:gsub("\nexport ", "\n")
  return parts
end

---@param theme vkchurn.Theme
---@return string
local function css_variables(theme)
  local variables = {}
  for i, name in ipairs(tables.sorted_keys(theme)) do
    variables[i] = ("--%s: #%06x;"):format(name, theme[name])
  end
  return (":root { %s }"):format(table.concat(variables, " "))
end

---JSON has `<` only inside strings, and without one no text can end the element that it is in.
---@param id string
---@param text string JSON
---@return string
local function json_element(id, text)
  return ('<script type="application/json" id="%s">%s</script>\n'):format(id, (text:gsub("<", "\\u003c")))
end

---@param summary table? the runner's
---@return string[] parts the page, in pieces, as some are large
function Report:render(summary)
  local inlined = {
    style = ("%s\n@media (prefers-color-scheme: dark) { %s }\n%s"):format(
      css_variables(palette.light),
      css_variables(palette.dark),
      page_file "report.css"
    ),
    script = table.concat(add_module("main.js", {}, {})),
  }
  local head, tail =
    page_file("report.html"):gsub("/%* (%a+) %*/", inlined):match "^(.-)<!%-%- data %-%->(.*)$"

  local index = { title = self.title, summary = summary, entries = self.entries }
  local parts = { head, json_element("index", json.encode(index)) }
  for number = 1, #self.entries do
    local capture = self.captures[number]
    if capture then
      parts[#parts + 1] = json_element("data-" .. number, capture.data)
      parts[#parts + 1] = ('<script type="text/plain" id="ranges-%d">'):format(number)
      parts[#parts + 1] = capture.ranges
      parts[#parts + 1] = "</script>\n"
    end
  end
  parts[#parts + 1] = tail
  return parts
end

return report

-- lua5.4 tests/support/stylua.lua [--check] FILE...
--
-- conda-forge builds stylua for Lua 5.1 alone. So it formats copies in which 5.4's attributes and operators wear
-- 5.1 disguises of the same width. Formatting neither adds nor drops the disguises' characters, so the n-th of
-- them in the result still stands for the n-th in the copy.
local command = require "tests.support.command"

local OPERATORS =
  { ["//"] = "==", ["<<"] = "==", [">>"] = "==", ["&"] = "%%", ["|"] = "%%", ["~%f[^=~]"] = "-" }
local DISGUISE = "[-=%%]"

local function disguise(text)
  local named = text:gsub("([%w_]) <(c[lo][on]s[et])>", "%1__%2_")
  local masked, originals = named, {}
  for operator, stand_in in pairs(OPERATORS) do
    masked = masked:gsub(operator, stand_in)
  end
  for position in masked:gmatch("()" .. DISGUISE) do
    originals[#originals + 1] = named:sub(position, position)
  end
  return masked, originals
end

local function reveal(text, originals)
  local count = 0
  text = text:gsub(DISGUISE, function()
    count = count + 1
    return originals[count]
  end)
  assert(count == #originals, "stylua changed an operator")
  return (text:gsub("__(c[lo][on]s[et])_", " <%1>"))
end

local check = arg[1] == "--check" and table.remove(arg, 1)
local copies, originals = {}, {}
for _, path in ipairs(arg) do
  copies[path], originals[path] = disguise(command.read(path))
end
local folder = command.scratch(copies)
local result = command.exec(
  { "stylua", "--config-path", command.root .. "/.stylua.toml", "." },
  { cwd = folder }
)
io.stderr:write(result.output)

local clean = result.status == 0
for _, path in ipairs(arg) do
  local copy = folder .. "/" .. path
  local formatted = reveal(command.read(copy), originals[path])
  if formatted ~= command.read(path) then
    command.write(check and copy or path, formatted)
    if check then
      io.stderr:write(command.exec({ "diff", "-u", path, copy }).stdout)
      clean = false
    end
  end
end
os.exit(clean, true)

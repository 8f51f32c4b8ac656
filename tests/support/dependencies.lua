-- Finds the dependencies between C files, and between Lua modules, that run the wrong way. Each function gives a list
-- of complaints.
local command = require "tests.support.command"

local dependencies = {}

local function output_of(words)
  local result = command.exec(words)
  assert(result.status == 0, result.output)
  return result.stdout
end

local function sources_in(folder, pattern)
  local paths = {}
  for path in output_of({ "find", folder, "-name", pattern or "*.[ch]" }):gmatch "[^\n]+" do
    paths[#paths + 1] = path
  end
  table.sort(paths)
  return paths
end

-- The files under `root` that a source includes, found as the compiler finds them, and without any "..".
local function includes_of(path, root)
  local realpath = require("luv").fs_realpath
  local real_root, found = realpath(root) .. "/", {}
  for opening, name in command.read(path):gmatch '#%s*include%s*(["<])([^">]+)' do
    local is_systems = opening == "<" and not name:find "/"
    local real = not is_systems and (realpath(path:match ".*/" .. name) or realpath(real_root .. name)) or ""
    if real:sub(1, #real_root) == real_root then
      found[#found + 1] = root .. "/" .. real:sub(#real_root + 1)
    end
  end
  return found
end

-- A file in a folder of `root` may include only from that folder and from those before it in `layers`.
function dependencies.upward_includes(root, layers)
  local heights, complaints = {}, {}
  for height, layer in ipairs(layers) do
    heights[layer] = height
  end
  local function layer_of(path)
    return path:match("^/([^/]+)/", #root + 1)
  end
  for _, path in ipairs(sources_in(root)) do
    local layer = layer_of(path)
    if layer and not heights[layer] then
      table.insert(complaints, ("%s: the folder %s is not in the list of layers"):format(path, layer))
    elseif layer then
      for _, included in ipairs(includes_of(path, root)) do
        if (heights[layer_of(included)] or math.huge) > heights[layer] then
          table.insert(complaints, ("%s includes %s, which is above it"):format(path, included))
        end
      end
    end
  end
  return complaints
end

local function without_extension(path)
  return (path:gsub("%.[ch]$", ""))
end

-- What each file uses, where x.c and x.h count as one. Includes alone would miss a ring whose functions are all
-- declared in one header, so the symbols of the object files count too.
local function uses_among(root, object_root)
  local files, uses, definers, needs = {}, {}, {}, {}
  for _, path in ipairs(sources_in(root)) do
    local file = without_extension(path)
    if not uses[file] then
      files[#files + 1], uses[file] = file, {}
    end
    for _, included in ipairs(includes_of(path, root)) do
      table.insert(uses[file], without_extension(included))
    end
    if path:find "%.c$" then
      local symbols = output_of { "nm", "-g", "-P", object_root .. file:sub(#root + 1) .. ".o" }
      for symbol, kind in symbols:gmatch "(%S+) (%a)[^\n]*" do
        if kind == "U" then
          table.insert(needs, { file = file, symbol = symbol })
        else
          definers[symbol] = file
        end
      end
    end
  end
  for _, need in ipairs(needs) do
    table.insert(uses[need.file], definers[need.symbol])
  end
  return files, uses
end

local function rings_among(files, uses)
  local complaints, path, position, finished = {}, {}, {}, {}
  local function visit(file)
    if finished[file] then return end
    if position[file] then
      table.insert(complaints, ("a ring: %s -> %s"):format(table.concat(path, " -> ", position[file]), file))
      return
    end
    table.insert(path, file)
    position[file] = #path
    local seen = { [file] = true }
    for _, used in ipairs(uses[file]) do
      if not seen[used] then visit(used) end
      seen[used] = true
    end
    table.remove(path)
    finished[file] = true
  end
  for _, file in ipairs(files) do
    visit(file)
  end
  return complaints
end

-- No C file under `root` may use itself by way of others. Their object files are under `object_root`.
function dependencies.rings(root, object_root)
  return rings_among(uses_among(root, object_root))
end

-- The modules that a Lua file names, in order. They are read from its compiled code, so that a `require` counts
-- wherever it stands and one in a comment does not. So does a module's name that is passed on for another to load, and
-- the start of a name that is completed later.
local function modules_named_in(path, package_name)
  local listing, names = output_of { "luac5.4", "-p", "-l", path }, {}
  for name in listing:gmatch(' "(' .. package_name .. '%.[%w_.]+)"') do
    names[#names + 1] = (name:gsub("%.$", ""))
  end
  if listing:find('"require"\n[^\n]*; "' .. package_name .. '"') then names[#names + 1] = package_name end
  return names
end

-- `root` is the folder of a Lua package. Its parts are its files and its folders. A module may require only from its
-- own part and from those before it in `parts`, and no module may require itself by way of others.
function dependencies.lua_order(root, parts)
  local package_name, heights, modules, paths = root:match "[^/]+$", {}, {}, {}
  for height, part in ipairs(parts) do
    heights[part] = height
  end
  local function part_of(module)
    return module:match "^[^.]+%.([^.]+)" or "init"
  end
  for i, path in ipairs(sources_in(root, "*.lua")) do
    modules[i] = (package_name .. path:sub(#root + 1, -5):gsub("/init$", "")):gsub("/", ".")
    paths[modules[i]] = path
  end

  local complaints, uses = {}, {}
  for _, module in ipairs(modules) do
    local path, part = paths[module], part_of(module)
    uses[module] = {}
    if not heights[part] then
      table.insert(complaints, ("%s: the part %s is not in the list of layers"):format(path, part))
    end
    for _, name in ipairs(modules_named_in(path, package_name)) do
      uses[module][#uses[module] + 1] = paths[name] and name or nil
      if (heights[part_of(name)] or 0) > (heights[part] or math.huge) then
        table.insert(complaints, ("%s requires %s, which is above it"):format(path, name))
      end
    end
  end
  local rings = rings_among(modules, uses)
  return table.move(rings, 1, #rings, #complaints + 1, complaints)
end

return dependencies

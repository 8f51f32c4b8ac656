-- From the description that `dev:shader` takes to SPIR-V. GLSL goes through the program glslangValidator.
local core = require "vkchurn.core"
local fault = require "vkchurn.base.fault"
local file = require "vkchurn.profile.file"
local shape = require "vkchurn.base.shape"
local shell = require "vkchurn.base.shell"

local shader = {}

local DESCRIPTION =
  shape.fields { name = shape.TEXT, glsl = shape.TEXT, spirv = shape.TEXT, file = shape.TEXT }

local SPIRV_MAGIC = ("=I4"):pack(0x07230203)
local MAX_FILE_MIB = 16
local MAX_ERRORS_SHOWN = 3
local COMMAND_NOT_FOUND = 127

---@class vkchurn.TemporaryFile
---@field path string
local Temporary = {
  __close = function(temporary)
    os.remove(temporary.path)
  end,
}

---@param bytes string
---@return vkchurn.TemporaryFile temporary to be held in a `<close>` variable
local function temporary_file(bytes)
  local temporary = setmetatable({ path = os.tmpname() }, Temporary)
  local handle <close> = assert(io.open(temporary.path, "wb"))
  assert(handle:write(bytes))
  return temporary
end

---@param path string
---@return string
local function read(path)
  local handle <close> = assert(io.open(path, "rb"))
  local bytes = handle:read((MAX_FILE_MIB << 20) + 1) or ""
  if #bytes > MAX_FILE_MIB << 20 then
    fault.refuse("dev:shader: %s is above the limit of %d MiB", path, MAX_FILE_MIB)
  end
  return bytes
end

---The compiler's first errors, with the shader's name in place of the temporary file's.
---@param output string
---@param temporary_path string
---@param name string
---@return string
local function first_errors(output, temporary_path, name)
  local errors = {}
  for line in output:gmatch "ERROR: ([^\n]*)" do
    local is_news = not (line:find "compilation terminated" or line:find "compilation errors")
    if line:sub(1, #temporary_path) == temporary_path then line = name .. line:sub(#temporary_path + 1) end
    if is_news and #errors < MAX_ERRORS_SHOWN then errors[#errors + 1] = line:match "^(.-)%s*$" end
  end
  return errors[1] and table.concat(errors, "\n") or output
end

---@param source string
---@param path string? of its file, beside which it may include others
---@return string spirv
local function compile(source, path)
  if source:find("\0", 1, true) then
    fault.refuse("dev:shader: %s has a zero byte, so it is not GLSL in UTF-8", path or "glsl")
  end
  local input <close> = temporary_file((source:gsub("^\xef\xbb\xbf", "")))
  local output <close> = temporary_file ""
  local folder = (path or file.calling_script() or ""):match "^.*/" or "."
  local arguments =
    { "--target-env", "vulkan1.2", "-S", "comp", "-I" .. folder, "-o", output.path, input.path }
  local succeeded, printed, status = shell.run("glslangValidator " .. shell.join(arguments))
  if status == COMMAND_NOT_FOUND then
    local advice = "Install it (on Debian: apt install glslang-tools), or give the shader as SPIR-V"
    fault.raise(
      "unsupported",
      "GLSL needs the program glslangValidator, which is not on the PATH. " .. advice
    )
  end
  if not succeeded then
    fault.refuse("the shader does not compile: %s", first_errors(printed, input.path, path or "glsl"))
  end
  local spirv = read(output.path)
  -- What it includes may differ between folders, or change.
  if not source:find "#%s*include" then core.remember_spirv(source, spirv) end
  return spirv
end

---The same shader, described by its SPIR-V.
---@param description vkchurn.ShaderDescription
---@return { name: string?, spirv: string }
function shader.resolve(description)
  shape.check("dev:shader", description, DESCRIPTION)
  local glsl, spirv, path = description.glsl, description.spirv, description.file
  if (glsl and 1 or 0) + (spirv and 1 or 0) + (path and 1 or 0) ~= 1 then
    fault.refuse "dev:shader: give exactly one of glsl, spirv and file"
  end
  if path then
    local found, problem = file.find(path, file.calling_script())
    path = found or fault.refuse("dev:shader: %s", problem)
    local bytes = read(path)
    if path:find "%.spv$" or bytes:sub(1, #SPIRV_MAGIC) == SPIRV_MAGIC then
      spirv = bytes
    else
      glsl = bytes
    end
  end
  return { name = description.name, spirv = spirv or core.recall_spirv(glsl) or compile(assert(glsl), path) }
end

return shader

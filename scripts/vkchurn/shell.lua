-- Command lines for people to paste into a POSIX shell.
local shell = {}

---@param words (string|number)[]
---@return string
function shell.join(words)
  local quoted = {}
  for i, value in ipairs(words) do
    local word = tostring(value)
    quoted[i] = word:find "^[%w_./,:=+@-]+$" and word or "'" .. word:gsub("'", [['\'']]) .. "'"
  end
  return table.concat(quoted, " ")
end

return shell

-- The findings as a quickfix list, which follows the review for as long as it exists.

local M = {}

---The id of each repository's list, by its root, which outlasts a server.
---@type table<string, integer>
local lists = {}

---@param finding table An entry of `prelook/findings`.
---@return vim.quickfix.entry
local function item(finding)
  local note = finding.outdated and ', outdated' or ''
  return {
    filename = vim.fn.fnamemodify(vim.uri_to_fname(finding.uri), ':.'),
    lnum = finding.range.start.line + 1,
    col = finding.range.start.character + 1,
    type = finding.blocking and 'E' or finding.shown and 'W' or 'I',
    text = ('%s%s: %s'):format(finding.severity, note, finding.title),
  }
end

---@param client vim.lsp.Client
---@param on_items fun(items: vim.quickfix.entry[])
local function fetch(client, on_items)
  client:request('prelook/findings', vim.empty_dict(), function(_, result)
    local items = {}
    for _, repository in ipairs(result and result.repositories or {}) do
      vim.list_extend(items, vim.tbl_map(item, repository.findings))
    end
    on_items(items)
  end)
end

---@param client vim.lsp.Client
function M.open(client)
  fetch(client, function(items)
    if #items == 0 then
      return require('prelook.status').tell(client)
    end
    local is_ours = vim.fn.getqflist({ id = 0 }).id == lists[client.root_dir]
    vim.fn.setqflist({}, is_ours and 'r' or ' ', { title = 'prelook', items = items })
    lists[client.root_dir] = vim.fn.getqflist({ id = 0 }).id
    vim.cmd('botright copen ' .. math.min(#items + 1, 10))
  end)
end

---@param client_id integer
function M.refresh(client_id)
  local client = vim.lsp.get_client_by_id(client_id)
  local id = client and lists[client.root_dir]
  if id and client and vim.fn.getqflist({ id = id }).id == id then
    fetch(client, function(items)
      local index = math.max(1, math.min(vim.fn.getqflist({ id = id, idx = 0 }).idx, #items))
      vim.fn.setqflist({}, 'r', { id = id, items = items, idx = index })
    end)
  end
end

return M

-- What the server sends beyond diagnostics: the status, messages, pages and text to copy.

---@type table<string, lsp.Handler>
local handlers = {}

---JSON's null as nil, at the top level.
---@param object table
---@return table
local function without_nulls(object)
  return vim.tbl_map(function(value)
    if value ~= vim.NIL then
      return value
    end
  end, object)
end

handlers['prelook/status'] = function(_, status, context)
  local old = require('prelook.status').set(context.client_id, without_nulls(status))
  if not old or old.revision ~= status.revision or old.counts.outdated ~= status.counts.outdated then
    require('prelook.quickfix').refresh(context.client_id)
  end
end

handlers['prelook/copy'] = function(_, params)
  local register = vim.fn.has('clipboard') == 1 and '+' or '"'
  vim.fn.setreg('"', params.text)
  vim.fn.setreg(register, params.text)
  require('prelook.corner').notify(('Copied the finding to register %s.'):format(register))
end

handlers['window/showMessage'] = function(_, params)
  local levels = { vim.log.levels.ERROR, vim.log.levels.WARN }
  local message = params.message:gsub('prelook%.confirmPublish', ':Prelook confirm')
  require('prelook.corner').notify(message, levels[params.type])
end

-- The prompt would otherwise appear before the plan that it asks about.
handlers['window/showMessageRequest'] = function(...)
  vim.cmd.redraw()
  return vim.lsp.handlers['window/showMessageRequest'](...)
end

---Shows a report or a plan beside the code, in the window of the last one.
---@param file string
---@param client_id integer
local function show_page(file, client_id)
  local buffer = vim.fn.bufadd(file)
  vim.bo[buffer].swapfile = false
  local window = vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(window)
    return vim.b[vim.api.nvim_win_get_buf(window)].prelook_page
  end)
  if window then
    vim.api.nvim_set_current_win(window)
  else
    vim.cmd(vim.o.columns >= 160 and 'botright vsplit' or 'topleft split')
  end
  vim.api.nvim_win_set_buf(0, buffer)
  vim.b.prelook_page = true
  vim.bo.modifiable, vim.bo.bufhidden = false, 'wipe'
  local options = vim.wo[0][0]
  options.wrap, options.linebreak, options.conceallevel = true, true, 2
  vim.keymap.set('n', 'q', '<Cmd>quit<CR>', { buffer = buffer, desc = 'Close this page' })
  require('prelook.markdown').tidy(buffer)
  vim.lsp.buf_attach_client(buffer, client_id)
end

handlers['window/showDocument'] = function(error, params, context)
  local file = vim.uri_to_fname(params.uri)
  if not vim.fs.normalize(file):find('/prelook/pages/[^/]+$') then
    return vim.lsp.handlers['window/showDocument'](error, params, context)
  end
  return { success = (pcall(show_page, file, context.client_id)) }
end

return handlers

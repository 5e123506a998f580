#!/bin/sh
# Claude Code runs every command, hook and MCP server through this file, which `deckwatch install claude`
# has written. Do not remove it while CLAUDE_CODE_SHELL_PREFIX names it: all of them would fail.
# Earlier prefix: @EARLIER@
deckwatch=@DECKWATCH@
shell=/bin/sh
case $1 in *shell-snapshots*|*"pwd -P"*)
  shell=${CLAUDE_CODE_SHELL:-$SHELL}
  case $shell in *bash*|*zsh*) ;; *)
    case $1 in *snapshot-zsh-*) shell=zsh ;; *) shell=bash ;; esac
  esac
esac
script=$1
set -- @RUNNER@ "$script"
# Only the agent's own commands are watched, and only by a binary that is there and knows how.
case $script in *"eval "*" && pwd -P >| "*)
  if [ -x "$deckwatch" ] && "$deckwatch" shell-prefix </dev/null >/dev/null 2>&1; then
    exec "$deckwatch" shell-prefix -- "$@"
  fi
esac
exec "$@"

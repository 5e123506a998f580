#!/bin/sh
# Hands a hook of Claude Code or Codex to the deckwatch binary. It never fails, since that could block the agent.
agent=claude
# Only Codex sets this one.
[ -z "${PLUGIN_ROOT:-}" ] || agent=codex
deckwatch hook "$agent" 2>/dev/null && exit 0
if grep -q '"hook_event_name": *"SessionStart"'; then
  echo '{"systemMessage": "Deckwatch is off: its plugin needs a current deckwatch binary on PATH."}'
fi
exit 0
